"""CSV and TSV, with whichever separator they were saved."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from talkbooth.study.errors import StudyError
from talkbooth.study.tables.header import ROWS_SEARCHED, Header, find_header
from talkbooth.study.tables.table import Numbered, Table, assemble, refuse_too_many

_SEPARATORS = ",\t;|"
# A separator that no typed text holds, so that a single column keeps its commas.
_ONE_COLUMN = "\x1f"
_BLOCK = 100_000


def read_delimited(path: Path, text: str, expect: frozenset[str]) -> Table:
    refuse_too_many(path, max(text.count("\n"), text.count("\r")) - ROWS_SEARCHED)
    # The default of 128 kB a cell is less than a long transcript.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    readings = [(separator, *_first_rows(text, separator, expect)) for separator in _SEPARATORS]
    separator, header, cells, end = max(readings, key=lambda x: (x[1].matches, -x[3], x[1].width))
    if not header.matches:
        separator, header, cells, end = max(readings, key=lambda x: x[1].width)
    if len(cells) == 1:
        separator = _ONE_COLUMN
    return assemble(path, cells, _rows(path, text, end, separator), "line", expect)


def _lines(text: str) -> Iterator[str]:
    """A block at a time, since a list of all the lines takes several times the memory of the text."""

    def blocks() -> Iterator[io.StringIO]:
        start = 0
        while start < len(text):
            end = text.find("\n", start + _BLOCK) + 1 or len(text)
            yield io.StringIO(text[start:end], newline=None)
            start = end

    return chain.from_iterable(blocks())


def _first_rows(text: str, separator: str, expect: frozenset[str]) -> tuple[Header, list[str], int]:
    """The header under this separator, its cells, and how many lines there are up to its end."""
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
    rows = list(islice(((cells, reader.line_num) for cells in reader if cells), ROWS_SEARCHED))
    header = find_header([cells for cells, _ in rows], expect)
    return header, *rows[header.position]


def _rows(path: Path, text: str, start: int, separator: str) -> Iterator[Numbered]:
    # Tabs and plain lists are often written with no quoting, so there a stray quote is part of the text.
    lines = list(_lines(text)) if separator in ("\t", _ONE_COLUMN) and '"' in text else None
    while True:
        rest = (
            map(lines.__getitem__, range(start, len(lines))) if lines else islice(_lines(text), start, None)
        )
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        done = start
        try:
            for cells in reader:
                yield done + 1, cells
                done = start + reader.line_num
            return
        except csv.Error as error:
            if not lines:
                raise StudyError(
                    f"{path}, line {done + 1}: a cell opens with a double quote but does not end with one. "
                    'Close the quote, and write a quote inside such a cell as "".'
                ) from error
            yield done + 1, lines[done].split(separator)
            start = done + 1
