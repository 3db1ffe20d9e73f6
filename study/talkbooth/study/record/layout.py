"""Where things lie in a study folder."""

import contextlib
import re
import secrets
from collections.abc import Iterator, Set
from datetime import UTC, datetime
from pathlib import Path

import filelock

from talkbooth.study.base.errors import StudyError

SESSIONS = "sessions"
LOG = "log"
RUNS = "runs"
BENCHMARKS = "benchmarks"
JOURNAL = "journal.jsonl"
DATABASE = "study.duckdb"
REPORTS, EXPORTS = "reports", "exports"
OUTPUTS = ".outputs"
BACKUP_STATE = ".backup.json"
CONFLICT = "conflict-"
"""Begins the name of a folder within a session's, which holds another version of it that does not count."""
LOCK_WAIT_S = 60


def new_writer() -> str:
    """A name that sorts by time, is unique across machines, and says nothing about a person or a system."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"


def time_of(name: str) -> datetime:
    """When a writer began, or an output in its usual place was made. Raises `ValueError` for other names."""
    return datetime.strptime(name[:15], "%Y%m%d-%H%M%S").replace(tzinfo=UTC)


def session_journal(folder: Path, session: str) -> Path:
    return folder / SESSIONS / session / JOURNAL


def session_journals(folder: Path) -> list[Path]:
    return sorted((folder / SESSIONS).glob(f"*/{JOURNAL}"))


def run_journal(folder: Path, run: str) -> Path:
    return folder / RUNS / run / JOURNAL


def run_journals(folder: Path) -> list[Path]:
    return sorted((folder / RUNS).glob(f"*/{JOURNAL}"))


def run_about(session: str) -> str:
    """A name for a run that derives from one participant. Their withdrawal finds it by this name."""
    return f"{new_writer()}-about-{session}"


def runs_about(folder: Path, sessions: Set[str]) -> list[Path]:
    """The folders of the runs that derive from these sessions, even if renamed or copied."""
    if not sessions or not (folder / RUNS).is_dir():
        return []
    homes = {
        path: path.name + session_of(path / JOURNAL) for path in (folder / RUNS).iterdir() if path.is_dir()
    }
    return sorted(path for path, names in homes.items() if any(session in names for session in sessions))


def session_of(journal: Path) -> str:
    """The session that wrote a journal, even if someone has renamed or copied its folder."""
    is_renamed = not re.fullmatch(r"\d{8}-\d{6}-[0-9a-f]{8}", journal.parent.name)
    return (writer_of(journal) if is_renamed else None) or journal.parent.name


def writer_of(path: Path) -> str | None:
    """None unless the file begins as a journal does."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        if match := re.search(rb'"writer":"([\w-]+)"', file.read(200)):
            return match[1].decode()
    return None


def log_journals(folder: Path) -> list[Path]:
    return sorted(path for path in (folder / LOG).glob("*.jsonl") if not path.name.startswith("."))


@contextlib.contextmanager
def deciding(folder: Path, wait_s: float | None = None) -> Iterator[None]:
    """Hold this from reading the whole study until recording what follows, such as a slot or a number."""
    try:
        with filelock.FileLock(folder / ".study.lock", timeout=LOCK_WAIT_S if wait_s is None else wait_s):
            yield
    except filelock.Timeout:
        raise StudyError(
            f"Another Talkbooth is busy with {folder}. Try again when it has finished."
        ) from None


def session_sound(folder: Path, name: str | None) -> Path | None:
    """The recording that a session's journal names, if it is still among the sessions' files."""
    path = folder / (name or "")
    return path if path.is_file() and path.resolve().is_relative_to((folder / SESSIONS).resolve()) else None
