"""Writing a CSV file in which text stays text, even in a spreadsheet."""

import re
from collections.abc import Sequence

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
# What a spreadsheet would take for a formula, a number, a date, a time, a truth value or an error.
_CONVERTED = re.compile(
    rf"\s*([=+\-@＝＋－＠#].*|true|false|(?=.*\d)([\d\s.,:/%$€£¥()+-]|e(?=[+-]?\d)|[ap]m|{_MONTH})+)\s*",
    re.IGNORECASE | re.DOTALL,
)
_PLAIN_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")


def csv_bytes(rows: Sequence[Sequence[object]]) -> bytes:
    """The first row is the header. It has the byte order mark by which Excel knows UTF-8."""
    header, *body = rows
    lines = [",".join(str(x) if re.fullmatch(r"[A-Za-z_]\w*", str(x)) else _csv_cell(x) for x in header)]
    lines += [",".join(map(_csv_cell, row)) for row in body]
    return "".join(f"{line}\r\n" for line in lines).encode("utf-8-sig")


def _csv_cell(value: object) -> str:
    """Quotes alone do not stop a spreadsheet from running a formula. A tab does, and it does not show."""
    if value is None:
        return ""
    if not isinstance(value, str):
        return str(value).upper() if isinstance(value, bool) else str(value)
    guard = "\t" if _CONVERTED.fullmatch(value) and not _PLAIN_NUMBER.fullmatch(value) else ""
    # Several readers take a NUL for the end of the cell or of the file.
    return '"' + guard + value.replace('"', '""').replace("\0", "\ufffd") + '"'
