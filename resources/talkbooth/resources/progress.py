"""How long work tells its caller where it is, and how it is cancelled."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Takes what is being done, how much of it is done, and the total, or 0 if that is unknown.

To cancel the work it raises a `BaseException`, as Ctrl-C does. All long work is built to survive that.
"""

CANCELLED = "Cancelled. You can start it again at any time."


def no_progress(step: str, done: int, total: int) -> None:
    """For work that nobody is waiting on."""


class StepCounter:
    """Adds up the work of one step. Call it with each further amount."""

    def __init__(self, progress: Progress, step: str, total: int, done: int = 0) -> None:
        self._progress, self._step, self._total, self._done = progress, step, total, done
        self(0)

    def __call__(self, amount: int = 1) -> None:
        self._done += amount
        self._progress(self._step, min(self._done, self._total), self._total)
