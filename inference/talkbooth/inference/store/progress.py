"""How long work tells its caller where it is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Step = Literal["waiting", "downloading", "checking", "copying", "converting", "quantizing"]

Report = Callable[[Step, int, int], None]
"""Takes the step, the amount done and the total."""


@dataclass(frozen=True)
class Progress:
    """One moment of an `add` or a `verify`.

    `done` and `total` count tensors while converting and quantizing, and bytes otherwise.
    Both are zero while waiting for another process that works on the same model.
    """

    name: str
    step: Step
    done: int
    total: int


class StepCounter:
    """Adds up the work of one step, which may span several files."""

    def __init__(self, report: Report, step: Step, total: int, done: int = 0) -> None:
        self._report, self._step, self._total, self._done = report, step, total, done
        report(step, done, total)

    def __call__(self, amount: int) -> None:
        self._done += amount
        self._report(self._step, self._done, self._total)


def size_in_words(size: float) -> str:
    if size >= 1e9:
        return f"{size / 1e9:.1f} GB"
    if size >= 1e6:
        return f"{size / 1e6:.0f} MB"
    return f"{size / 1e3:.0f} kB" if size >= 1e3 else f"{size:.0f} bytes"
