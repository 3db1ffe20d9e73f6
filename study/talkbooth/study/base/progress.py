"""How long work tells its caller where it is, and is cancelled."""

import itertools
from collections.abc import Callable

from talkbooth.inference.store import Progress, size_in_words

Watch = Callable[[str, int, int], None]
"""Takes what is being done, how much of it is done, and the total, or 0 if unknown. It may raise to cancel."""
Advance = Callable[[int], None]
Counting = Callable[[str, int], Callable[[], None]]
"""Takes what is counted and how many there are, and returns what to call after each."""


def unwatched(step: str, done: int, total: int) -> None:
    """For work that nobody is waiting on."""


def tally(watch: Watch, step: str, total: int) -> Advance:
    done = 0

    def advance(amount: int) -> None:
        nonlocal done
        done += amount
        watch(step, min(done, total), total)

    advance(0)
    return advance


def counting(watch: Watch) -> Counting:
    def begin(what: str, total: int) -> Callable[[], None]:
        done = itertools.count(1)
        watch(f"{what}s", 0, total)
        return lambda: watch(f"{what}s", next(done), total)

    return begin


def for_store(watch: Watch) -> Callable[[Progress], None]:
    def listen(progress: Progress) -> None:
        size = f" {size_in_words(progress.total)}" if progress.step in ("downloading", "copying") else ""
        other = " for another Talkbooth that is working on it" * (progress.step == "waiting")
        watch(f"{progress.name}: {progress.step}{size}{other}", progress.done, progress.total)

    return listen
