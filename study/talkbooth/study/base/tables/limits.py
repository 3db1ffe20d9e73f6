"""How large a table may be. Each limit is far above real use."""

from pathlib import Path

from talkbooth.study.base.errors import StudyError

MAX_BYTES = 1_000_000_000
# JSON and workbooks take many times their size to parse.
MAX_PARSED_BYTES = 250_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 300_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_LINE = 20_000_000
# A table may have this many cells that its file does not spell out, and `_GAPS_PER_CELL` for each that it does.
_FREE_GAPS, _GAPS_PER_CELL = 5_000_000, 50


def refuse_too_large(path: Path, size: int, limit: int, kind: str) -> None:
    if size > limit:
        raise StudyError(
            f"{path} is {size / 1e6:,.0f} MB, and the limit for {kind} is {limit / 1e6:,.0f} MB. "
            "Keep only the columns that are needed, and save it as CSV or Parquet."
        )


def refuse_too_many(path: Path, rows: int, columns: int = 1) -> None:
    for count, limit, noun in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise StudyError(
                f"{path} has more than {limit:,} {noun}, which is the limit. Use a smaller table."
            )


def refuse_too_sparse(path: Path, rows: int, columns: int, given: int) -> None:
    """`given` is how many cells the file has for these rows."""
    if rows * columns > _FREE_GAPS + _GAPS_PER_CELL * given:
        raise StudyError(
            f"{path} has {columns:,} columns, and its rows have cells for only a few. That is past the limit "
            "for empty cells. Keep only the columns that are needed."
        )
