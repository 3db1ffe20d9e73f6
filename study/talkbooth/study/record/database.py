"""study.duckdb: a copy of the journals for reading. It is opened briefly, and can always be made again."""

import contextlib
import logging
import re
import threading
from collections.abc import Iterator
from pathlib import Path

import duckdb
import filelock

from talkbooth.study.errors import StudyError
from talkbooth.study.record import layout
from talkbooth.study.record.ingest import catch_up

logger = logging.getLogger(__name__)

LOCK_WAIT_S = 10
_OFFLINE: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    # So that older clients, such as a lab's R, can open the file.
    "storage_compatibility_version": "v1.2.0",
}
# The file is sound, and cannot be used just now.
_OUT_OF_REACH = re.compile(
    "lock on file|used by another process|already open|different configuration|No space|quota"
    "|not enough space|Permission denied|Access is denied|Read-only file|Too many open",
    re.IGNORECASE,
)


@contextlib.contextmanager
def reading(folder: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """A database that is level with the journals: the study's own, or else a copy in memory."""
    with _own(folder) as db:
        if db:
            yield db
            return
    with duckdb.connect(config=_OFFLINE | {"temp_directory": ""}) as copy:
        catch_up(copy, folder)
        yield copy


def update(folder: Path) -> bool:
    """Catch up now. False if someone holds the file open or it cannot be written."""
    with _own(folder) as db:
        return db is not None


@contextlib.contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keeps other Talkbooth threads and processes from the database file."""
    with filelock.FileLock(folder / f".{layout.DATABASE}.lock", timeout=LOCK_WAIT_S):
        yield


def database_files(folder: Path) -> list[Path]:
    """The database, with its WAL, its scratch folder and any that were set aside."""
    return sorted(folder.glob(f"{layout.DATABASE}*"))


@contextlib.contextmanager
def _own(folder: Path) -> Iterator[duckdb.DuckDBPyConnection | None]:
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(exclusive(folder))
            db = stack.enter_context(_open_or_rebuild(folder))
        except (OSError, duckdb.Error):
            db = None
        yield db


def _open_or_rebuild(folder: Path) -> duckdb.DuckDBPyConnection:
    try:
        return _open(folder)
    except (duckdb.Error, UnicodeDecodeError) as error:
        if _OUT_OF_REACH.search(str(error)):
            raise
        aside = f"{layout.DATABASE}.damaged-{layout.new_writer()}"
        for suffix in (".wal", ""):
            with contextlib.suppress(FileNotFoundError):
                (folder / f"{layout.DATABASE}{suffix}").replace(folder / f"{aside}{suffix}")
        logger.warning(
            "%s was damaged. It is set aside as %s and rebuilt from the journals.", layout.DATABASE, aside
        )
    return _open(folder)


def _open(folder: Path) -> duckdb.DuckDBPyConnection:
    # An absolute path cannot be taken for an address such as md:study.
    db = duckdb.connect(str((folder / layout.DATABASE).absolute()), config=_OFFLINE)
    try:
        catch_up(db, folder)
        # Reading every column checks every block, so damage shows here and not in someone's query.
        db.execute("SELECT max(hash(COLUMNS(*))) FROM internal.events").fetchall()
    except BaseException:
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
                level = update(self._folder)
            except StudyError as error:
                logger.warning("%s", error)
