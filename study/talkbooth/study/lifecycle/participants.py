"""Who may start, which slot they get, and who is left out afterwards."""

import contextlib
import itertools
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from talkbooth.resources.errors import Cause
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.consent import require_consent
from talkbooth.study.design.schedule import SLOTS_PER_STATION, derive_seed, schedule
from talkbooth.study.design.study import Study
from talkbooth.study.lifecycle import protocol
from talkbooth.study.lifecycle.station import station_of
from talkbooth.study.record import database, events, layout, study_log
from talkbooth.study.record.journal import Journal
from talkbooth.study.record.session_progress import SessionProgress, all_sessions
from talkbooth.study.record.session_record import SessionRecord

# No two of these look or sound alike.
CODE_ALPHABET = "ACDEFHJKLMNPRTUVWXY3479"
_ID = re.compile(rf"[\w-]{{1,32}}({re.escape(study_log.TAG_MARK)}[{CODE_ALPHABET}]{{4}})?", re.IGNORECASE)


def find(folder: Path, name: str) -> list[SessionProgress]:
    """The sessions with this withdrawal code or this id, which may lack its tag."""
    return [
        each
        for each in all_sessions(folder)
        if is_called(each, name) or _same(study_log.untagged(each.started.participant), name)
    ]


def is_called(person: SessionProgress, name: str) -> bool:
    return _same(person.started.participant, name) or is_singled_out(person, name)


def is_singled_out(person: SessionProgress, name: str) -> bool:
    """Whether this is a name of theirs that nobody else can have, on any computer."""
    started = person.started
    tagged = [started.participant] if study_log.TAG_MARK in started.participant else []
    return any(_same(own, name) for own in (started.withdrawal_code, _with_session(person), *tagged))


def find_one(folder: Path, name: str) -> SessionProgress | None:
    found = find(folder, name)
    found = [each for each in found if is_called(each, name)] or found
    if len(found) > 1:
        heading = f"{len(found)} people have the id {name}. Name one of them:"
        raise StudyError("\n".join([heading, *map(describe, found)]))
    return found[0] if found else None


def describe(person: SessionProgress) -> str:
    """Enough to tell them from a namesake. It begins with a name that singles them out."""
    started = person.started
    name = started.participant if study_log.TAG_MARK in started.participant else _with_session(person)
    return (
        f"{name}, who began at {started.station or 'home'} on "
        f"{layout.time_of(person.session):%Y-%m-%d at %H:%M} UTC, and has the code {started.withdrawal_code}"
    )


def _same(one: str, other: str) -> bool:
    return len({study_log.canonical(name.replace(study_log.TAG_MARK, "")) for name in (one, other)}) == 1


def _with_session(progress: SessionProgress) -> str:
    """As the views show an id that several people have."""
    return f"{progress.started.participant}~{progress.session[-8:]}"


def _four_letters() -> str:
    return "".join(secrets.choice(CODE_ALPHABET) for _ in range(4))


def _tagged(participant: str) -> str:
    """A station cannot know of its twin, its clone or its replacement, so chance keeps their ids apart."""
    return (
        participant
        if study_log.TAG_MARK in participant
        else participant + study_log.TAG_MARK + _four_letters()
    )


def is_code(name: str) -> bool:
    """In its two halves, or else an id of eight such letters would pass for one."""
    return bool(re.fullmatch(f"[{CODE_ALPHABET}]{{4}}[- ][{CODE_ALPHABET}]{{4}}", name.strip().upper()))


def next_id(folder: Path, *, simulated: bool = False) -> str:
    station, tombstones = station_of(folder), study_log.entries(folder, events.Withdrawn)
    kind = "SIM" if simulated else ""
    prefix = f"{station.prefix}-{kind}" if station else kind or "P"
    taken = {
        study_log.canonical(study_log.untagged(each.started.participant)) for each in all_sessions(folder)
    }
    ids = (f"{prefix}{number:03}" for number in itertools.count(1))
    free = next(
        i for i in ids if study_log.canonical(i) not in taken and not study_log.is_named(tombstones, i)
    )
    return _tagged(free) if station else free


