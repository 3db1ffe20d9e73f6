"""A table of text whose rows know where in the file they came from."""

import dataclasses
import datetime
import json
import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from talkbooth.study.errors import StudyError

MAX_ROWS = 10_000_000
# Rows are turned into columns this many at a time, which is few enough not to wake the garbage collector.
_CHUNK = 200
_MOST_REMEMBERED = 300_000

# A row's number in its file, and its cells.
Numbered = tuple[int, Sequence[str]]


@dataclass(frozen=True, eq=False)
class Row(Mapping[str, str]):
    """Cells by normalised header. `where` reads like "items.csv, line 4", to begin a message with."""

    cells: Mapping[str, str]
    number: int
    where: str

    def __getitem__(self, column: str) -> str:
        return self.cells[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self.cells)

    def __len__(self) -> int:
        return len(self.cells)


@dataclass(frozen=True)
class Table:
    """Iterating gives a Row for each row that is not blank. An empty or absent cell is "".

    `columns` are the normalised `headers`, and `cells` has a list for each. `unit` is what `numbers` count:
    lines, rows or records. `notes` are sentences about choices made in reading, which the user should see.
    """

    path: Path
    columns: tuple[str, ...]
    headers: tuple[str, ...]
    cells: Sequence[list[str]]
    numbers: Sequence[int]
    unit: str
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Row]:
        for index, cells in enumerate(zip(*self.cells, strict=True)):
            yield Row(dict(zip(self.columns, cells, strict=True)), self.numbers[index], self.where(index))

    def column(self, name: str) -> list[str]:
        """The table's own list, which is not to be changed."""
        return self.cells[self.columns.index(name)]

    def only(self, rows: Sequence[int]) -> "Table":
        cells = [[column[row] for row in rows] for column in self.cells]
        return dataclasses.replace(self, cells=cells, numbers=array("q", (self.numbers[row] for row in rows)))

    def header(self, name: str) -> str:
        """A column's name as the file spells it."""
        return self.headers[self.columns.index(name)]

    def where(self, index: int) -> str:
        return f"{self.path}, {self.unit} {self.numbers[index]}"


def normalise(header: str) -> str:
    """One spelling for a name: File Name, file-name and fileName all become file_name."""
    text = unicodedata.normalize("NFKC", header).replace("\ufeff", "").replace("\u200b", "")
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text)
    return re.sub(r"[\s_.-]+", "_", text.casefold()).strip("_")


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


def refuse_too_many(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise StudyError(f"{path} has more than {MAX_ROWS:,} rows, which is the limit. Use a smaller table.")


def assemble(
    path: Path, header: Sequence[str], body: Iterable[Numbered], unit: str, expect: frozenset[str]
) -> Table:
    """Square up the rows under a header, dropping blank rows and empty columns with no name."""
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

    width, numbers, rest = len(headers), array("q"), iter(body)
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
        parts = turned(rows) if width and set(map(len, rows)) == {width} else []
        # If any column is free of blanks and of its own name, no row here is blank or a second header.
        if all("" in part or name in part for name, part in zip(headers[1:], parts[1:], strict=False)):
            kept = [(number, [*raw, *[""] * width][:width]) for number, raw in chunk if is_data(number, raw)]
            places, parts = tuple(number for number, _ in kept), turned(row for _, row in kept)
        numbers.extend(places)
        for column, part in zip(cells, parts, strict=False):
            column += part
        refuse_too_many(path, len(numbers))

    keep = [i for i in range(width) if columns[i] or any(cells[i])]
    repeated = {name for name, times in Counter(columns).items() if times > 1}
    if clashes := sorted(repeated & expect):
        raise StudyError(f"{path} has more than one column named {clashes[0]!r}. Rename or delete one.")
    names = [columns[i] if columns[i] and columns[i] not in repeated else f"column_{i + 1}" for i in keep]
    return Table(path, tuple(names), tuple(headers[i] for i in keep), [cells[i] for i in keep], numbers, unit)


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
