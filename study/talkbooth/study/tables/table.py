"""A table of text whose rows know where in the file they came from."""

import datetime
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from talkbooth.study.errors import StudyError

MAX_ROWS = 2_000_000

# A row's number in its file, and its cells.
Numbered = tuple[int, list[str]]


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

    `columns` are the normalised `headers`. `unit` is what `numbers` count: lines, rows or records. `notes`
    are sentences about choices made in reading, which the user should see.
    """

    path: Path
    columns: tuple[str, ...]
    headers: tuple[str, ...]
    rows: Sequence[Sequence[str]]
    numbers: Sequence[int]
    unit: str
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        for index, cells in enumerate(self.rows):
            yield Row(dict(zip(self.columns, cells, strict=True)), self.numbers[index], self.where(index))

    def column(self, name: str) -> list[str]:
        position = self.columns.index(name)
        return [cells[position] for cells in self.rows]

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

    width, rows, numbers = len(headers), [], []
    for number, raw in body:
        cells = [cell.strip() for cell in raw]
        # Joining two files leaves the second one's header among the rows.
        if not any(cells) or (width > 1 and cells[1:] == headers[1:] and normalise(cells[0]) == columns[0]):
            continue
        if len(cells) != width:
            if any(cells[width:]):
                raise StudyError(
                    f"{path}, {unit} {number}: there are {len(cells)} cells under {width} column names. "
                    "Put double quotes around text that holds the separator, or name the extra column."
                )
            cells = cells[:width] + [""] * (width - len(cells))
        rows.append(tuple(cells))
        numbers.append(number)
        refuse_too_many(path, len(rows))

    keep = [i for i in range(width) if columns[i] or any(cells[i] for cells in rows)]
    if len(keep) < width:
        rows = [tuple(cells[i] for i in keep) for cells in rows]
    repeated = {name for name, times in Counter(columns).items() if times > 1}
    if clashes := sorted(repeated & expect):
        raise StudyError(f"{path} has more than one column named {clashes[0]!r}. Rename or delete one.")
    names = [columns[i] if columns[i] and columns[i] not in repeated else f"column_{i + 1}" for i in keep]
    return Table(path, tuple(names), tuple(headers[i] for i in keep), rows, numbers, unit)


class MissingColumnsError(StudyError):
    """None of the expected columns is there. `found` lists those that are."""

    def __init__(self, message: str, found: str) -> None:
        super().__init__(message)
        self.found = found
