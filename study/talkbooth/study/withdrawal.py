"""Erasing a participant: the one exception to appending."""

import secrets
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from talkbooth.study import participants
from talkbooth.study.design.study_file import FILE_NAME
from talkbooth.study.errors import StudyError
from talkbooth.study.record import database, durable, events, layout, ledger
from talkbooth.study.record.journal import read_events, sole_writer
from talkbooth.study.record.progress import Progress

# Whatever is made from the study's data belongs in these, since they are emptied at each withdrawal.
DERIVED = ("reports", "exports")
DATA_SUFFIXES = {
    ".csv",
    ".tsv",
    ".xlsx",
    ".parquet",
    ".json",
    ".jsonl",
    ".html",
    ".pdf",
    ".zip",
    ".duckdb",
    ".rds",
}


@dataclass(frozen=True)
class Receipt:
    time: str
    sessions: tuple[str, ...]
    erased: tuple[str, ...]
    beyond_reach: tuple[str, ...]


def sessions_to_erase(folder: Path, name: str) -> list[Progress]:
    """`name` is a participant's id or withdrawal code."""
    sessions = participants.find(folder, name)
    if sessions:
        return sessions
    if ledger.has_withdrawn(folder, name):
        raise StudyError(f"{name} has withdrawn already, and nothing of theirs is left in {folder}.")
    raise StudyError(
        f"{folder} has no participant or withdrawal code {name!r}. `talkbooth sessions` lists them."
    )


def withdraw(folder: Path, name: str, author: str | None = None) -> Receipt:
    with layout.deciding(folder):
        sessions = sessions_to_erase(folder, name)
        ids = tuple(each.session for each in sessions)
        for session in ids:
            with sole_writer(layout.session_journal(folder, session)):
                pass
        homes = _homes(folder, set(ids))
        recordings = sum(len(list(home.glob("*.wav"))) for home in homes)
        votes = sum(len(read_events(layout.session_journal(folder, each), {events.Voted})) for each in ids)
        derived = [path for name in DERIVED for path in _files_in(folder / name)]
        salt = secrets.token_hex(16)
        names = {
            text for each in sessions for text in (each.started.participant, each.started.withdrawal_code)
        }
        hashes = tuple(sorted(ledger.salted(text, salt) for text in names))
        ledger.log(
            folder, events.Withdrawn(sessions=ids, salt=salt, hashes=hashes, author=ledger.author(author))
        )
        _erase(folder)
    return Receipt(
        time=datetime.now(UTC).isoformat(timespec="seconds"),
        sessions=ids,
        erased=(
            f"Votes: {votes}, with their questions, responses and reasons, and all answers and notes.",
            f"Sound files: {recordings}.",
            f"{layout.DATABASE}, which was then made again without them.",
            *(path.relative_to(folder).as_posix() for path in derived),
        ),
        beyond_reach=tuple(_beyond_reach(folder, sessions)),
    )


def finish_erasures(folder: Path) -> None:
    """Complete a withdrawal that a crash cut short, or repeat one that a restored backup undid."""
    if _homes(folder, ledger.withdrawn_sessions(folder)):
        with layout.deciding(folder):
            _erase(folder)


def _homes(folder: Path, sessions: set[str]) -> list[Path]:
    """The folders of these sessions, and any copies of them that were made beside them."""
    if not sessions or not (folder / layout.SESSIONS).is_dir():
        return []
    homes = (path for path in (folder / layout.SESSIONS).iterdir() if path.is_dir())
    return [path for path in homes if any(session in path.name for session in sessions)]


def _erase(folder: Path) -> None:
    """The sessions' folders go last, so that while anything is left they show that the job is not done."""
    withdrawn = ledger.withdrawn_sessions(folder)
    try:
        with database.exclusive(folder):
            for path in layout.log_journals(folder):
                facts = [event.fact for event in read_events(path, {events.Excluded})]
                if any(isinstance(fact, events.Excluded) and fact.session in withdrawn for fact in facts):
                    path.unlink()
            # DELETE would leave the rows in the file.
            for path in [*database.database_files(folder), *(folder / name for name in DERIVED)]:
                _remove(path)
            durable.sync_folder(folder / layout.LOG)
            durable.sync_folder(folder)
            for home in _homes(folder, withdrawn):
                _remove(home)
            durable.sync_folder(folder / layout.SESSIONS)
    except OSError as error:
        raise StudyError(
            f"A withdrawal is logged but not finished: {error.filename or folder} cannot be deleted. "
            "Close any program that has it open. Any Talkbooth command on this study then finishes the job."
        ) from error
    database.update(folder)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _beyond_reach(folder: Path, sessions: list[Progress]) -> list[str]:
    settings = [each.started.setup.settings for each in sessions]
    lines = [
        "Backups and copies of the study folder, and anything taken from its database before now.",
        "A program that has the database open keeps the old file until it closes it.",
        "Deleted files can stay on a disk until overwritten, unless the disk is encrypted.",
    ]
    for each in sessions:
        if each.consent.get("send_to_server", not each.started.setup.settings["consent"]):
            urls = {system["url"] for system in each.started.setup.settings["systems"] if "url" in system}
            lines += [f"Questions that were sent to {url}." for url in sorted(urls)]
    inputs = {
        part.get(key) for s in settings for part in s["blocks"] + s["systems"] for key in ("items", "folder")
    }
    ours = [
        folder / name for name in (layout.SESSIONS, layout.LOG, layout.DATABASE, FILE_NAME, *inputs) if name
    ]
    for path in _files_in(folder):
        if path.suffix.lower() in DATA_SUFFIXES and not any(path.is_relative_to(own) for own in ours):
            lines.append(
                f"{path.relative_to(folder).as_posix()}, which Talkbooth did not write. Check it yourself."
            )
    return lines
