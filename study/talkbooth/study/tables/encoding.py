"""Turning a text file's bytes into text."""

import codecs
from pathlib import Path

from charset_normalizer import from_bytes

from talkbooth.study.errors import StudyError

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# What spreadsheets save plain CSV in, by the system's language.
_LEGACY = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "mac_roman"]
_LEGACY += ["cp932", "cp949", "gb18030", "big5"]
_NOT_TEXT = "{} is not a table: it holds NUL bytes. Use CSV, TSV, JSON, JSON Lines, Parquet or xlsx."


def decode(path: Path, data: bytes) -> tuple[str, tuple[str, ...]]:
    """The text, and a note for the user if its encoding had to be guessed."""
    declared = next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None)
    start = data[:2000]
    if declared is None and start.count(0) > len(start) / 4:
        declared = "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    if declared is None and 0 in data:
        raise StudyError(_NOT_TEXT.format(path))
    notes: tuple[str, ...] = ()
    try:
        text = data.decode(declared or "utf-8")
    except UnicodeDecodeError as error:
        guess = None if declared else _guess(data)
        if guess is None:
            line = data.count(b"\n", 0, error.start) + 1
            raise StudyError(
                f"{path}, line {line}: this is not text in any one encoding. Save the table as CSV UTF-8."
            ) from error
        text = data.decode(guess, errors="replace")
        notes = (f"{path} is not UTF-8 and was read as {guess}. If letters look wrong, save it as UTF-8.",)
    if "\0" in text:
        raise StudyError(_NOT_TEXT.format(path))
    return text.lstrip("\ufeff"), notes


def _guess(data: bytes) -> str | None:
    telling = [line for line in data.splitlines() if not line.isascii()]
    sample = b"\n".join(list(dict.fromkeys(telling))[:2000])
    # Mostly valid UTF-8 is a damaged or mixed file, and any legacy reading would garble its good part.
    lenient = sample.decode("utf-8", errors="replace")
    broken = lenient.count("\ufffd")
    if sum(not character.isascii() for character in lenient) - broken >= 2 * broken:
        return None
    # Detection is unreliable on a few accents among ASCII letters, where Western Windows is the best bet.
    western = sample.decode("cp1252", errors="replace")
    runs = "".join(" " if character.isascii() else "x" for character in western).split()
    if "\ufffd" not in western and max(map(len, runs)) <= 3 and sum(map(len, runs)) < 1.5 * len(runs):
        return "cp1252"
    best = from_bytes(sample, cp_isolation=_LEGACY).best()
    return best.encoding if best else None