def _place(folder: Path) -> str | None:
    return station.name if (station := station_of(folder)) else None


@dataclass(frozen=True)
class Overview:
    completed: int
    unfinished: tuple[SessionProgress, ...]
    next_id: str
    frozen: bool


def overview(folder: Path) -> Overview:
    people = [each for each in all_sessions(folder) if each.started.kind != "rehearsal"]
    completed = sum(each.outcome == "completed" and each.started.kind == "real" for each in people)
    here = _place(folder)
    unfinished = tuple(each for each in people if not each.outcome and each.started.station == here)
    return Overview(completed, unfinished, next_id(folder), bool(study_log.entries(folder, events.Amended)))


def admit(
    study: Study,
    setup: events.Setup,
    participant: str,
    kind: events.SessionKind,
    witness: str | None = None,
    *,
    demo: bool = False,
) -> SessionRecord:
    """Open a participant's session: their unfinished one if there is one, or else a new one."""
    participant, texts = participant.strip(), study.texts
    stem = study_log.untagged(participant)
    if not _ID.fullmatch(participant) or not study_log.canonical(stem):
        raise StudyError(texts("id_invalid"))
    # Whoever opens the demo records themselves, unless it has a sheet to show to someone else.
    needs_consent = kind != "rehearsal" and not (demo and study.settings.consent is None)
    with layout.deciding(study.folder):
        here = _place(study.folder)
        found = find(study.folder, participant)
        exact = [each for each in found if is_called(each, participant)]
        # A mistyped tag, or none where it is needed, must neither start a second session nor resume another's.
        if not exact and (len(found) > 1 or (not found and find(study.folder, stem))):
            raise StudyError(texts("id_taken", participant=stem))
        for earlier in sorted(exact or found, key=lambda each: bool(each.outcome)):
            # Another station's session may be going on there, and a journal has one writer.
            elsewhere = earlier.started.station != here
            if earlier.outcome or elsewhere or (earlier.started.kind == "rehearsal") != (kind == "rehearsal"):
                raise StudyError(texts("id_taken", participant=earlier.started.participant))
            # Resumed under the wrong kind, a real person's votes would never count, or a pilot's would.
            if earlier.started.kind != kind:
                raise StudyError(texts("id_other_kind", participant=earlier.started.participant))
            if changed := protocol.changes(earlier.started.setup, setup):
                raise StudyError(texts("id_outdated", participant=participant, changes=", ".join(changed)))
            # One that was begun goes on, unless it is still at a sheet that is only a placeholder.
            if needs_consent and study.settings.consent and not earlier.consent:
                require_consent(study.settings)
            return SessionRecord(study.folder, earlier.session, events.SessionResumed(setup=setup))
        if study_log.has_withdrawn(study.folder, stem):
            raise StudyError(texts("id_withdrawn", participant=participant))
        if needs_consent:
            require_consent(study.settings)
        so_far = (each.started.sequence or 0 for each in all_sessions(study.folder)) if here else ()
        code = f"{_four_letters()}-{_four_letters()}"
        oral = study.settings.consent and study.settings.consent.oral
        started = events.SessionStarted(
            participant=_tagged(participant) if here else participant,
            kind=kind,
            amendment=protocol.freeze(study, setup) if kind == "real" else None,
            withdrawal_code=code,
            witness=witness.strip() if oral and witness and witness.strip() else None,
            setup=setup,
            station=here,
            sequence=max(so_far, default=0) + 1 if here else None,
        )
        return SessionRecord(study.folder, layout.new_writer(), started)


