"""study.duckdb: a copy of the journals for reading. It is opened briefly, and can always be made again."""

import contextlib
import functools
import hashlib
import logging
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import filelock

from talkbooth.resources.renaming import delete
from talkbooth.study.base.errors import StudyError
from talkbooth.study.record import connection, durable, layout
from talkbooth.study.record.ingest import HoldsWithdrawnError, catch_up
from talkbooth.study.record.own_objects import OwnObject, own_objects, rescue

logger = logging.getLogger(__name__)

LOCK_WAIT_S = 10
_CatchUp = Callable[[duckdb.DuckDBPyConnection, Path], None]
# DuckDB's own scratch folder, and ours.
_SCRATCH = (f"{layout.DATABASE}.tmp", f".{layout.DATABASE}.part", f".{layout.DATABASE}.scratch")
_DAMAGED = re.compile(rf"{re.escape(layout.DATABASE)}\.damaged-[\da-f-]+")


@contextlib.contextmanager
def reading(folder: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """A database that is level with the journals: the study's own, or else a copy in memory."""
    with _own(folder, catch_up) as db:
        if db:
            yield db
            return
    with connection.in_memory() as copy:
        catch_up(copy, folder)
        yield copy


def update(folder: Path, *, verify: bool = True, frugal: bool = False) -> bool:
    """Catch up now. False if someone holds the file open or it cannot be written."""
    with _own(folder, functools.partial(catch_up, verify=verify, frugal=frugal)) as db:
        return db is not None


@contextlib.contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keeps other Talkbooth threads and processes from the database file."""
    with filelock.FileLock(folder / f".{layout.DATABASE}.lock", timeout=LOCK_WAIT_S):
        yield


def erase(folder: Path) -> list[str]:
    """Leaves none of our rows in any file, as DELETE would. Hold `exclusive`, and `update` afterwards.

    Returns what the researcher had added, which is kept, each with the file that it is in.
    """
    kept: list[OwnObject] = []
    lines: list[str] = []
    with _working_path(folder) as path:
        damaged = [each for each in folder.iterdir() if _DAMAGED.fullmatch(each.name)]
        if path.exists():
            kept, lines = _renew(path)
        for each in damaged:
            with _scratch(path) as scratch:
                found = rescue(each, scratch)
                # An earlier release left a researcher's tables behind in the file that it set aside.
                if left := [x for x in (*found.saved, *found.stuck) if x not in kept]:
                    lines += _set_apart(found.file or each, path, left)
            _delete(each)
    for left_over in (
        *(folder / name for name in _SCRATCH),
        *folder.glob(f".{layout.DATABASE}.damaged-*.part"),
    ):
        _remove(left_over)
    durable.sync_folder(folder)
    return lines


@contextlib.contextmanager
def _own(folder: Path, level: _CatchUp) -> Iterator[duckdb.DuckDBPyConnection | None]:
    stack = contextlib.ExitStack()
    try:
        try:
            stack.enter_context(exclusive(folder))
            db = stack.enter_context(
                _open_or_rebuild(folder, stack.enter_context(_working_path(folder)), level)
            )
        except (OSError, duckdb.Error) as error:
            logger.debug("%s is out of reach: %s", layout.DATABASE, error)
            db = None
        yield db
    finally:
        # What cannot be saved now is taken in again next time.
        with contextlib.suppress(OSError, duckdb.Error):
            stack.close()


@contextlib.contextmanager
def _working_path(folder: Path) -> Iterator[Path]:
    """Where to work on the database: in place, or else on a private copy that then replaces it.

    DuckDB takes a `?` in a path for the start of a web address's query, and then cannot write its WAL.
    """
    # An absolute path cannot be taken for an address such as md:study.
    path = folder.resolve() / layout.DATABASE
    if not _needs_copy(folder):
        yield path
        return
    for left in _copies_left(folder):
        shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_copy_prefix(folder)) as scratch:
        copy = Path(scratch, layout.DATABASE)
        before = path.read_bytes() if path.exists() else None
        if before is not None:
            copy.write_bytes(before)
        yield copy
        for aside in Path(scratch).glob(f"{layout.DATABASE}.*-*"):
            shutil.copy(aside, folder)
        if not copy.exists():
            _delete(path)
        elif (after := copy.read_bytes()) != before:
            durable.write_file(path, after)
            delete(path.with_name(f"{path.name}.wal"))


def _needs_copy(folder: Path) -> bool:
    return os.name == "posix" and "?" in str(folder.resolve())


def _copy_prefix(folder: Path) -> str:
    return f"talkbooth-{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]}-"


def _copies_left(folder: Path) -> list[Path]:
    """Those that a killed process left."""
    return list(Path(tempfile.gettempdir()).glob(f"{_copy_prefix(folder)}*")) if _needs_copy(folder) else []


def _open_or_rebuild(folder: Path, path: Path, level: _CatchUp) -> duckdb.DuckDBPyConnection:
    try:
        return _open(folder, path, level)
    except HoldsWithdrawnError:
        _renew(path)
    except connection.FAULTS as error:
        connection.raise_unless_damage(error, path)
        _repair(path)
    return _open(folder, path, level)


def _renew(path: Path) -> tuple[list[OwnObject], list[str]]:
    """Puts a file with only the researcher's own objects in its place. Returns those, and words for them."""
    # This also folds the WAL into the file. With nothing to keep, no room is needed.
    with contextlib.suppress(*connection.FAULTS):
        with connection.connect(path) as db:
            is_all_ours = not own_objects(db)
        if is_all_ours:
            _delete(path)
            return [], []
    with _scratch(path) as scratch:
        found = rescue(path, scratch)
        lines = [f"Your {each} in {layout.DATABASE}" for each in found.saved]
        if found.stuck or found.damaged:
            lines += _set_apart(path, path, [*found.stuck, *found.damaged])
        _replace(path, found.file)
    return list(found.saved), lines


def _repair(path: Path) -> None:
    with _scratch(path) as scratch:
        found = rescue(path, scratch)
        aside = _copy(path, path.with_name(f"{layout.DATABASE}.damaged-{layout.new_writer()}"))
        _replace(path, found.file)
    logger.warning(
        "%s was damaged. It is set aside as %s and rebuilt from the journals.", layout.DATABASE, aside.name
    )
    if left := (*found.damaged, *found.stuck):
        logger.warning("These of yours could not be copied from it: %s.", ", ".join(map(str, left)))


def _set_apart(source: Path, beside: Path, objects: list[OwnObject]) -> list[str]:
    """Under a name that Talkbooth never deletes."""
    name = _copy(source, beside.with_name(f"{layout.DATABASE}.yours-{layout.new_writer()}")).name
    lines = [f"Your {each} in {name}" for each in objects]
    logger.warning("%s. Copy what you need from that file, and delete it.", "; ".join(lines))
    return lines


def _copy(source: Path, target: Path) -> Path:
    for suffix in (".wal", ""):
        if Path(f"{source}{suffix}").exists():
            durable.copy_file(Path(f"{source}{suffix}"), Path(f"{target}{suffix}"))
    return target


def _replace(path: Path, new: Path | None) -> None:
    if new is None:
        _delete(path)
        return
    # The old WAL must never meet the new file.
    delete(Path(f"{path}.wal"))
    durable.copy_file(new, path)


def _delete(path: Path) -> None:
    for suffix in (".wal", ""):
        delete(Path(f"{path}{suffix}"))


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        delete(path)


@contextlib.contextmanager
def _scratch(beside: Path) -> Iterator[Path]:
    """Within the study's folder, where an erasure finds what a crash has left."""
    scratch = beside.with_name(_SCRATCH[-1])
    _remove(scratch)
    scratch.mkdir()
    try:
        yield scratch
    finally:
        _remove(scratch)


def _open(folder: Path, path: Path, level: _CatchUp) -> duckdb.DuckDBPyConnection:
    db = connection.connect(path)
    try:
        level(db, folder)
    except BaseException:
        with contextlib.suppress(duckdb.Error):
            db.close()
        raise
    return db


class DatabaseCopy:
    """Keeps the database up to date from a thread of its own, so a session never waits for it."""

    RETRY_S = 5.0

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._wanted = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="database copy", daemon=True)
        self._thread.start()

    def poke(self) -> None:
        self._wanted.set()

    def close(self) -> None:
        """Catches up once more."""
        self._closing = True
        self._wanted.set()
        self._thread.join()

    def _run(self) -> None:
        level, last = True, False
        while not last:
            self._wanted.wait(None if level else self.RETRY_S)
            self._wanted.clear()
            last = self._closing
            try:
                level = update(self._folder, verify=last)
            except StudyError as error:
                logger.warning("%s", error)
                return
