"""Hashing, copying and syncing large files, and making sure that they will fit."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store.sizes import size_in_words
from talkbooth.resources.drives import drive_of

BLOCK = 4 * 2**20
# The most disk space that a conversion takes, as a multiple of the checkpoint's size.
CONVERSION_SPACE = {"chat": 1.6, "whisper": 0.6}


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


def read_json(path: Path) -> dict[str, Any]:
    """The JSON object in a model's file."""
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise ModelError(f"{path.name} is not valid JSON: {error}.") from error
    if not isinstance(document, dict):
        raise ModelError(f"{path.name} does not hold a JSON object.")
    return document


def require_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise ModelError(
            f"It needs about {size_in_words(needed)} of disk space while it is added, and the drive at "
            f"{drive_of(folder)} has {size_in_words(free)} free. "
            "Make room, or set TALKBOOTH_HOME to a folder on a larger disk."
        )
