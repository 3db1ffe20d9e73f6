"""Turning a text file's bytes into text."""

import re
from pathlib import Path

from talkbooth.study.base.errors import StudyError

# Unicode, and what spreadsheets save plain CSV in, by the system's language.
_SAVED_IN = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "iso8859-1", "cp1252"),
    *("cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "cp932", "cp949", "gb18030", "big5"),
)
# These are easily taken for Western Windows, which is far commoner. It gets a head start, and one or two accented
# letters are no evidence against it, however often they stand.
_LOOKALIKES = ("cp1250", "cp1257", "mac-roman")
_WEIGHTS = {"Windows-1252": 1.6}
_NOT_TEXT = "{} is not a table, or is damaged. Save it as CSV UTF-8, JSON, JSON Lines, Parquet or xlsx."
_UTF8_WORD = re.compile(
    rb"(?<![\x80-\xff])(?:[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3})++(?![\x80-\xff])"
)


def decode(path: Path, data: bytes) -> tuple[str, tuple[str, ...]]:
    """The text, and a note for the user if its encoding is not Unicode, and so had to be guessed."""
    import chardet

    is_telling = len(set(data.translate(None, bytes(range(128))))) > 2
    guesses = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        include_encodings=(*_SAVED_IN, *_LOOKALIKES) if is_telling else _SAVED_IN,
        prefer_superset=True,
    )
    best = max(guesses, key=lambda x: x["confidence"] * _WEIGHTS.get(x["encoding"] or "", 1))
    encoding = best["encoding"] or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise StudyError(_NOT_TEXT.format(path)) from error
    if "\0" in text:
        raise StudyError(_NOT_TEXT.format(path))
    if data.isascii() or encoding.lower().startswith("utf"):
        return text.lstrip("\ufeff"), ()
    _refuse_a_mixture(path, data, text)
    return text, (
        f"{path} is not UTF-8 and was read as {encoding}. If letters look wrong, save it as UTF-8.",
    )


def _refuse_a_mixture(path: Path, data: bytes, text: str) -> None:
    """A name that is in the file in two encodings would be read as two names."""
    valid = sum(len(found[0]) for found in _UTF8_WORD.finditer(data))
    # An encoding with two bytes to a character looks like UTF-8 here and there by chance.
    if valid > len(data) - len(text):
        text = data.decode(errors="surrogateescape")
        other = re.search("[\udc80-\udcff]", text)
        line = text.count("\n", 0, other.start() if other else 0) + 1
        raise StudyError(
            f"{path}, line {line} is not UTF-8, and other text in the file is. If it was joined from several "
            "files, save each as CSV UTF-8 and join them again."
        )
