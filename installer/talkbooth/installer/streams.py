"""Large files, a block at a time: parts that fit on FAT32, and room for them."""

import hashlib
import io
import itertools
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from talkbooth.inference.store import size_in_words
from talkbooth.inference.store.disk import BLOCK, free_space
from talkbooth.resources.drives import drive_of, writing_to
from talkbooth.study.base.errors import StudyError
from talkbooth.study.record import durable

# FAT32 holds no file of 4 GiB or more.
LARGEST_PART = 2**32 - BLOCK


def verified(data: Iterable[bytes], sha256: str, problem: str) -> Iterator[bytes]:
    """Passes the blocks on, and raises after the last unless they have this checksum."""
    digest = hashlib.sha256()
    for block in data:
        digest.update(block)
        yield block
    if digest.hexdigest() != sha256:
        raise StudyError(problem)


def part_of(path: Path, number: int) -> Path:
    return path if number == 1 else path.with_name(f"{path.name}.part{number}")


def parts_of(path: Path) -> list[Path]:
    return [path, *itertools.takewhile(Path.exists, (part_of(path, n) for n in itertools.count(2)))]


def require_room(place: Path, needed: int, what: str) -> None:
    if (free := free_space(place)) < needed:
        raise StudyError(
            f"{what} needs {size_in_words(needed)}, and the drive at {drive_of(place)}, which holds {place}, "
            f"has {size_in_words(free)} free. Make room, or choose another drive."
        )


class PartWriter:
    """Writes one stream as files of at most `LARGEST_PART`: NAME, NAME.part2 and so on.

    Each is synced and dropped from the system's cache, so that reading it back tests the drive.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: io.BufferedWriter | None = None
        self._digests: dict[Path, Any] = {}
        self._room = 0
        self._failure: OSError | None = None
        self._next_part()

    def __enter__(self) -> "PartWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self._finish_part()
        # age's library drops an error of its last write.
        if self._failure:
            raise self._failure

    @property
    def parts(self) -> dict[Path, str]:
        """Each file with its checksum."""
        return {path: digest.hexdigest() for path, digest in self._digests.items()}

    def write(self, data: bytes) -> int:
        try:
            with writing_to(self._path):
                self._write(memoryview(data))
        except OSError as error:
            self._failure = error
            raise
        return len(data)

    def flush(self) -> None:
        """Each part is flushed when it ends."""

    def _write(self, rest: memoryview) -> None:
        while rest:
            if not self._room:
                self._next_part()
            assert self._file
            piece, rest = rest[: self._room], rest[self._room :]
            self._file.write(piece)
            self._digest.update(piece)
            self._room -= len(piece)

    def _next_part(self) -> None:
        self._finish_part()
        path = part_of(self._path, len(self._digests) + 1)
        self._file, self._room = path.open("wb"), LARGEST_PART
        self._digest = self._digests[path] = hashlib.sha256()

    def _finish_part(self) -> None:
        file, self._file = self._file, None
        if file:
            with writing_to(self._path), file:
                file.flush()
                durable.sync_file(file.fileno())
                if sys.platform == "linux":
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class BlockReader:
    """Offers blocks to a library that wants a file."""

    def __init__(self, source: Iterable[bytes]) -> None:
        self._source = iter(source)
        self._rest = memoryview(b"")

    def read(self, size: int) -> bytes:
        while not self._rest:
            if (block := next(self._source, None)) is None:
                return b""
            self._rest = memoryview(block)
        piece, self._rest = self._rest[:size], self._rest[size:]
        return bytes(piece)
