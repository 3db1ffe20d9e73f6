"""What the benchmark commands print alike."""

import textwrap
from collections.abc import Iterable, Sequence

from talkbooth.desktop.cli.terminal import err, out, print_table, printable

SCALES = {"score": "Bradley-Terry score", "win_rate": "win rate", "rating": "rating"}
SIMULATED = "SIMULATED votes from a rehearsal. They say nothing about what people prefer."


def figure(value: float | None, style: str = "z.3f") -> str:
    return "-" if value is None else format(value, style)


def section(title: str, headings: tuple[str, ...], rows: Iterable[Sequence[str]], note: str = "") -> None:
    out.print(f"\n{title}", style="bold")
    print_table(headings, [tuple(map(printable, row)) for row in rows])
    if note:
        paragraph(note, "dim")


def paragraph(text: str, style: str | None = None) -> None:
    out.print(textwrap.fill(printable(text), min(out.width, 110), break_on_hyphens=False), style=style)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        err.print(f"Warning: {printable(warning)}")
