"""Closing the gaps in a workbook's sheets before it is parsed.

The parser fills the whole rectangle around a sheet's cells, so one stray cell in the last row costs gigabytes.
"""

import bisect
import html
import io
import itertools
import re
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables.limits import MAX_BYTES, MAX_SHEET_CELLS, refuse_too_large

# A rectangle up to this size, or at most half empty, is left as it is.
_SMALL = 200_000
_PIECE = 4_000_000
_XLSX_CELL = re.compile(rb"""(<(?:\w+:)?c\s[^<>]*?\br=["'])([A-Z]{1,3})(\d{1,9})(?=[^<>]*[^/<>]>\s*<[^/])""")
_XLSX_MERGE = re.compile(rb"(?<=mergeCell ref=.)([A-Z]{1,3})(\d{1,9}):[A-Z]{1,3}(\d{1,9})")
_ODS_PART = re.compile(
    rb'<table:table\s[^<>]*?table:name="(?P<sheet>[^"]*)"'
    rb"|<table:table-row(?=[\s/>])(?P<row>[^<>]*?)(?:/>|>(?P<cells>.*?)(?:</table:table-row>|\Z))",
    re.DOTALL,
)
_ODS_CELL = re.compile(rb"<table:(?:covered-)?table-cell\b([^<>]*)>")
_ODS_REPEATS = re.compile(rb'number-(?:rows|columns)-repeated="(\d{1,12})"')


def compact(path: Path, data: bytes) -> tuple[bytes, dict[str, Sequence[int]]]:
    """The same cells in the same order, with no empty rows between them. Raises StudyError past a limit.

    With it come, for each sheet that may have changed, the numbers that its rows have in the user's file.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as old:
        refuse_too_large(path, sum(x.file_size for x in old.infolist()), MAX_BYTES, "a workbook, unpacked,")
        rows: dict[str, Sequence[int]] = {}
        changed = _ods(path, old, rows) if "content.xml" in old.namelist() else _xlsx(path, old, rows)
        if not changed:
            return data, rows
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
            for name in dict.fromkeys(old.namelist()):
                with old.open(name) as source, new.open(name, "w") as target:
                    if name in changed:
                        target.writelines(changed[name])
                    else:
                        shutil.copyfileobj(source, target)
    return packed.getvalue(), rows


def _refuse_too_many(path: Path, sheet: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_SHEET_CELLS:
        raise StudyError(
            f"{path}, sheet {sheet!r}: {rows:,} rows by {columns:,} columns are in use, and the limit is "
            f"{MAX_SHEET_CELLS:,} cells. Delete any stray cells, or save the table as CSV."
        )


def _xlsx(path: Path, book: zipfile.ZipFile, numbers: dict[str, Sequence[int]]) -> dict[str, Iterator[bytes]]:
    changed = {}
    for sheet, member in _members(book):
        rows, letters = set[int](), set[bytes]()
        for piece in _pieces(book, member):
            cells = _XLSX_CELL.findall(piece)
            letters.update(cell[1] for cell in cells)
            rows.update(map(int, {cell[2] for cell in cells}))
        _refuse_too_many(path, sheet, len(rows), len(letters))
        columns = sorted(map(_column, letters))
        if rows and max(rows) * (columns[-1] + 1) > max(_SMALL, 2 * len(rows) * len(columns)):
            numbers[sheet] = sorted(rows)
            changed[member] = _moved(_pieces(book, member), numbers[sheet], columns)
    return changed


def _members(book: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """Each sheet's name, and the name of its part in the archive."""
    names = {name.lower().replace("\\", "/"): name for name in book.namelist()}
    links = ElementTree.fromstring(book.read(names["xl/_rels/workbook.xml.rels"]))
    targets = {
        link.get("Id"): link.get("Target", "").lower().lstrip("/").removeprefix("xl/") for link in links
    }
    for sheet in ElementTree.fromstring(book.read(names["xl/workbook.xml"])).iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if member := names.get(f"xl/{targets.get(link)}"):
            yield sheet.get("name", ""), member


def _pieces(book: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """A sheet's XML, cut only at the end of a tag that closes, so that no cell is parted from its value."""
    with book.open(member) as source:
        held: list[bytes] = []
        while more := source.read(_PIECE):
            if (end := more.rfind(b"</")) < 0 or not (end := more.find(b">", end) + 1):
                held.append(more)
                continue
            yield b"".join([*held, more[:end]])
            held = [more[end:]]
        yield b"".join(held)


def _column(letters: bytes) -> int:
    return int(xl_cell_to_rowcol(f"{letters.decode()}1")[1])


def _moved(pieces: Iterator[bytes], rows: Sequence[int], columns: Sequence[int]) -> Iterator[bytes]:
    def letters(old: bytes) -> bytes:
        return str(xl_col_to_name(bisect.bisect_left(columns, _column(old)))).encode()

    def cell(found: re.Match[bytes]) -> bytes:
        return b"%s%s%d" % (found[1], letters(found[2]), bisect.bisect(rows, int(found[3])))

    def merge(found: re.Match[bytes]) -> bytes:
        top = bisect.bisect_left(rows, int(found[2])) + 1
        bottom = max(top, bisect.bisect(rows, int(found[3]))) if _column(found[1]) in columns else top
        return b"%s%d:%s%d" % (letters(found[1]), top, letters(found[1]), bottom)

    return (_XLSX_MERGE.sub(merge, _XLSX_CELL.sub(cell, piece)) for piece in pieces)


def _ods(path: Path, book: zipfile.ZipFile, numbers: dict[str, Sequence[int]]) -> dict[str, Iterator[bytes]]:
    """An ODS file says how often a row or cell repeats, and gives none a number."""
    sheet, passed, width = "", 0, 0
    rows: list[int] = []

    def repeats(tag: bytes) -> int:
        return int(found[1]) if (found := _ODS_REPEATS.search(tag)) else 1

    def part(found: re.Match[bytes]) -> bytes:
        nonlocal sheet, passed, width, rows
        if found["sheet"] is not None:
            sheet, passed, width, rows = html.unescape(found["sheet"].decode()), 0, 0, []
            numbers[sheet] = rows
            return found[0]
        first, passed = passed + 1, passed + repeats(found["row"])
        tags = _ODS_CELL.findall(found["cells"] or b"")
        ends = zip(tags, itertools.accumulate(map(repeats, tags)), strict=True)
        if not (used := [end for tag, end in ends if b"value" in tag]):
            return b""
        width = max(width, used[-1])
        _refuse_too_many(path, sheet, len(rows) + passed - first + 1, width)
        rows += range(first, passed + 1)
        return found[0]

    return {"content.xml": iter([_ODS_PART.sub(part, book.read("content.xml"))])}
