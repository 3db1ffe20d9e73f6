"""What every importer does with a table's cells: gaps, names and their spellings."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import MissingColumnsError, Table, read_table

T = TypeVar("T")

# How spreadsheets, R, pandas and SQL write a missing value.
NOTHING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})


def read_any_table(path: Path, expect: Sequence[str]) -> Table:
    """From the row that has one of these headers, or else from the first."""
    try:
        return read_table(path, expect=expect)
    except MissingColumnsError:
        return read_table(path)


@lru_cache(maxsize=2048)
def name_key(name: str) -> str:
    """The same for spellings that differ only in case, spacing, invisible marks, a final full stop or Unicode form."""
    seen = "".join(x for x in unicodedata.normalize("NFKC", name) if unicodedata.category(x) != "Cf")
    return " ".join(seen.casefold().split()).removesuffix(".")


def read_each(cells: list[str], read: Callable[[str], T]) -> list[T]:
    """Every cell read, with the work done once for equal cells."""
    values = {cell: read(cell) for cell in dict.fromkeys(cells)}
    return list(map(values.__getitem__, cells))


def filled(table: Table, column: int, fix: str = "Fill it in, or delete the row.") -> list[str]:
    cells = table.cells[column]
    if "" in cells:
        header = table.headers[column] or f"column {column + 1}"
        raise StudyError(f"{table.where(cells.index(''))}: {header!r} is empty. {fix}")
    return cells


def names_in(table: Table, column: int) -> list[str]:
    """A column with no empty cell, each name in the first of its spellings."""
    first: dict[str, str] = {}
    return read_each(filled(table, column), lambda cell: first.setdefault(name_key(cell), cell))
