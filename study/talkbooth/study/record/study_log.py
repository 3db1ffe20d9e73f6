"""The study's log: what was decided about it outside any session."""

import getpass
import hashlib
import secrets
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from talkbooth.study.record import layout
from talkbooth.study.record.events import Excluded, Fact, SessionStarted, Withdrawn
from talkbooth.study.record.journal import Journal, lock_file, read_events

F = TypeVar("F", bound=Fact)
TAG_MARK = "."
"""Stands before the random letters that end an id from a station."""


def log(folder: Path, fact: Fact) -> None:
    """Each entry is a journal of its own, so writers never meet and erasing one rewrites no other."""
    if isinstance(fact, Excluded):
        earlier = [entry.number for entry in entries(folder, Excluded) if entry.session == fact.session]
        fact = fact.model_copy(update={"number": max(earlier, default=0) + 1})
    writer = layout.new_writer()
    journal = Journal(folder / layout.LOG / f"{writer}.jsonl", writer)
    try:
        journal.append(fact)
    finally:
        journal.close()
        lock_file(journal.path).unlink(missing_ok=True)


def entries(folder: Path, kind: type[F]) -> list[F]:
    return facts_in(layout.log_journals(folder), kind)


def facts_in(journals: Iterable[Path], kind: type[F]) -> list[F]:
    """In the order in which they were made."""
    events = [event for path in journals for event in read_events(path, {kind})]
    return [
        event.fact for event in sorted(events, key=lambda event: event.time) if isinstance(event.fact, kind)
    ]


def withdrawn_sessions(folder: Path) -> set[str]:
    return {session for each in entries(folder, Withdrawn) for session in each.sessions}


def excluded_sessions(folder: Path) -> set[str]:
    in_order = sorted(entries(folder, Excluded), key=lambda entry: entry.number)
    latest = {entry.session: entry.excluded for entry in in_order if entry.trial is None}
    return {session for session, excluded in latest.items() if excluded}


def has_withdrawn(folder: Path, name: str) -> bool:
    """`name` is a participant's id or withdrawal code."""
    return is_named(entries(folder, Withdrawn), name)


def is_named(tombstones: Iterable[Withdrawn], name: str) -> bool:
    return any(salted(name, each.salt) in each.hashes for each in tombstones)


def tombstone(session: str, started: SessionStarted, by: str | None) -> Withdrawn:
    salt = secrets.token_hex(16)
    names = (started.participant, untagged(started.participant), started.withdrawal_code)
    hashes = tuple(sorted({salted(name, salt) for name in names}))
    return Withdrawn(
        sessions=(session,), salt=salt, hashes=hashes, author=author(by), station=started.station
    )


def waiting_tombstone(code: str, by: str | None) -> Withdrawn:
    salt = secrets.token_hex(16)
    return Withdrawn(sessions=(), salt=salt, hashes=(salted(code, salt),), author=author(by))


def is_about(entry: bytes, sessions: Iterable[str]) -> bool:
    """Whether a log entry goes with these sessions. By its bytes, so that a damaged one does too."""
    return any(f'"session":"{session}"'.encode() in entry for session in sessions)


def untagged(participant: str) -> str:
    return participant.partition(TAG_MARK)[0]


def canonical(name: str) -> str:
    """One spelling of an id or a code, so that P-001 cannot take part again as p001."""
    return "".join(c for c in unicodedata.normalize("NFKC", name).casefold() if c not in "-_ ")


def salted(name: str, salt: str) -> str:
    return hashlib.sha256(f"{salt}:{canonical(name)}".encode()).hexdigest()


def author(given: str | None = None) -> str:
    try:
        return given or getpass.getuser()
    except (OSError, KeyError):
        return "unknown"
