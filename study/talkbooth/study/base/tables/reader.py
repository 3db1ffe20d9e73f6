"""Opening a table and telling its format."""

import dataclasses
import re
from collections.abc import Iterable
from pathlib import Path

from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables.delimited import read_delimited
from talkbooth.study.base.tables.encoding import decode
from talkbooth.study.base.tables.limits import MAX_BYTES, MAX_PARSED_BYTES, refuse_too_large
from talkbooth.study.base.tables.records import read_json
from talkbooth.study.base.tables.table import Table, normalise

_PARQUET_MARK = b"PAR1"
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])')


def read_table(path: Path, *, expect: Iterable[str] = ()) -> Table:
    """Read CSV, TSV, JSON, JSON Lines, Parquet or a workbook. Cells are text, less the space around them.

    `expect` names the columns that the caller can use. They pick out the header, separator and sheet, and
    at least one must be there; which are required is for the caller to check. The format is told from the
    content. Raises StudyError with the file, the place and what to do.
    """
    wanted = frozenset(map(normalise, expect))
    data = _read(path)
    # Most tables are text, so the libraries for the others are imported on use.
    if data == _PARQUET_MARK:
        from talkbooth.study.base.tables.parquet import read_parquet

        return read_parquet(path, wanted)
    if data.startswith(_WORKBOOK_MARKS):
        from talkbooth.study.base.tables.workbooks import read_workbook

        refuse_too_large(path, len(data), MAX_PARSED_BYTES, "a workbook")
        return read_workbook(path, data, wanted)
    size, (text, notes) = len(data), decode(path, data)
    del data
    if not text or text.isspace():
        raise StudyError(f"{path} is empty. It needs a row of column names, then the rows.")
    is_json = path.suffix.lower() in {".json", ".jsonl", ".ndjson"} or _JSON_START.match(text)
    if is_json:
        refuse_too_large(path, size, MAX_PARSED_BYTES, "JSON")
    table = (read_json if is_json else read_delimited)(path, text, wanted)
    return dataclasses.replace(table, notes=notes)


def _read(path: Path) -> bytes:
    """All of a file, or only the mark that begins Parquet, which is read from the disk as it is needed."""
    try:
        if path.is_dir():
            raise StudyError(f"{path} is a folder. Give the table's own file.")
        with path.open("rb") as file:
            if file.peek().startswith(_PARQUET_MARK):
                return _PARQUET_MARK
            refuse_too_large(path, path.stat().st_size, MAX_BYTES, "a table")
            return file.read()
    except FileNotFoundError as error:
        raise StudyError(f"{path} does not exist. Check the name and the folder.") from error
    except OSError as error:
        raise StudyError(
            f"{path} cannot be read ({error.strerror}). Close any program that has it open, "
            "and check its permissions."
        ) from error
