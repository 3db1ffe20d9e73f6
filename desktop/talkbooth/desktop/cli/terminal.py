"""Writing to the terminal: results on standard output, all else on standard error."""

import itertools
import json
import sys
from collections.abc import Callable, Sequence

import typer
from rich.console import Console

# Markup is off because names and paths are users' text.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def print_json(document: object) -> None:
    """Write one strict JSON document. It is ASCII, so it survives any console's encoding."""
    sys.stdout.write(json.dumps(document, indent=2, allow_nan=False) + "\n")


def confirm(question: str) -> bool:
    err.print(f"{question} [y/N] ", end="")
    if not (answer := sys.stdin.readline()):
        err.print("\nNobody answered, so nothing was removed. Use --yes to go ahead without being asked.")
        raise typer.Exit(2)
    return answer.strip().lower() in ("y", "yes")


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would otherwise obey."""
    return "".join(repr(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)


def counter(what: str, total: int) -> Callable[[], None]:
    """Reports each of `total` steps on a line of standard error."""
    done = itertools.count(1)
    return lambda: err.print(f"{what} {next(done)} of {total}")


def print_table(headings: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    """Plain columns: a rich table would shorten names, which must be typed in full, to fit the window."""
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for row in [headings, *rows] if rows else []:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        out.print(f"  {line.rstrip()}", style="bold" if row is headings else None)
