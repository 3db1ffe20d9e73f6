"""The one loop for many model calls. Each result is durable once given, so the work can stop anywhere."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import filelock

from talkbooth.inference.base.errors import NoSpeechError, ResponseError
from talkbooth.inference.base.sound_files import SoundFileError
from talkbooth.resources.progress import Progress, StepCounter
from talkbooth.study.base.errors import StudyError

Job = TypeVar("Job")

# These cost one result. Anything else ends the batch.
CALL_FAILURES = (ResponseError, NoSpeechError, SoundFileError)
# A server that fails this often in a row is taken to be down.
MOST_FAILURES = 10
MOST_ERRORS_LISTED = 5


class SkippedError(Exception):
    """A job turns out to need no result. It counts neither as given nor as failed."""


@dataclass
class BatchCounts:
    """Counts of jobs. `not_tried` is by system or judge, and `errors` by that and the message."""

    earlier: int = 0
    given: int = 0
    not_tried: Counter[str] = field(default_factory=Counter)
    errors: Counter[tuple[str, str]] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def __add__(self, other: "BatchCounts") -> "BatchCounts":
        return BatchCounts(**{name: own + getattr(other, name) for name, own in vars(self).items()})

    def problems(self, most: int | None = MOST_ERRORS_LISTED) -> list[str]:
        lines = [f"{who}: {n:,} failed. {error}" for (who, error), n in self.errors.most_common(most)]
        lines += [f"{who} kept failing, so {n:,} were not tried." for who, n in self.not_tried.items()]
        if lines:
            missing = self.errors.total() + self.not_tried.total()
            lines.append(
                f"{missing:,} missing in all. None counts as a loss, and the next run tries them again."
            )
        return [*lines, *self.notes]


def run_batch(
    who: str,
    what: str,
    jobs: Iterable[Job],
    call: Callable[[Job], str | None],
    *,
    is_done: Callable[[Job], bool],
    has_failed: Callable[[Job], bool] = lambda _: False,
    on_server: bool,
    progress: Progress,
) -> BatchCounts:
    """Do those of one model's jobs that are not done. `call` stores its result, and returns its error if it failed.

    Jobs that failed in an earlier run go last, so that they never hold up the rest.
    """
    jobs = list(jobs)
    wanted = sorted((job for job in jobs if not is_done(job)), key=has_failed)
    counts, failures_in_a_row = BatchCounts(earlier=len(jobs) - len(wanted)), 0
    advance = StepCounter(progress, f"{who}: {len(wanted):,} {what} to do", len(wanted))
    for place, job in enumerate(wanted):
        if on_server and failures_in_a_row == MOST_FAILURES:
            counts.not_tried[who] = len(wanted) - place
            break
        with contextlib.suppress(SkippedError):
            if (error := call(job)) is None:
                counts.given += 1
                failures_in_a_row = 0
            else:
                counts.errors[who, error] += 1
                failures_in_a_row += 1
        advance()
    return counts


@contextlib.contextmanager
def one_at_a_time(lock: Path, refusal: str) -> Iterator[None]:
    """So that two processes do not make the same calls."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(lock, timeout=0))
        except filelock.Timeout:
            raise StudyError(refusal) from None
        yield