def admit_to_demo(study: Study, setup: events.Setup) -> SessionRecord:
    """Resume or start a session with no questions asked. An edit to the demo's file is amended for its user."""
    frozen = protocol.in_force(study)
    state = overview(study.folder)
    if frozen and protocol.changes(frozen.setup, setup):
        for each in state.unfinished:
            end_as_dropout(study.folder, each)
        protocol.amend(study, setup, "The demo's study file was edited.")
    elif state.unfinished:
        last = state.unfinished[-1].started
        return admit(study, setup, last.participant, last.kind, demo=True)
    return admit(study, setup, state.next_id, "real", demo=True)


def enrol(study: Study, record: SessionRecord) -> None:
    """Give the lowest free slot and its schedule, or end the session if a quota is full.

    A dropout, an exclusion and a withdrawal each free a slot and a place in the quotas.
    """
    own = record.progress
    with layout.deciding(study.folder):
        station = station_of(study.folder)
        excluded = study_log.excluded_sessions(study.folder).union(station.excluded if station else ())
        holders = [
            each
            for each in all_sessions(study.folder)
            if each.started.kind == own.started.kind
            and each.slot is not None
            and each.outcome in (None, "completed")
            and each.session not in excluded
        ]
        if own.started.kind == "real" and _quota_is_full(study, own, holders):
            record.write(events.SessionFinished(outcome="quota_full"))
            return
        taken = {each.slot for each in holders}
        first = station.number * SLOTS_PER_STATION if station else 0
        slot = next(slot for slot in itertools.count(first) if slot not in taken)
        settings = study.settings
        if own.started.kind != "real":
            # These are looked at with their systems named, which must not tell who answers in a real trial.
            settings = settings.model_copy(update={"seed": derive_seed(settings.seed, own.started.kind)})
        record.write(events.Scheduled(slot=slot, schedule=schedule(settings, study.item_ids(), slot)))


def _quota_is_full(study: Study, own: SessionProgress, holders: Sequence[SessionProgress]) -> bool:
    for question in study.settings.screening:
        answer = own.answers.get(question.id) or ""
        alike = sum(each.answers.get(question.id) == answer for each in holders)
        if answer in question.quota and alike >= question.quota[answer]:
            return True
    return False


def end_as_dropout(folder: Path, progress: SessionProgress) -> None:
    """For a session that nobody has open. Its votes so far still count."""
    with contextlib.closing(
        Journal(layout.session_journal(folder, progress.session), progress.session)
    ) as journal:
        if not any(isinstance(event.fact, events.SessionFinished) for event in journal.events):
            journal.append(events.SessionFinished(outcome="dropped_out"))
    database.update(folder)


def exclude(
    folder: Path, name: str, trial: int | None, reason: str, author: str | None, *, undo: bool
) -> None:
    """Leave a participant, or one of their trials, out of the results. Nothing is deleted."""
    if not reason.strip():
        raise StudyError("An exclusion needs a reason.")
    person = find_one(folder, name)
    if person is None:
        raise StudyError(
            f"{folder} has no participant {name!r}.",
            Cause.NO_SUCH_PARTICIPANT,
            "`talkbooth sessions` lists them.",
        )
    if trial is not None and not 1 <= trial <= len(person.schedule):
        raise StudyError(f"{name} has no trial {trial}.")
    latest = sorted(study_log.entries(folder, events.Excluded), key=lambda entry: entry.number)
    standing = {entry.session: entry.excluded for entry in latest if entry.trial == trial}
    # Otherwise the investigator would be told that a vote counts which another exclusion still holds out.
    if undo and not standing.get(person.session):
        what = (
            f"Trial {trial} of {name} is not excluded by itself"
            if trial
            else f"{name} is not excluded as a whole"
        )
        raise StudyError(f"{what}. Undo an exclusion with the same --trial that it was made with.")
    entry = events.Excluded(
        session=person.session, trial=trial, excluded=not undo, author=study_log.author(author), reason=reason
    )
    study_log.log(folder, entry)
    database.update(folder)
