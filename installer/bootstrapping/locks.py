"""Keeps two set-ups from working on one folder at once. A lock ends with its process, however that ends."""

import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from .console import say


@contextlib.contextmanager
def exclusive(path: Path, activity: str) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        if not _take(file.fileno()):
            say(f"  Waiting for another set-up that is {activity}")
            while not _take(file.fileno()):
                time.sleep(0.25)
        yield


def _take(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:
        # Some network file systems have no locks. One set-up at a time still works there.
        return True
    return True
