"""Erasing a participant: the one exception to appending."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from talkbooth.resources.errors import Cause
from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle import erasure, participants, station
from talkbooth.study.lifecycle.erasure import Erasure
from talkbooth.study.record import database, events, layout, study_log
from talkbooth.study.record.journal import read_events, sole_writer
from talkbooth.study.record.session_progress import SessionProgress, all_sessions

logger = logging.getLogger(__name__)

TO_CHECK = "Kept, as it is not Talkbooth's to delete. Check each for their data yourself"


@dataclass(frozen=True)
class Receipt:
    """`beyond_reach` ends with all that is `to_check`."""

    time: str
    sessions: tuple[str, ...]
    erased: tuple[str, ...]
    beyond_reach: tuple[str, ...]
    to_check: tuple[str, ...] = ()
    kept_files: tuple[str, ...] = ()

    def as_text(self) -> str:
        elsewhere = self.beyond_reach[: len(self.beyond_reach) - len(self.to_check)]
        parts = {
            "Erased": in_short(self.erased),
            TO_CHECK: self.to_check,
            "Beyond Talkbooth's reach": elsewhere,
        }
        log = "The study's log keeps the time, the session's number, and the id only as a salted hash."
        return "\n\n".join([self.time, *(listing(*part) for part in parts.items() if part[1]), log])


def listing(heading: str, lines: Iterable[str]) -> str:
    return "\n".join([f"{heading}:", *(f"- {line}" for line in lines)])


def in_short(erased: Iterable[str]) -> tuple[str, ...]:
    """A report or an export has dozens of files, and gets one line."""
    places = defaultdict(list)
    for name in erased:
        places[name.rpartition("/")[0].removesuffix("/figures").removesuffix("/tables") or name].append(name)
    return tuple(f"{len(own)} files in {place}/" if own[1:] else own[0] for place, own in places.items())


def sessions_to_erase(folder: Path, name: str) -> list[SessionProgress]:
    """`name` is a participant's id or withdrawal code. There are none for a code that a station may yet send."""
    found = participants.find(folder, name)
    if len(certain := [each for each in found if participants.is_singled_out(each, name)]) == 1:
        return certain
    if doubt := _doubt(folder, name, found):
        raise StudyError(
            "\n".join(
                [
                    f"{doubt} Nothing was erased. Ask for their withdrawal code, and give that. "
                    "If you are sure that it is someone here, give the name that begins their line:",
                    *map(participants.describe, found),
                ]
            )
        )
    if found:
        return found
    if study_log.has_withdrawn(folder, name):
        kept = list(erasure.in_words(folder, erasure.kept_files(folder)))
        gone = f"{name} has withdrawn already, and Talkbooth keeps nothing of theirs in {folder}."
        raise StudyError(f"{gone}\n{listing(TO_CHECK, kept)}" if kept else gone)
    lines = [f"{folder} has no participant or withdrawal code {name!r}."]
    if study_log.entries(folder, events.Packed):
        if participants.is_code(name):
            return []
        # A mistyped id could be given to someone else later, whose votes would then be erased.
        lines.append(
            "If their station has not sent their session yet, withdraw them by their code, as in ACDE-FHJK."
        )
    raise StudyError(
        "\n".join([*lines, *_nameless(folder)]), Cause.NO_SUCH_PARTICIPANT, "`talkbooth sessions` lists them."
    )


def _doubt(folder: Path, name: str, found: list[SessionProgress]) -> str | None:
    """An id without a tag means one person only on the computer that gave it out."""
    if len(found) > 1:
        return f"{len(found)} people have the id {name}."
    if found and study_log.has_withdrawn(folder, name):
        return f"{name} is also the id of someone who has withdrawn."
    if found and found[0].started.station and not station.station_of(folder):
        return f"{name} could also be the id of someone whose session has not arrived yet."
    return None


def caution(sessions: list[SessionProgress]) -> str:
    """What to read before going ahead with those that `sessions_to_erase` found."""
    if not sessions:
        return "No session here has this code, but a station may have. This cannot be undone."
    return f"Their withdrawal code is {sessions[0].started.withdrawal_code}. This cannot be undone."


def outside_copies(folder: Path, sessions: Set[str]) -> list[str]:
    return [
        f"The {entry.output} that was written to {entry.outside}. Delete it, and tell anyone who was given it."
        for entry in study_log.entries(folder, events.Unblinded)
        if entry.outside
        and not sessions.isdisjoint(entry.sessions)
        and not Path(entry.outside).is_relative_to(folder.resolve())
    ]


