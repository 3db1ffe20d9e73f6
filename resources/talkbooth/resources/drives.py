"""Saying which drive is full."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path

from talkbooth.resources.errors import Cause


def drive_of(path: Path) -> Path:
    """Where the drive is mounted, or its letter. The path need not exist."""
    path = path.resolve()
    return next((each for each in (path, *path.parents) if os.path.ismount(each)), Path(path.anchor))


def cause_of(error: OSError) -> Cause | None:
    return Cause.DISK_FULL if error.errno in (errno.ENOSPC, errno.EDQUOT) else None


def reason_of(error: OSError, place: Path | None = None) -> str:
    """A clause without its full stop. `place` is what was being written, in case the error does not say."""
    if cause_of(error) and (written := error.filename or place):
        return f"the drive at {drive_of(Path(os.fsdecode(written)))} is full"
    return error.strerror or str(error)


@contextlib.contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """The system names no file when writing to an open one fails, so this names it."""
    try:
        yield
    except OSError as error:
        if error.errno is not None and error.filename is None:
            error.filename = str(path)
        raise
