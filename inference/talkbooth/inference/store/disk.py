"""Hashing, copying and syncing large files, and making sure that they will fit."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store.sizes import size_in_words
from talkbooth.resources.drives import drive_of

BLOCK = 2**20


def blocks(
    path: Path, advance: Callable[[int], None] | None = None, limit: int = sys.maxsize
) -> Iterator[bytes]:
    with path.open("rb") as file:
        while limit and (block := file.read(min(BLOCK, limit))):
            limit -= len(block)
            if advance:
                advance(len(block))
            yield block


def checksum(path: Path, advance: Callable[[int], None] | None = None, limit: int = sys.maxsize) -> str:
    digest = hashlib.sha256()
    for block in blocks(path, advance, limit):
        digest.update(block)
    return digest.hexdigest()


def copy(source: Path, target: Path, advance: Callable[[int], None]) -> None:
    with target.open("wb") as file:
        file.writelines(blocks(source, advance))


def sync(path: Path) -> None:
    # Windows syncs only a handle that is open for writing.
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def free_space(place: Path) -> int:
    """The place need not exist yet."""
    return shutil.disk_usage(next(x for x in (place, *place.absolute().parents) if x.exists())).free


def require_space(folder: Path, needed: int) -> None:
    if (free := free_space(folder)) < needed:
        raise ModelError(
            f"It needs about {size_in_words(needed)} of disk space while it is added, and the drive at "
            f"{drive_of(folder)} has {size_in_words(free)} free. "
            "Make room, or set TALKBOOTH_HOME to a folder on a larger disk."
        )
