"""Workbooks and Parquet. Their libraries are imported on use, since most tables are text."""

import dataclasses
import io
import tempfile
from itertools import chain
from pathlib import Path

from talkbooth.study.errors import StudyError
from talkbooth.study.tables.header import ROWS_SEARCHED, find_header
from talkbooth.study.tables.table import Table, assemble, cell_text, refuse_too_many


def read_workbook(path: Path, data: bytes, expect: frozenset[str]) -> Table:
    """Read the first of the sheets with the most expected columns, preferring those that are not hidden."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets = []
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            for about in workbook.sheets_metadata:
                if about.typ != SheetTypeEnum.WorkSheet:
                    continue
                grid = workbook.get_sheet_by_name(about.name).to_python(skip_empty_area=False)
                texts = ([cell_text(value) for value in values] for values in grid)
                if rows := [(number, cells) for number, cells in enumerate(texts, 1) if any(cells)]:
                    header = find_header([cells for _, cells in rows[:ROWS_SEARCHED]], expect)
                    claim = (header.matches > 0, about.visible == SheetVisibleEnum.Visible, header.matches)
                    sheets.append((claim, about.name, rows[header.position :]))
    except CalamineError as error:
        raise StudyError(
            f"{path} cannot be read as a workbook ({error}). Save it again as xlsx or CSV, with no password."
        ) from error
    if not sheets:
        raise StudyError(f"{path} is empty. It needs a row of column names, then the rows.")

    best, name, rows = max(sheets, key=lambda sheet: sheet[0])
    unit = f"sheet {name!r}, row" if len(sheets) > 1 else "row"
    table = assemble(path, rows[0][1], rows[1:], unit, expect)
    if others := [repr(other) for claim, other, _ in sheets if claim[2] == best[2] and other != name]:
        note = (
            f"Only sheet {name!r} of {path} was read, not {', '.join(others)}. To use all, join them in one."
        )
        return dataclasses.replace(table, notes=(note,))
    return table


def read_parquet(path: Path, data: bytes, expect: frozenset[str]) -> Table:
    import duckdb

    with tempfile.TemporaryDirectory() as folder:
        # DuckDB takes brackets and stars in a path as a pattern, so it is never shown the user's path.
        copy = Path(folder, "table.parquet")
        copy.write_bytes(data)
        source = "read_parquet(?, hive_partitioning = false)"
        try:
            with duckdb.connect(
                config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
            ) as database:
                refuse_too_many(
                    path, database.execute(f"SELECT count(*) FROM {source}", [str(copy)]).fetchall()[0][0]
                )
                result = database.execute(
                    f"SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM {source}", [str(copy)]
                )
                header = [column[0] for column in result.description]
                rows = chain.from_iterable(iter(lambda: result.fetchmany(500), []))
                return assemble(path, header, enumerate(rows, 1), "row", expect)
        except duckdb.Error as error:
            raise StudyError(f"{path} is not a whole Parquet file. Export or copy it again.") from error
