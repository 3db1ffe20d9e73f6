"""Any result's tables and notes, printed."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from talkbooth.desktop.cli.terminal import err, out, printable
from talkbooth.study.reporting.document import SIMULATED, Paragraph, ResultTable, Shown, is_empty

_STYLES = {"heading": "bold", "verdict": "bold", "note": "dim"}
_WARNINGS = ("caution", "detail")
_GAP = "  "
# A column of names is not made narrower than its longest word, up to this length.
_LONGEST_WORD = 24
# So that a figure can be pasted into a program.
_PLAIN_SIGNS = str.maketrans("−–", "--")


def print_result(blocks: Iterable[Shown], *, simulated: bool = False, inline_warnings: bool = False) -> None:
    """Unless they are inline, the warnings come last, on standard error."""
    shown = [block for block in blocks if not is_empty(block)]
    apart = [x for x in shown if isinstance(x, Paragraph) and x.style in _WARNINGS and not inline_warnings]
    banner = [Paragraph(SIMULATED, "verdict")] if simulated else []
    for place, block in enumerate(x for x in (*banner, *shown) if x not in apart):
        if place:
            out.print()
        if isinstance(block, Paragraph):
            _paragraph(block, out)
        else:
            _table(block, " (simulated)" if simulated else "")
    warn(each.text for each in apart)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        _paragraph(Paragraph(warning, "caution"), err)


def _paragraph(paragraph: Paragraph, console: Console) -> None:
    text = f"Warning: {paragraph.text}" if paragraph.style in _WARNINGS else paragraph.text
    # Wrapped at words for a reader, and left whole for a program that searches it.
    console.print(printable(text), style=_STYLES.get(paragraph.style), soft_wrap=not console.is_terminal)


def _table(table: ResultTable, remark: str) -> None:
    """Figures are never cut. On a narrow terminal names wrap, and then the last columns move to a table below."""

    def plain(row: Sequence[str]) -> list[str]:
        return [
            printable(cell if align == "l" else cell.translate(_PLAIN_SIGNS))
            for cell, align in zip(row, table.align, strict=True)
        ]

    headings, rows = plain(table.headings), [x if isinstance(x, Paragraph) else plain(x) for x in table.rows]
    widths = _widths(headings, [row for row in rows if isinstance(row, list)], table.align)
    _paragraph(Paragraph(table.title + remark, "heading"), out)
    for part, columns in enumerate(_fitting(widths, table.align)):
        layout = [(at, widths[at], table.align[at]) for at in columns]
        out.print()
        out.print(_lines(headings, layout), style="bold")
        out.print("-" * _across([widths[at] for at in columns]), style="dim")
        for place, row in enumerate(rows):
            if not isinstance(row, Paragraph):
                out.print(_lines(row, layout))
            elif row.style == "heading" or not part:
                if place and row.style == "heading":
                    out.print()
                _paragraph(row, out)
    if table.note:
        out.print()
        _paragraph(Paragraph(table.note, "note"), out)


def _widths(headings: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> list[int]:
    def longest(texts: Iterable[str]) -> int:
        return max(map(cell_len, texts), default=0)

    columns = list(zip(headings, *rows, strict=True))
    whole = list(map(longest, columns))
    if not out.is_terminal or _across(whole) <= out.width:
        return whole
    widths = [longest([*heading.split(), *cells]) for heading, *cells in columns]
    least = {
        at: min(longest(" ".join(columns[at]).split()), _LONGEST_WORD)
        for at, side in enumerate(align)
        if side == "l"
    }
    if _across([least.get(at, width) for at, width in enumerate(widths)]) > out.width:
        return [min(x, out.width // (len(least) + 1)) if at in least else x for at, x in enumerate(whole)]
    while _across(widths) > out.width:
        widths[max(least, key=lambda at: widths[at] - least[at])] -= 1
    return widths


def _fitting(widths: Sequence[int], align: str) -> Iterator[list[int]]:
    """The columns of each table. Those that name the row begin them all."""
    names = list(range(len(align) - len(align.lstrip("l"))))
    columns = names
    for at in range(len(names), len(widths)):
        if out.is_terminal and columns != names and _across([widths[x] for x in (*columns, at)]) > out.width:
            yield columns
            columns = names
        columns = [*columns, at]
    yield columns


def _across(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _lines(row: Sequence[str], layout: Sequence[tuple[int, int, str]]) -> str:
    """`layout` has each column's place, width and side."""
    wrapped = [
        [row[at]]
        if cell_len(row[at]) <= width
        else [x.plain.rstrip() for x in Text(row[at]).wrap(out, width)]
        for at, width, _ in layout
    ]

    def padded(text: str, width: int, side: str) -> str:
        room = " " * (width - cell_len(text))
        return text + room if side == "l" else room + text

    return "\n".join(
        _GAP.join(padded(text, *column[1:]) for text, column in zip(line, layout, strict=True)).rstrip()
        for line in zip_longest(*wrapped, fillvalue="")
    )
