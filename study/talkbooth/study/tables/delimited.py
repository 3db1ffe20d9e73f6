"""CSV and TSV, with whichever separator they were saved."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from talkbooth.study.errors import StudyError
from talkbooth.study.tables.header import ROWS_SEARCHED, Header, find_header
from talkbooth.study.tables.table import Numbered, Table, assemble

_SEPARATORS = ",\t;|"
# A separator that no typed text holds, so that a single column keeps its commas.
_ONE_COLUMN = "\x1f"


def read_delimited(path: Path, text: str, expect: frozenset[str]) -> Table:
    lines = io.StringIO(text, newline=None).readlines()
    # The default of 128 kB a cell is less than a long transcript.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    readings = [(separator, *_first_rows(lines, separator, expect)) for separator in _SEPARATORS]
    separator, header, cells, end = max(readings, key=lambda x: (x[1].matches, -x[3], x[1].width))
    if not header.matches:
        separator, header, cells, end = max(readings, key=lambda x: x[1].width)
    if len(cells) == 1:
        separator = _ONE_COLUMN
    return assemble(path, cells, _rows(path, lines, end, separator), "line", expect)


def _first_rows(lines: list[str], separator: str, expect: frozenset[str]) -> tuple[Header, list[str], int]:
    """The header under this separator, its cells, and how many lines there are up to its end."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = list(islice(((cells, reader.line_num) for cells in reader if cells), ROWS_SEARCHED))
    header = find_header([cells for cells, _ in rows], expect)
    return header, *rows[header.position]


def _rows(path: Path, lines: list[str], start: int, separator: str) -> Iterator[Numbered]:
    while start < len(lines):
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        done = start
        try:
            for cells in reader:
                yield done + 1, cells
                done = start + reader.line_num
            return
        except csv.Error as error:
            if separator not in ("\t", _ONE_COLUMN):
                raise StudyError(
                    f"{path}, line {done + 1}: a cell opens with a double quote but does not end with one. "
                    'Close the quote, and write a quote inside such a cell as "".'
                ) from error
            # Tabs and plain lists are often written with no quoting, so there the quote is part of the text.
            yield done + 1, lines[done].split(separator)
            start = done + 1
