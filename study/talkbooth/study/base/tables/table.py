"""A table of text whose rows know where in the file they came from."""

import dataclasses
import datetime
import json
import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables.limits import refuse_too_many, refuse_too_sparse

# Rows are turned into columns this many at a time, which is few enough not to wake the garbage collector.
_CHUNK = 200
_MOST_REMEMBERED = 300_000
_SUMMARY = re.compile(
    r"((grand|macro|micro|row)_?)?(overall|average|avg|mean|total|sum)(_?\(?(score|all)\)?)?"
)
_MARKDOWN_RULE = re.compile(r"[\s:]*--[-\s:]*")
_IMPORT_ID = re.compile(r"""\s*\{\s*["']ImportId["']""")
# Columns that Qualtrics adds to an export, each with its wording. Its older exports number them.
_QUALTRICS = {("start_date", "start_date"), ("response_id", "response_id"), ("v1", "response_id")}

# A row's number in its file, and its cells.
Numbered = tuple[int, Sequence[str]]


class Row(dict[str, str]):
    """Cells by normalised header. `where` reads like "items.csv, line 4", to begin a message with."""

    def __init__(self, cells: Iterable[tuple[str, str]], number: int, where: str) -> None:
        super().__init__(cells)
        self.number, self.where = number, where


@dataclass(frozen=True)
class Table:
    """Iterating gives a Row for each row that is not blank. An empty or absent cell is "".

    `columns` are the normalised `headers`, and `cells` has a list for each. `unit` is what `numbers` count:
    lines, rows or records. `notes` are sentences about choices made in reading, which the user should see.
    `embedded` are the columns of a Parquet file that hold whole files.
    """

    path: Path
    columns: tuple[str, ...]
    headers: tuple[str, ...]
    cells: Sequence[list[str]]
    numbers: Sequence[int]
    unit: str
    notes: tuple[str, ...] = ()
    embedded: tuple[str, ...] = ()
    files: Sequence[Path] = ()
    """Each row's file, if the table was joined from several."""

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Row]:
        for index, cells in enumerate(zip(*self.cells, strict=True)):
            yield Row(zip(self.columns, cells, strict=True), self.numbers[index], self.where(index))

    def column(self, name: str) -> list[str]:
        """The table's own list, which is not to be changed."""
        return self.cells[self.columns.index(name)]

    def only(self, rows: Sequence[int]) -> "Table":
        cells = [[column[row] for row in rows] for column in self.cells]
        files = self.files and [self.files[row] for row in rows]
        numbers = array("q", (self.numbers[row] for row in rows))
        return dataclasses.replace(self, cells=cells, numbers=numbers, files=files)

    def with_column(self, name: str, cells: list[str]) -> "Table":
        """With these cells in place of that column's, or in a new last column."""
        new = () if name in self.columns else (name,)
        columns = dict(zip(self.columns, self.cells, strict=True)) | {name: cells}
        return dataclasses.replace(
            self, columns=tuple(columns), headers=self.headers + new, cells=list(columns.values())
        )

    def header(self, name: str) -> str:
        """A column's name as the file spells it."""
        return self.headers[self.columns.index(name)]

    def where(self, index: int) -> str:
        return f"{self.files[index] if self.files else self.path}, {self.unit} {self.numbers[index]}"


def normalise(header: str) -> str:
    """One spelling for a name: File Name, file-name and fileName all become file_name."""
    text = unicodedata.normalize("NFKC", header).replace("\ufeff", "").replace("\u200b", "")
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text)
    return re.sub(r"[\s_.-]+", "_", text.casefold()).strip("_")


def is_summary(name: str) -> bool:
    """Whether a row or column of this name holds totals."""
    return bool(_SUMMARY.fullmatch(normalise(name).rstrip(":")))


def split_tags(cell: str) -> tuple[str, ...]:
    """The tags in a cell, in lower case. They may be a list in brackets, or stand between , ; or |."""
    text = unicodedata.normalize("NFKC", cell).lower()
    if text.startswith("[") and text.endswith("]"):
        text = re.sub(r"""(^|,)\s*["']|["']\s*(?=,|$)""", r"\1", text[1:-1])
    return tuple(dict.fromkeys(filter(None, (" ".join(tag.split()) for tag in re.split("[,;|]", text)))))


