"""Turning a text file's bytes into text."""

from pathlib import Path

from talkbooth.study.base.errors import StudyError

# Unicode, and what spreadsheets save plain CSV in, by the system's language. Central European Windows and
# Mac Roman are not here, since Western text with only a few accents is often taken for them.
_SAVED_IN = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "iso8859-1", "cp1252"),
    *("cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "cp932", "cp949", "gb18030", "big5"),
)
_NOT_TEXT = "{} is not a table, or is damaged. Save it as CSV UTF-8, JSON, JSON Lines, Parquet or xlsx."


def decode(path: Path, data: bytes) -> tuple[str, tuple[str, ...]]:
    """The text, and a note for the user if its encoding is not Unicode, and so had to be guessed."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_SAVED_IN, prefer_superset=True)
    encoding = found["encoding"] or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise StudyError(_NOT_TEXT.format(path)) from error
    if "\0" in text:
        raise StudyError(_NOT_TEXT.format(path))
    note = f"{path} is not UTF-8 and was read as {encoding}. If letters look wrong, save it as UTF-8."
    return text.lstrip("\ufeff"), () if data.isascii() or encoding.lower().startswith("utf") else (note,)