def withdraw(folder: Path, name: str, author: str | None = None) -> Receipt:
    with layout.deciding(folder):
        sessions = sessions_to_erase(folder, name)
        if not sessions:
            return _await(folder, name, author)
        ids = tuple(each.session for each in sessions)
        for session in ids:
            _require_closed(folder, session)
        # A study that a newer release has written to may hold their data where this one would not look.
        database.update(folder)
        homes = erasure.homes_of(folder, set(ids))
        recordings = sum(len(list(home.glob("*.wav"))) for home in homes)
        journals = [home / layout.JOURNAL for home in homes if (home / layout.JOURNAL).exists()]
        cast = (
            (layout.session_of(path), x.fact) for path in journals for x in read_events(path, {events.Voted})
        )
        votes = len({(session, x.trial, x.attempt) for session, x in cast if isinstance(x, events.Voted)})
        runs = [home / layout.JOURNAL for home in layout.runs_about(folder, set(ids))]
        judging = {x.id: x.fact for path in runs if path.exists() for x in read_events(path)}.values()
        verdicts = sum(isinstance(fact, events.Judged) for fact in judging)
        urls = {fact.url for fact in judging if isinstance(fact, events.JudgeStarted) and fact.url}
        judged = [f"Questions and responses that were sent to the judge at {url}." for url in sorted(urls)]
        for each in sessions:
            study_log.log(folder, study_log.tombstone(each.session, each.started, author))
        done = erasure.erase(folder)
    return Receipt(
        time=_now(),
        sessions=ids,
        erased=(
            f"Votes: {votes}, with their questions, responses and reasons, and all answers and notes.",
            f"Sound files: {recordings}.",
            *([f"Judges' verdicts on their questions: {verdicts}."] if verdicts else []),
            f"Their rows in Talkbooth's tables: {layout.DATABASE} was made again without them.",
            *done.outputs,
        ),
        beyond_reach=(
            *_beyond_reach(folder, sessions),
            *judged,
            *_nameless(folder),
            *(f"{line}. Check it yourself." for line in done.to_check),
        ),
        to_check=done.to_check,
        kept_files=done.kept_files,
    )


def _await(folder: Path, code: str, author: str | None) -> Receipt:
    study_log.log(folder, study_log.waiting_tombstone(code, author))
    database.update(folder)
    waiting = (
        "Nothing yet, as no session with this code is here. If a return holds one, it is never taken in."
    )
    return Receipt(
        _now(), (), (waiting,), (_at_station("their station"), "Check the code: it cannot be checked here.")
    )


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _at_station(name: str) -> str:
    return (
        f"The computer and the backups of {name}, until it installs its next kit or withdraws them itself. "
        "Return files that hold their data: delete those once they are merged."
    )


def carry_out(folder: Path) -> Erasure:
    """Erase the sessions that are on tombstones from elsewhere, by their names or their codes, never their ids."""
    with layout.deciding(folder):
        tombstones = study_log.entries(folder, events.Withdrawn)
        for each in all_sessions(folder):
            if study_log.is_named(tombstones, each.started.withdrawal_code):
                _require_closed(folder, each.session)
                study_log.log(folder, study_log.tombstone(each.session, each.started, None))
        return erasure.erase(folder) if erasure.is_unfinished(folder) else Erasure()


def finish_erasures(folder: Path) -> None:
    """Complete a withdrawal that a crash cut short, or repeat one that a restored backup undid."""
    if erasure.is_unfinished(folder):
        with layout.deciding(folder):
            done = erasure.erase(folder)
        logger.warning("%s", "\n".join(["An earlier withdrawal was finished now.", *notes_on(done)]))


def notes_on(done: Erasure) -> Iterator[str]:
    """For an erasure that nobody asked for here, and that has no receipt."""
    for heading, lines in (("Erased with them", in_short(done.outputs)), (TO_CHECK, done.to_check)):
        if lines:
            yield from listing(heading, lines).split("\n")


def _require_closed(folder: Path, session: str) -> None:
    for home in erasure.homes_of(folder, {session}):
        with sole_writer(home / layout.JOURNAL):
            pass


def _nameless(folder: Path) -> list[str]:
    known = {each.session for each in all_sessions(folder)}
    return [
        f"{path.relative_to(folder).as_posix()} has lost its first line, which says whose it is. If it is theirs, "
        f"delete its folder and {layout.DATABASE}, after copying out any tables of your own."
        for path in layout.session_journals(folder)
        if layout.session_of(path) not in known and read_events(path)
    ]


def _beyond_reach(folder: Path, sessions: list[SessionProgress]) -> list[str]:
    lines = [
        "Backups and copies of the study folder, and anything taken from its database before now.",
        "A program that has the database open keeps the old file: close it before saving anything there.",
        "Deleted files can stay on a disk until overwritten, unless the disk is encrypted.",
    ]
    if (folder / layout.BACKUP_STATE).exists():
        lines.append("Talkbooth's own backup, until you back up again on each of its drives.")
    if station.station_of(folder):
        lines.append(
            "The investigator's copy, until they merge the next return. Backups, until the next one."
        )
    else:
        lines += [_at_station(f"the station {x.started.station}") for x in sessions if x.started.station]
    lines += outside_copies(folder, {each.session for each in sessions})
    for each in sessions:
        if each.consent.get("send_to_server", not each.started.setup.settings["consent"]):
            systems = each.started.setup.systems.values()
            places = {x.get("destination", x.get("settings", {}).get("url")) for x in systems} - {None}
            lines += [f"Questions that were sent to {place}." for place in sorted(places)]
    return lines