def cell_text(value: object) -> str:
    """A typed cell as a person would have written it."""
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if value != value:
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case datetime.date() | datetime.time():
            return value.isoformat()
        case list() | dict():
            return json.dumps(value, ensure_ascii=False)
    return str(value)


def assemble(
    path: Path, header: Sequence[str], body: Iterable[Numbered], unit: str, expect: frozenset[str]
) -> Table:
    """Square up the rows under a header, dropping blank rows and empty columns with no name."""
    refuse_too_many(path, 0, len(header))
    headers = [cell.strip() for cell in header]
    columns = [normalise(cell) for cell in headers]
    if expect and expect.isdisjoint(columns):
        found = ", ".join(repr(cell[:40]) for cell in headers[:12] if cell) or "none"
        wanted = ", ".join(sorted(expect)[:8])
        raise MissingColumnsError(
            f"{path} has no column named as expected ({wanted}). Its columns are: {found}. "
            "Put the columns' names in the first row.",
            found,
        )

    width, numbers, rest = len(headers), array("q"), _under_header(columns, iter(body))
    given = 0
    cells: list[list[str]] = [[] for _ in headers]
    trimmers = [_Trimmed().__getitem__ for _ in headers]

    def is_data(number: int, raw: Sequence[str]) -> bool:
        row = [cell.strip() for cell in raw]
        # Joining two files leaves the second one's header among the rows.
        if not any(row) or (width > 1 and row[1:] == headers[1:] and normalise(row[0]) == columns[0]):
            return False
        if any(row[width:]):
            raise StudyError(
                f"{path}, {unit} {number}: there are {len(row)} cells under {width} column names. "
                "Put double quotes around text that holds the separator, or name the extra column."
            )
        return True

    def turned(rows: Iterable[Sequence[str]]) -> list[list[str]]:
        return [list(map(trim, raw)) for trim, raw in zip(trimmers, zip(*rows, strict=True), strict=False)]

    while chunk := list(islice(rest, _CHUNK)):
        places, rows = zip(*chunk, strict=True)
        given += sum(map(len, rows))
        refuse_too_sparse(path, len(numbers) + len(rows), width, given)
        parts = turned(rows) if width and set(map(len, rows)) == {width} else []
        # If any column is free of blanks and of its own name, no row here is blank or a second header.
        if all("" in part or name in part for name, part in zip(headers[1:], parts[1:], strict=False)):
            kept = [(number, [*raw, *[""] * width][:width]) for number, raw in chunk if is_data(number, raw)]
            places, parts = tuple(number for number, _ in kept), turned(row for _, row in kept)
        numbers.extend(places)
        for column, part in zip(cells, parts, strict=False):
            column += part
        refuse_too_many(path, len(numbers), width)

    keep = [i for i in range(width) if columns[i] or any(cells[i])]
    repeated = {name for name, times in Counter(columns).items() if times > 1}
    if clashes := sorted(repeated & expect):
        raise StudyError(f"{path} has more than one column named {clashes[0]!r}. Rename or delete one.")
    names = [columns[i] if columns[i] and columns[i] not in repeated else f"column_{i + 1}" for i in keep]
    return Table(path, tuple(names), tuple(headers[i] for i in keep), [cells[i] for i in keep], numbers, unit)


def _under_header(columns: Sequence[str], body: Iterator[Numbered]) -> Iterator[Numbered]:
    """Qualtrics follows the columns' names with their wording, and in text files with a row of import ids.

    Markdown follows them with a rule.
    """
    top = list(islice((row for row in body if any(map(str.strip, row[1]))), 2))
    for place, (_, cells) in enumerate(top):
        if any(map(_IMPORT_ID.match, cells)) or (not place and _MARKDOWN_RULE.fullmatch("".join(cells))):
            return chain(top[place + 1 :], body)
    worded = top and not _QUALTRICS.isdisjoint(
        (column, normalise(cell[:20])) for column, cell in zip(columns, top[0][1], strict=False)
    )
    return chain(top[1:] if worded else top, body)


class _Trimmed(dict[str, str]):
    """Cells without the space around them, sharing one string between equal cells to save memory."""

    def __missing__(self, cell: str) -> str:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        trimmed = self[cell] = cell.strip()
        return trimmed


class MissingColumnsError(StudyError):
    """None of the expected columns is there. `found` lists those that are."""

    def __init__(self, message: str, found: str) -> None:
        super().__init__(message)
        self.found = found
