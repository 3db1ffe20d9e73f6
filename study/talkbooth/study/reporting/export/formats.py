"""Tables as CSV, Parquet and xlsx. Text stays text in each."""

import io
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import duckdb
import xlsxwriter

from talkbooth.resources.progress import Progress, StepCounter, no_progress
from talkbooth.study.base.tables.writing import csv_bytes
from talkbooth.study.reporting.export.tables import ExportTable

LONGEST_CELL = 32_767
_TYPES = {"text": "VARCHAR", "integer": "BIGINT", "number": "DOUBLE", "boolean": "BOOLEAN"}


def as_csv(table: ExportTable) -> bytes:
    return csv_bytes([[column.name for column in table.columns], *table.rows])


def as_parquet(table: ExportTable) -> bytes:
    names = [column.name for column in table.columns]
    rows = json.dumps([dict(zip(names, row, strict=True)) for row in table.rows])
    structure = json.dumps([{column.name: _TYPES[column.type] for column in table.columns}])
    offline: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "temp_directory": "",
    }
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=offline) as db:
        path = Path(folder, "table.parquet")
        db.execute(f"CREATE TABLE t AS SELECT unnest(from_json(?, '{structure}'), recursive := true)", [rows])
        db.table("t").to_parquet(str(path))
        return path.read_bytes()


def as_workbook(
    tables: Sequence[ExportTable], about: Sequence[str], *, simulated: bool, progress: Progress = no_progress
) -> bytes:
    """A sheet for each table, and a last one with the lines of `about`."""
    data = io.BytesIO()
    advance = StepCounter(progress, "Making the workbook", sum(len(x.rows) * len(x.columns) for x in tables))
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        heading = book.add_format(
            {"bold": True, "bottom": 1, "bg_color": "#fdf0d2" if simulated else "#e9e7e1"}
        )
        text = book.add_format({"num_format": "@"})
        for table in tables:
            sheet = book.add_worksheet(table.name)
            sheet.freeze_panes(1, 0)
            for x, column in enumerate(table.columns):
                sheet.write_string(0, x, column.name, heading)
                values = [row[x] for row in table.rows]
                longest = max((len(value) for value in values if isinstance(value, str)), default=0)
                sheet.set_column(x, x, min(max(longest, len(column.name), 6), 70) + 2)
                for y, value in enumerate(values, 1):
                    if isinstance(value, str) and value.startswith("<r>") and value.endswith("</r>"):
                        # XlsxWriter would take this for its own markup, unless it comes in pieces.
                        sheet.write_rich_string(y, x, value[:1], text, value[1:LONGEST_CELL], text)
                    elif isinstance(value, str):
                        sheet.write_string(y, x, value[:LONGEST_CELL], text)
                    elif value is not None:
                        sheet.write(y, x, value)
                advance(len(values))
        sheet = book.add_worksheet("about")
        sheet.set_column(0, 0, 120)
        wrapped = book.add_format({"text_wrap": True})
        for y, line in enumerate(about):
            sheet.write_string(y, 0, line, wrapped)
    return data.getvalue()
