"""Workbooks."""

import dataclasses
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables.compacting import compact
from talkbooth.study.base.tables.header import find_header, first_rows
from talkbooth.study.base.tables.table import Numbered, Table, assemble, cell_text

_UNREADABLE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    KeyError,
    RuntimeError,
    UnicodeError,
)


def read_workbook(path: Path, data: bytes, expect: frozenset[str]) -> Table:
    """Read the first of the sheets with the most expected columns, preferring those that are not hidden."""
    claims: dict[str, tuple[bool, bool, int, bool]] = {}
    try:
        data, numbers = compact(path, data) if data.startswith(b"PK") else (data, {})
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            for about in workbook.sheets_metadata:
                if about.typ != SheetTypeEnum.WorkSheet:
                    continue
                sheet = workbook.get_sheet_by_name(about.name)
                if top := first_rows(_rows(sheet, numbers.get(about.name))):
                    header = find_header([cells for _, cells in top], expect)
                    visible = about.visible == SheetVisibleEnum.Visible
                    claim = (header.matches > 0, visible, header.matches, header.width > 1)
                    if not claims or claim > max(claims.values()):
                        name, best, (start, names) = about.name, sheet, top[header.position]
                    claims[about.name] = claim
    except _UNREADABLE as error:
        raise StudyError(
            f"{path} cannot be read as a workbook ({error}). Save it again as xlsx or CSV, with no password."
        ) from error
    if not claims:
        raise StudyError(f"{path} is empty. It needs a row of column names, then the rows.")

    unit = f"sheet {name!r}, row" if len(claims) > 1 else "row"
    table = assemble(path, names, _rows(best, numbers.get(name), after=start), unit, expect)
    if others := [repr(x) for x, claim in claims.items() if claim[2] == claims[name][2] and x != name]:
        note = (
            f"Only sheet {name!r} of {path} was read, not {', '.join(others)}. To use all, join them in one."
        )
        return dataclasses.replace(table, notes=(note,))
    return table


def _rows(sheet: CalamineSheet, numbers: Sequence[int] | None, after: int = 0) -> Iterator[Numbered]:
    """Those that hold anything. Under a header, a cell that is merged downwards counts for each of its rows."""
    if sheet.start is None:
        return
    left = sheet.start[1]
    merged: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, _) in (sheet.merged_cell_ranges or ()) if after else ():
        if bottom > top and 0 <= column - left < sheet.width:
            merged.setdefault(top, []).append((column, bottom))
    carried: dict[int, tuple[str, int]] = {}
    for row, (number, values) in enumerate(zip(numbers or count(1), sheet.iter_rows(), strict=False)):
        if number <= after or values.count("") == len(values):
            continue
        cells = list(chain([""] * left, map(cell_text, values)))
        for column, (text, bottom) in carried.items():
            cells[column] = cells[column] or (text if row <= bottom else "")
        carried |= {column: (cells[column], bottom) for column, bottom in merged.get(row, ())}
        if any(map(str.strip, cells)):
            yield number, cells
