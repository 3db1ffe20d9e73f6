"""Erasing a participant: the one exception to appending."""

import re
import shutil
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from talkbooth.study import participants, station
from talkbooth.study.design.study_file import FILE_NAME
from talkbooth.study.errors import StudyError
from talkbooth.study.record import database, durable, events, layout, ledger
from talkbooth.study.record.journal import read_events, sole_writer
from talkbooth.study.record.progress import Progress, all_sessions
from talkbooth.study.themes import codebook

# Whatever is made from the study's data belongs in these, since they are emptied at each withdrawal.
DERIVED = ("reports", "exports")
MOST_LISTED = 30


@dataclass(frozen=True)
class Receipt:
    time: str
    sessions: tuple[str, ...]
    erased: tuple[str, ...]
    beyond_reach: tuple[str, ...]

    def as_text(self) -> str:
        lines = [self.time]
        for heading, own in (("Erased", self._in_short()), ("Beyond Talkbooth's reach", self.beyond_reach)):
            lines += ["", f"{heading}:", *(f"- {line}" for line in own)]
        return "\n".join(
            [
                *lines,
                "",
                "The study's log keeps the time, the session's number, and the id only as a salted hash.",
            ]
        )

    def _in_short(self) -> list[str]:
        """A report or an export has dozens of files, and gets one line."""
        inside = rf"^((?:{'|'.join(DERIVED)})/[^/]+/).+"
        counts = Counter(re.sub(inside, r"\1", line) for line in self.erased)
        return [line + f" (files: {count})" * line.endswith("/") for line, count in counts.items()]


def sessions_to_erase(folder: Path, name: str) -> list[Progress]:
    """`name` is a participant's id or withdrawal code. There are none for a code that a station may yet send."""
    if person := participants.find_one(folder, name):
        return [person]
    if ledger.has_withdrawn(folder, name):
        raise StudyError(f"{name} has withdrawn already, and nothing of theirs is left in {folder}.")
    unknown = f"{folder} has no participant or withdrawal code {name!r}. `talkbooth sessions` lists them."
    if ledger.entries(folder, events.Packed):
        if participants.is_code(name):
            return []
        # A mistyped id could be given to someone else later, whose votes would then be erased.
        unknown += (
            "\nIf their station has not sent their session yet, withdraw them by their code, as in ACDE-FHJK."
        )
    raise StudyError("\n".join([unknown, *_nameless(folder)]))


def caution(sessions: list[Progress]) -> str:
    """What to read before going ahead with those that `sessions_to_erase` found."""
    if not sessions:
        return "No session here has this code, but a station may have. This cannot be undone."
    started = sessions[0].started
    # A kit that was installed twice gives one id to two people, of whom only one may have arrived.
    whose = f"Check that their withdrawal code is {started.withdrawal_code}. " * bool(started.station)
    return f"{whose}This cannot be undone."


def outside_copies(folder: Path, sessions: Set[str]) -> list[str]:
    return [
        f"The {entry.output} that was written to {entry.outside}. Delete it, and tell anyone who was given it."
        for entry in ledger.entries(folder, events.Unblinded)
        if entry.outside and not sessions.isdisjoint(entry.sessions)
    ]


def derived_files(folder: Path) -> list[str]:
    """What any withdrawal deletes besides the participant's own data."""
    paths = (path for each in _derived_folders(folder) for path in _files_in(each))
    return [_shown(folder, path) for path in paths if not path.is_symlink()]


def withdraw(folder: Path, name: str, author: str | None = None) -> Receipt:
    with layout.deciding(folder):
        sessions = sessions_to_erase(folder, name)
        if not sessions:
            return _await(folder, name, author)
        ids = tuple(each.session for each in sessions)
        for home in _homes(folder, set(ids)):
            with sole_writer(home / layout.JOURNAL):
                pass
        # A study that a newer release has written to may hold their data where this one would not look.
        database.update(folder)
        homes = _homes(folder, set(ids))
        recordings = sum(len(list(home.glob("*.wav"))) for home in homes)
        journals = [home / layout.JOURNAL for home in homes if (home / layout.JOURNAL).exists()]
        votes = len({event.id for path in journals for event in read_events(path, {events.Voted})})
        runs = [home / layout.JOURNAL for home in layout.runs_about(folder, set(ids))]
        judging = {x.id: x.fact for path in runs if path.exists() for x in read_events(path)}.values()
        verdicts = sum(isinstance(fact, events.Judged) for fact in judging)
        urls = {fact.url for fact in judging if isinstance(fact, events.JudgeStarted) and fact.url}
        judged = [f"Questions and responses that were sent to the judge at {url}." for url in sorted(urls)]
        derived, links = derived_files(folder), _links(folder)
        for each in sessions:
            ledger.log(folder, ledger.tombstone(each.session, each.started, author))
        _erase(folder)
    return Receipt(
        time=_now(),
        sessions=ids,
        erased=(
            f"Votes: {votes}, with their questions, responses and reasons, and all answers and notes.",
            f"Sound files: {recordings}.",
            *[f"Judges' verdicts on their questions: {verdicts}."] * bool(verdicts),
            f"{layout.DATABASE}, which was then made again without them.",
            *derived,
        ),
        beyond_reach=(*_beyond_reach(folder, sessions), *judged, *links, *_nameless(folder)),
    )


def _await(folder: Path, code: str, author: str | None) -> Receipt:
    ledger.log(folder, ledger.waiting_tombstone(code, author))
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


