"""Renaming and deleting, with patience for a virus scanner or a sync client that has the file open."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

PATIENCE_S = 5.0
# Windows' codes for access denied, a sharing violation and a lock violation. Other systems rename an open file.
_IN_USE = (5, 32, 33)


def rename(source: Path, target: Path) -> Path:
    """A file at `target` is replaced, on every platform."""
    return _once_free(lambda: source.replace(target))


def delete(path: Path) -> None:
    """Nothing happens if it is not there."""
    _once_free(lambda: path.unlink(missing_ok=True))


def _once_free(action: Callable[[], T]) -> T:
    deadline = time.perf_counter() + PATIENCE_S
    while True:
        try:
            return action()
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE or time.perf_counter() > deadline:
                raise
        time.sleep(0.05)
