"""Writing files so that a power cut leaves either the old state or the new one."""

import errno
import itertools
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from talkbooth.resources.drives import writing_to
from talkbooth.resources.renaming import delete, rename


def sync_file(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import contextlib
        import fcntl

        # There, fsync leaves the bytes in the drive's cache. Not every file system knows the stronger call.
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sync_folder(folder: Path) -> None:
    """Make a folder's entries durable. Windows has no such call; NTFS journals them."""
    if sys.platform == "win32":
        return
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Some network drives have no such call either, and the folder above a study may not be readable.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES):
            raise


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
    sync_folder(folder.parent)


def unused(path: Path) -> Path:
    """This name if it is free, or else NAME-2, NAME-3 and so on, with the same ending."""
    others = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], others) if not os.path.lexists(each))


def keep_copy(path: Path) -> Path:
    """Before a file is replaced that someone else may have written. Its ending keeps any reader from taking it."""
    copy = unused(path.with_name(f"{path.name}.original"))
    copy_file(path, copy)
    return copy


def copy_file(source: Path, target: Path) -> None:
    with source.open("rb") as file:
        write_file(target, iter(lambda: file.read(2**20), b""))


def write_file(path: Path, data: bytes | Iterable[bytes]) -> None:
    temporary = path.with_name(f".{path.name}.part")
    try:
        with writing_to(path), temporary.open("wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            sync_file(file.fileno())
        rename(temporary, path)
    finally:
        delete(temporary)
    sync_folder(path.parent)
