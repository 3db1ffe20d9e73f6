"""Hashing, copying and syncing large files, and making sure that they will fit."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store.sizes import size_in_words
from talkbooth.resources.drives import drive_of

BLOCK = 4 * 2**20


def blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(BLOCK):
            yield block


def sha256_of(path: Path, advance: Callable[[int], None]) -> str:
    digest = hashlib.sha256()
    for block in blocks(path):
        digest.update(block)
        advance(len(block))
    return digest.hexdigest()


def copy(source: Path, target: Path, advance: Callable[[int], None]) -> None:
    with target.open("wb") as file:
        for block in blocks(source):
            file.write(block)
            advance(len(block))


def sync(path: Path) -> None:
    # Windows syncs only a handle that is open for writing.
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def require_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise ModelError(
            f"It needs about {size_in_words(needed)} of disk space while it is added, and the drive at "
            f"{drive_of(folder)} has {size_in_words(free)} free. "
            "Make room, or set TALKBOOTH_HOME to a folder on a larger disk."
        )
