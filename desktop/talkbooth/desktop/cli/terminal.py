"""Writing to the terminal: results on standard output, all else on standard error."""

import contextlib
import dataclasses
import json
import sys
import time
from collections.abc import Iterator, Sequence

import typer
from rich.console import Console

from talkbooth.resources.progress import CANCELLED, Progress

# Markup is off because names and paths are users' text.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)
LINE_EVERY_S = 5.0


def print_json(document: object) -> None:
    """Write one strict JSON document. It is ASCII, so it survives any console's encoding."""
    sys.stdout.write(json.dumps(document, indent=2, allow_nan=False, default=dataclasses.asdict) + "\n")


def confirm(question: str) -> bool:
    err.print(f"{question} [y/N] ", end="")
    if not (answer := sys.stdin.readline()):
        err.print("\nNobody answered, so nothing was removed. Use --yes to go ahead without being asked.")
        raise typer.Exit(2)
    return answer.strip().lower() in ("y", "yes")


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would otherwise obey."""
    return "".join(repr(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)


@contextlib.contextmanager
def showing_progress(*, quiet: bool = False) -> Iterator[Progress]:
    """A bar on a terminal. Elsewhere a line for each step and every few seconds, or if `quiet` only the latter."""
    try:
        with _bar() if err.is_terminal else contextlib.nullcontext(_plain_lines(quiet)) as progress:
            yield progress
    except KeyboardInterrupt:
        err.print(CANCELLED)
        raise


@contextlib.contextmanager
def _bar() -> Iterator[Progress]:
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
                task = display.add_task(printable(step), total=total or None, completed=done)
            display.update(task, completed=done)

        yield show


def _plain_lines(quiet: bool) -> Progress:
    current, due = "", time.perf_counter() + LINE_EVERY_S

    def show(step: str, done: int, total: int) -> None:
        nonlocal current, due
        if time.perf_counter() >= due or (step != current and not quiet):
            current, due = step, time.perf_counter() + LINE_EVERY_S
            err.print(printable(f"{step}, {100 * done // total}%" if done and total else step))

    return show


def print_table(headings: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    """Plain columns: a rich table would shorten names, which must be typed in full, to fit the window."""
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for row in [headings, *rows] if rows else []:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        out.print(f"  {line.rstrip()}", style="bold" if row is headings else None)
