"""Writing to the terminal: results on standard output, all else on standard error."""

import contextlib
import itertools
import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence

import typer
from rich.console import Console

# Markup is off because names and paths are users' text.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)
SLOW_S = 2.0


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


def counting(what: str, total: int) -> Callable[[], None]:
    """For work that can stop anywhere."""
    if total:
        err.print(f"To do: {total:,}. Ctrl-C is safe: the next run carries on.")
    return counter(printable(what), total)


@contextlib.contextmanager
def watching(*, when_logged: bool = True) -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal. Elsewhere a line for each step, and for each further quarter of a slow one."""
    if not err.is_terminal:
        yield _plain_lines() if when_logged else lambda *_: None
        return
    from rich import progress as bars

    label = bars.TextColumn("{task.description}", markup=False)
    columns = (label, bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeRemainingColumn())
    with bars.Progress(*columns, console=err, transient=True, redirect_stdout=False) as display:
        task, current = display.add_task("", visible=False), None

        def show(step: str, done: int, total: int) -> None:
            nonlocal current, task
            if step != current:
                current = step
                display.remove_task(task)
                task = display.add_task(step, total=total or None, completed=done)
            display.update(task, completed=done)

        yield show


def _plain_lines() -> Callable[[str, int, int], None]:
    last, shown = ("", 0), 0.0

    def show(step: str, done: int, total: int) -> None:
        nonlocal last, shown
        percent = 100 * done // max(total, 1)
        if step != last[0] or (percent // 25 > last[1] and time.perf_counter() > shown + SLOW_S):
            err.print(step + f", {percent}%" * (step == last[0]))
            last, shown = (step, percent // 25), time.perf_counter()

    return show


def print_table(headings: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    """Plain columns: a rich table would shorten names, which must be typed in full, to fit the window."""
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for row in [headings, *rows] if rows else []:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        out.print(f"  {line.rstrip()}", style="bold" if row is headings else None)
