"""CSV and TSV, with whichever separator they were saved."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables.header import ROWS_SEARCHED, Header, find_header, first_rows
from talkbooth.study.base.tables.limits import MAX_LINE, refuse_too_many
from talkbooth.study.base.tables.table import Numbered, Table, assemble

_SEPARATORS = ",\t;|"
# A separator that no typed text holds, so that a single column keeps its commas.
_ONE_COLUMN = "\x1f"
# These are often written with no quoting, so there a stray quote is part of the text.
_UNQUOTED = ("\t", "|", _ONE_COLUMN)
_BLOCK = 100_000
_LINE_END = re.compile(r"\r\n?|\n")


def read_delimited(path: Path, text: str, expect: frozenset[str]) -> Table:
    refuse_too_many(path, max(text.count("\n"), text.count("\r")) - ROWS_SEARCHED)
    # The default of 128 kB a cell is less than a long transcript.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    readings = [(separator, *_header(path, text, separator, expect)) for separator in _SEPARATORS]
    separator, header, cells, end = max(readings, key=lambda x: (x[1].matches, -x[3], x[1].width))
    if not header.matches:
        separator, header, cells, end = max(readings, key=lambda x: x[1].width)
    if len(cells) == 1:
        separator = _ONE_COLUMN
    return assemble(path, cells, _rows(path, text, end, separator, len(cells)), "line", expect)


def _lines(path: Path, text: str) -> Iterator[str]:
    """A block at a time, since a list of all the lines takes several times the memory of the text."""

    def blocks() -> Iterator[io.StringIO]:
        start = 0
        while start < len(text):
            end = (
                found.end()
                if (found := _LINE_END.search(text, start + _BLOCK, start + MAX_LINE))
                else len(text)
            )
            if end - start >= MAX_LINE:
                raise StudyError(
                    f"{path} has a line of more than {MAX_LINE:,} characters, which is the limit. "
                    "Check that it is a table, and keep only the columns that are needed."
                )
            yield io.StringIO(text[start:end], newline=None)
            start = end

    return chain.from_iterable(blocks())


def _header(
    path: Path, text: str, separator: str, expect: frozenset[str]
) -> tuple[Header, Sequence[str], int]:
    """The header under this separator, its cells, and how many lines there are up to its end."""
    reader = csv.reader(_lines(path, text), delimiter=separator, skipinitialspace=True)
    rows = first_rows((reader.line_num, cells) for cells in reader if cells)
    header = find_header([cells for _, cells in rows], expect)
    end, cells = rows[header.position]
    return header, cells, end


def _rows(path: Path, text: str, start: int, separator: str, width: int) -> Iterator[Numbered]:
    lines = list(_lines(path, text)) if separator in _UNQUOTED and '"' in text else None
    while True:
        rest = (
            map(lines.__getitem__, range(start, len(lines)))
            if lines
            else islice(_lines(path, text), start, None)
        )
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        done = start
        try:
            for cells in reader:
                end = start + reader.line_num
                if end > done + 1 and _holds_rows(
                    f"{path}, lines {done + 1} to {end}", cells, separator, width
                ):
                    break
                if lines and end == done + 1 and len(cells) < width == lines[done].count(separator) + 1:
                    break
                yield done + 1, cells
                done = end
            else:
                return
        except csv.Error as error:
            if not lines:
                raise StudyError(
                    f"{path}, line {done + 1}: a cell opens with a double quote but does not end with one. "
                    'Close the quote, and write a quote inside such a cell as "".'
                ) from error
        assert lines
        yield done + 1, lines[done].split(separator)
        start = done + 1


def _holds_rows(where: str, cells: Sequence[str], separator: str, width: int) -> bool:
    """Whether a quoted cell of several lines is really rows, between two quotes that belong to their text.

    Raises StudyError where it could be either.
    """
    inside = "".join(cell for cell in cells if "\n" in cell)
    # A quote inside the cell was doubled, which only a program that quotes cells does.
    if separator not in inside or '"' in inside:
        return False
    rows = [line.split(separator) for line in separator.join(cells).split("\n") if line.strip()]
    full = all(len(row) == width for row in rows)
    # Indented text, and a table in Markdown, begin their lines with a separator.
    begun = all(row[0].strip() for row in rows)
    if separator in _UNQUOTED:
        if full and (begun or (width > 2 and separator == "\t")):
            return True
        doubtful = begun and all(1 < len(row) <= width for row in rows)
    else:
        # In prose, a space follows a comma.
        doubtful = full and begun and width > 2 and f"{separator} " not in inside
    if doubtful and len(rows) > 1:
        raise StudyError(
            f"{where}: these could be rows of their own, or one row with a cell in double quotes. "
            'If a quote is part of the text, put that cell in quotes and write its own as "". '
            "Otherwise save the table as xlsx or JSON Lines."
        )
    return False
