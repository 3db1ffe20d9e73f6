"""Sound that is embedded in Parquet. It is unpacked into files, which last as long as this process."""

import atexit
import dataclasses
import errno
import functools
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.sound_files import SoundFileError, decode, wav_bytes
from talkbooth.inference.store import home_folder
from talkbooth.resources.errors import Cause
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import Table
from talkbooth.study.base.tables.parquet import embedded_files

_UNPACKED = "unpacked-sound"


def sound_column(table: Table, usual: Sequence[str], other_side: Sequence[str]) -> str | None:
    """The embedded column with a usual name, or else the only one that holds sound.

    One with a word of `other_side` in its name holds replies in a set of questions, or the reverse.
    """
    if named := [column for column in usual if column in table.embedded]:
        return named[0]
    sounds = [column for column in table.embedded if _holds_sound(table, column)]
    fitting = [column for column in sounds if set(other_side).isdisjoint(column.split("_"))]
    if sounds and len(fitting) != 1:
        names = ", ".join(repr(table.header(column)) for column in sounds)
        raise StudyError(f"{table.path} has sound in {names}. Name the column that is to be played `audio`.")
    return fitting[0] if fitting else None


def as_audio(table: Table, column: str | None, replaced: Sequence[str]) -> Table:
    """With `column` as `audio`, in place of the `replaced` ones, and with no other embedded column."""
    gone = {*table.embedded, *(replaced if column else ())} - {column}
    kept = [x for x, name in enumerate(table.columns) if name not in gone]
    return dataclasses.replace(
        table,
        columns=tuple("audio" if table.columns[x] == column else table.columns[x] for x in kept),
        headers=tuple(table.headers[x] for x in kept),
        cells=[table.cells[x] for x in kept],
        embedded=("audio",) if column else (),
    )


def unpacked(table: Table) -> Table:
    """With each embedded sound's file in `audio`. A row that embeds none keeps the file that it names, if any."""
    sounds = {
        file: _unpack(file.resolve(), table.header("audio"), (about.st_size, about.st_mtime_ns))
        for file in dict.fromkeys(table.files or [table.path])
        for about in [file.stat()]
    }
    cells = []
    for row, (number, name) in enumerate(zip(table.numbers, table.column("audio"), strict=True)):
        sound = sounds[table.files[row] if table.files else table.path].get(number)
        cells.append(str(sound) if sound else "" if name == str(number) else name)
    return table.with_column("audio", cells)


def _holds_sound(table: Table, column: str) -> bool:
    try:
        decode(
            next(
                (
                    data
                    for each in embedded_files(table.path, table.header(column))
                    for data in files_in(each)
                ),
                b"",
            )
        )
    except SoundFileError:
        return False
    return True


def files_in(value: Any) -> list[bytes]:
    """The files in a cell. Hugging Face stores a file's `bytes`, or else an `array` of samples."""
    match value:
        case bytes():
            return [value]
        case list():
            return [data for each in value for data in files_in(each)]
        case {"bytes": bytes(data)}:
            return [data]
        case {"array": [float(), *_] as samples, "sampling_rate": int(rate)} if rate > 0:
            return [wav_bytes(Sound(np.array(samples, np.float32), rate))]
    return []


@functools.cache
def _unpack(file: Path, header: str, version: tuple[int, int]) -> dict[int, Path]:
    """By row. `version` tells a file that has changed from the one that was unpacked before."""
    sounds = {}
    try:
        folder = Path(tempfile.mkdtemp(dir=_own_folder()))
        for number, files in enumerate(map(files_in, embedded_files(file, header)), 1):
            if len(files) > 1:
                raise StudyError(
                    f"{file}, row {number}: {header!r} holds several sounds. Give each its own row."
                )
            for data in files:
                sounds[number] = folder / f"row-{number}"
                sounds[number].write_bytes(data)
    except OSError as error:
        for sound in sounds.values():
            sound.unlink(missing_ok=True)
        raise StudyError(
            f"The sound in {file} cannot be unpacked into {home_folder()} ({error.strerror}). It needs about "
            f"{version[0] / 1e6:,.0f} MB there.",
            Cause.DISK_FULL if error.errno == errno.ENOSPC else None,
            "Make room, or set TALKBOOTH_HOME to a folder on a larger disk.",
        ) from error
    return sounds


@functools.cache
def _own_folder() -> Path:
    """Making it also clears what a process that was killed has left."""
    parent = home_folder() / _UNPACKED
    parent.mkdir(parents=True, exist_ok=True)
    for folder in parent.iterdir():
        if (left := re.fullmatch(r"process-(\d+)-\w+", folder.name)) and not psutil.pid_exists(int(left[1])):
            shutil.rmtree(folder, ignore_errors=True)
    folder = Path(tempfile.mkdtemp(prefix=f"process-{os.getpid()}-", dir=parent))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