def carry_out(folder: Path) -> int:
    """Erase the sessions whose codes are on tombstones that came from elsewhere. Returns how many there were."""
    tombstones = ledger.entries(folder, events.Withdrawn)
    named = {
        layout.session_of(home / layout.JOURNAL) for home in _homes(folder, ledger.withdrawn_sessions(folder))
    }
    finish_erasures(folder)
    codes = [each.started.withdrawal_code for each in all_sessions(folder)]
    awaited = [code for code in codes if ledger.is_named(tombstones, code)]
    for code in awaited:
        withdraw(folder, code)
    return len(named) + len(awaited)


def finish_erasures(folder: Path) -> None:
    """Complete a withdrawal that a crash cut short, or repeat one that a restored backup undid."""
    withdrawn = ledger.withdrawn_sessions(folder)
    if _homes(folder, withdrawn) or layout.runs_about(folder, withdrawn):
        with layout.deciding(folder):
            _erase(folder)


def _homes(folder: Path, sessions: set[str]) -> list[Path]:
    """The folders of these sessions, and any copies of them that were made beside them."""
    if not sessions or not (folder / layout.SESSIONS).is_dir():
        return []
    homes = (path for path in (folder / layout.SESSIONS).iterdir() if path.is_dir())
    return [
        path
        for path in homes
        if any(session in path.name for session in sessions)
        or layout.session_of(path / layout.JOURNAL) in sessions
    ]


def _erase(folder: Path) -> None:
    """The sessions' folders go last, so that while anything is left they show that the job is not done."""
    withdrawn = ledger.withdrawn_sessions(folder)
    try:
        with database.exclusive(folder):
            for path in layout.log_journals(folder):
                if ledger.is_about(path.read_bytes(), withdrawn):
                    path.unlink()
            # DELETE would leave the rows in the file.
            for path in [*database.database_files(folder), *_derived_folders(folder)]:
                _remove(path)
            durable.sync_folder(folder / layout.LOG)
            durable.sync_folder(folder)
            for home in [*layout.runs_about(folder, withdrawn), *_homes(folder, withdrawn)]:
                # The journal goes last, since only it says whose a renamed folder is.
                for path in sorted(home.iterdir(), key=lambda path: path.name == layout.JOURNAL):
                    _remove(path)
                _remove(home)
                durable.sync_folder(home.parent)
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


def _shown(folder: Path, path: Path) -> str:
    return path.relative_to(folder).as_posix()


def _derived_folders(folder: Path) -> list[Path]:
    """What a link leads to may hold other things, and is not ours to delete."""
    return [folder / name for name in DERIVED if not (folder / name).is_symlink()]


def _links(folder: Path) -> list[str]:
    paths = [folder / name for name in DERIVED]
    paths += [path for each in _derived_folders(folder) for path in each.rglob("*")]
    return [
        f"{path.resolve()}, to which {_shown(folder, path)} was a link. Check it yourself."
        for path in paths
        if path.is_symlink()
    ]


def _nameless(folder: Path) -> list[str]:
    known = {each.session for each in all_sessions(folder)}
    return [
        f"{_shown(folder, path)} has lost its first line, which says whose it is. If it is theirs, "
        f"delete its folder and every {layout.DATABASE} file."
        for path in layout.session_journals(folder)
        if layout.session_of(path) not in known and read_events(path)
    ]


def _beyond_reach(folder: Path, sessions: list[Progress]) -> list[str]:
    settings = [each.started.setup.settings for each in sessions]
    lines = [
        "Backups and copies of the study folder, and anything taken from its database before now.",
        "A program that has the database open keeps the old file until it closes it.",
        "Deleted files can stay on a disk until overwritten, unless the disk is encrypted.",
    ]
    if station.station_of(folder):
        lines.append(
            "The investigator's copy, until they merge the next return. Backups, until the next one."
        )
    else:
        lines += [_at_station(f"the station {x.started.station}") for x in sessions if x.started.station]
    lines += outside_copies(folder, {each.session for each in sessions})
    for each in sessions:
        if each.consent.get("send_to_server", not each.started.setup.settings["consent"]):
            urls = {system["url"] for system in each.started.setup.settings["systems"] if "url" in system}
            lines += [f"Questions that were sent to {url}." for url in sorted(urls)]
    inputs = {system.get("folder") for each in settings for system in each["systems"]}
    inputs |= {name for each in sessions for name in each.started.setup.files}
    own = (layout.LOG, layout.RUNS, layout.DATABASE, FILE_NAME, station.FILE_NAME, station.KIT_NAME)
    ours = [folder / name for name in (*own, codebook.FILE_NAME, *inputs) if name]
    homes = {path.parent for path in layout.session_journals(folder)}
    foreign = [
        _shown(folder, path)
        for path in _files_in(folder)
        if path.suffix != ".lock"
        and path.parent not in homes
        and not (path.parent.name.startswith(layout.CONFLICT) and path.parent.parent in homes)
        and not any(path.is_relative_to(each) for each in ours)
    ]
    lines += [f"{name}, which Talkbooth did not write. Check it yourself." for name in foreign[:MOST_LISTED]]
    if rest := foreign[MOST_LISTED:]:
        places = ", ".join(sorted({name.partition("/")[0] for name in rest}))
        lines.append(f"{len(rest)} more files that Talkbooth did not write: {places}.")
    return lines
