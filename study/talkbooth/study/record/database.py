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

from talkbooth.study.errors import StudyError
from talkbooth.study.record import durable, layout
from talkbooth.study.record.ingest import HoldsWithdrawnError, catch_up
from talkbooth.study.record.journal import too_new

logger = logging.getLogger(__name__)

LOCK_WAIT_S = 10
_CatchUp = Callable[[duckdb.DuckDBPyConnection, Path], None]
_OFFLINE: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    # So that older clients, such as a lab's R, can open the file. views.sql keeps to this version too.
    "storage_compatibility_version": "v1.2.0",
    # The engines need the cores more.
    "threads": 1,
}
# The file is sound, and cannot be used just now. These are DuckDB's own words: the system's are translated.
_OUT_OF_REACH = re.compile(
    "Could not (set lock|write|f?sync|truncate|remove|rename|move)|Cannot open file|Failed to create|already open"
    "|different configuration|Unique file handle|Out of Memory|failed to allocate|INTERRUPT",
    re.IGNORECASE,
)


@contextlib.contextmanager
def reading(folder: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """A database that is level with the journals: the study's own, or else a copy in memory."""
    with _own(folder, catch_up) as db:
        if db:
            yield db
            return
    with duckdb.connect(config=_OFFLINE | {"temp_directory": ""}) as copy:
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


def database_files(folder: Path) -> list[Path]:
    """The database, with its WAL, its scratch files and any that were set aside."""
    own = [*folder.glob(f"{layout.DATABASE}*"), *folder.glob(f".{layout.DATABASE}.part")]
    return sorted([*own, *_benches(folder)])


@contextlib.contextmanager
def _own(folder: Path, level: _CatchUp) -> Iterator[duckdb.DuckDBPyConnection | None]:
    stack = contextlib.ExitStack()
    try:
        try:
            stack.enter_context(exclusive(folder))
            db = stack.enter_context(_open_or_rebuild(folder, stack.enter_context(_bench(folder)), level))
        except (OSError, duckdb.Error) as error:
            logger.debug("%s is out of reach: %s", layout.DATABASE, error)
            db = None
        yield db
    finally:
        # What cannot be saved now is taken in again next time.
        with contextlib.suppress(OSError, duckdb.Error):
            stack.close()


@contextlib.contextmanager
def _bench(folder: Path) -> Iterator[Path]:
    """Where to work on the database: in place, or else on a private copy that then replaces it.

    DuckDB takes a `?` in a path for the start of a web address's query, and then cannot write its WAL.
    """
    # An absolute path cannot be taken for an address such as md:study.
    path = folder.resolve() / layout.DATABASE
    if not _needs_bench(folder):
        yield path
        return
    for left in _benches(folder):
        shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_bench_prefix(folder)) as bench:
        copy = Path(bench, layout.DATABASE)
        before = path.read_bytes() if path.exists() else None
        if before is not None:
            copy.write_bytes(before)
        yield copy
        for aside in Path(bench).glob("*.damaged-*"):
            shutil.copy(aside, folder)
        if (after := copy.read_bytes()) != before:
            durable.write_file(path, after)
            path.with_name(f"{path.name}.wal").unlink(missing_ok=True)


def _needs_bench(folder: Path) -> bool:
    return os.name == "posix" and "?" in str(folder.resolve())


def _bench_prefix(folder: Path) -> str:
    return f"talkbooth-{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]}-"


def _benches(folder: Path) -> list[Path]:
    """Those that a killed process left."""
    return list(Path(tempfile.gettempdir()).glob(f"{_bench_prefix(folder)}*")) if _needs_bench(folder) else []


def _open_or_rebuild(folder: Path, path: Path, level: _CatchUp) -> duckdb.DuckDBPyConnection:
    try:
        return _open(folder, path, level)
    except HoldsWithdrawnError:
        # DELETE would leave the rows in the file.
        for suffix in (".wal", ""):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
    except (duckdb.Error, UnicodeDecodeError) as error:
        message = str(error).replace(str(path), "")
        if "newer version of DuckDB" in message:
            raise too_new(folder / layout.DATABASE) from error
        if _OUT_OF_REACH.search(message):
            raise
        aside = f"{layout.DATABASE}.damaged-{layout.new_writer()}"
        for suffix in (".wal", ""):
            with contextlib.suppress(FileNotFoundError):
                Path(f"{path}{suffix}").replace(path.with_name(f"{aside}{suffix}"))
        logger.warning(
            "%s was damaged. It is set aside as %s and rebuilt from the journals.", layout.DATABASE, aside
        )
    return _open(folder, path, level)


def _open(folder: Path, path: Path, level: _CatchUp) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(str(path), config=_OFFLINE)
    try:
        level(db, folder)
    except BaseException:
        with contextlib.suppress(duckdb.Error):
            db.close()
        raise
    return db


class Mirror:
    """Keeps the database up to date from a thread of its own, so a session never waits for it."""

    RETRY_S = 5.0

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._wanted = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="database mirror", daemon=True)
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
