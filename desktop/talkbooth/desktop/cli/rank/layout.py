"""Tables and sentences on standard output."""

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.table import Table
from rich.text import Text

from talkbooth.desktop.cli.terminal import out, print_table, printable

if TYPE_CHECKING:
    from talkbooth.ranking import Difference
    from talkbooth.study.analysis.ratings import MeanDifference

# Laying out a table costs rich about a millisecond a row.
_LONGEST_TABLE = 1000


def show_table(headings: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> None:
    """The first `names` columns hold users' text and may wrap. Figures are never cut."""
    body = [tuple(map(printable, row)) for row in rows]
    if not body:
        return
    out.print()
    if len(body) > _LONGEST_TABLE:
        print_table(tuple(headings), body)
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, heading in enumerate(headings):
        figure = place >= names
        table.add_column(
            heading,
            justify="right" if figure else "left",
            overflow="fold",
            no_wrap=figure and out.width >= 70,
        )
    for row in body:
        table.add_row(*map(Text, row))
    out.print(table)


def separated(pair: "Difference | MeanDifference", contested: Collection[tuple[str, str]]) -> str:
    return (
        "not with failures" if (pair.first, pair.second) in contested else "yes" if pair.separated else "no"
    )


def show_heading(text: str) -> None:
    show_paragraph(text, "bold")


def show_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        show_paragraph(f"Warning: {warning}")


def show_paragraph(text: str, style: str | None = None, *, gap: bool = True) -> None:
    if gap:
        out.print()
    # Wrapped at words for a reader, and left whole for a program that searches it.
    out.print(printable(text), style=style, soft_wrap=not out.is_terminal)
