"""What a merge brought, station by station. It names participants, and no system or vote."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from talkbooth.installer import known_stations
from talkbooth.installer.returns import versions
from talkbooth.installer.returns.archive import ReturnHeader
from talkbooth.installer.returns.collecting import own_sounds
from talkbooth.installer.returns.importing import IncomingReturns
from talkbooth.study.lifecycle.erasure import Erasure
from talkbooth.study.lifecycle.withdrawal import notes_on, outside_copies
from talkbooth.study.record import events, layout, study_log
from talkbooth.study.record.journal import read_events, split_lines
from talkbooth.study.record.session_progress import SessionProgress, all_sessions

MOST_NAMED = 12


@dataclass(frozen=True)
class StationFindings:
    """Each list holds participants' ids, or a session's name where its id is not known.

    `new`, `extended` and `known` divide the sessions that came. The others say more of some of them.
    """

    station: str
    returns: int
    new: tuple[str, ...]
    extended: tuple[str, ...]
    known: tuple[str, ...]
    incomplete: tuple[str, ...]
    missing: tuple[str, ...]
    conflicts: tuple[str, ...]
    other_amendment: tuple[str, ...]
    withdrawn: int
    warnings: tuple[str, ...]

    def lines(self) -> Iterator[str]:
        if self.returns:
            yield f"Sessions: {len(self.new)} new, {len(self.extended)} extended, {len(self.known)} known."
        else:
            yield "No return this time."
        for words, names in (
            ("Incomplete, and extended by any later return", self.incomplete),
            ("Missing, as the station had them and no longer sends them", self.missing),
            (
                "In conflict, as they went on in two places; the version with more answers counts",
                self.conflicts,
            ),
            ("From another amendment than the one in force", self.other_amendment),
        ):
            if names:
                more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
                yield f"{words}: {', '.join(names[:MOST_NAMED])}{more}."
        if self.withdrawn:
            yield f"Withdrawn, and not kept: {self.withdrawn}."
        yield from self.warnings


def findings(
    folder: Path, headers: Sequence[ReturnHeader], arrivals: Mapping[str, IncomingReturns], erasure: Erasure
) -> list[StationFindings]:
    """For every station of the study, even one that sent nothing this time."""
    known = {each.session: each for each in all_sessions(folder)}
    amendments = {each.number: each.setup.fingerprint for each in study_log.entries(folder, events.Amended)}
    states = {each.name: each for each in known_stations.states(folder)}
    merged, withdrawn = study_log.entries(folder, events.Merged), study_log.withdrawn_sessions(folder)
    tombstones = study_log.entries(folder, events.Withdrawn)

    def names(sessions: set[str]) -> tuple[str, ...]:
        order = sorted(sessions, key=lambda x: (known[x].started.sequence or 0 if x in known else 0, x))
        return tuple(known[x].started.participant if x in known else x for x in order)

    found = []
    for station in dict.fromkeys([*states, *arrivals]):
        incoming = arrivals.get(station, IncomingReturns())
        own = [each for each in merged if each.station == station]
        people = [known[session] for session in sorted(incoming.seen) if session in known]
        real = [each for each in people if each.started.amendment is not None]
        found.append(
            StationFindings(
                station=station,
                returns=len({each.id for each in headers if each.station == station}),
                new=names(incoming.new),
                extended=names(incoming.changed),
                known=names(incoming.seen - incoming.new - incoming.changed),
                incomplete=names({each.session for each in people if not each.outcome}),
                missing=names(_missing(folder, own) - withdrawn),
                conflicts=names(
                    {x for x in incoming.seen if versions.conflict_folders(folder / layout.SESSIONS / x)}
                ),
                other_amendment=names(
                    {x.session for x in real if x.started.amendment != max(amendments, default=0)}
                ),
                withdrawn=len(incoming.withdrawn),
                warnings=(
                    *_about_station(states.get(station), own, incoming),
                    *_about_erasure(folder, incoming.erased, erasure),
                    *_about_reused_ids([x for x in people if x.session in incoming.new], tombstones),
                    *_about_protocol(real, amendments),
                    *(text for session in sorted(incoming.seen) for text in _damage(folder, session)),
                ),
            )
        )
    return found


def _recency(entry: events.Merged) -> tuple[int, int]:
    """A station whose disk is full cannot count its returns, but it never forgets a session."""
    return entry.sequence, len({*entry.sessions, *entry.withdrawn})


def _missing(folder: Path, returns: Sequence[events.Merged]) -> set[str]:
    """Those that an install once had and its latest return lacks, or that it lists and never sent."""
    latest = {each.install: each for each in sorted(returns, key=_recency)}
    return {
        session
        for each in returns
        for session in each.sessions
        if session not in latest[each.install].sessions
        or not layout.session_journal(folder, session).exists()
    }


def _about_station(
    state: known_stations.StationState | None, returns: Sequence[events.Merged], incoming: IncomingReturns
) -> Iterator[str]:
    if state is None:
        yield "This study's log has no kit for this station. Was it packed from a copy of the study?"
    elif state.awaits:
        yield f"It has not been sent {' or '.join(state.awaits)}. Pack an update for it."
    elif state.is_behind:
        yield f"Its latest return was written before it installed kit {state.kits}. Make sure that it does."
    if not returns and not incoming.seen:
        yield "Missing: no return has come from this station yet."
    if (installs := len({each.install for each in returns})) > 1:
        yield (
            f"Its kit was installed {installs} times. All their sessions are kept. Some may share a schedule."
        )


def _about_erasure(folder: Path, sessions: set[str], erasure: Erasure) -> Iterator[str]:
    if sessions:
        yield "Someone who withdrew there had been merged, and is now erased here too."
        yield from notes_on(erasure)
    yield from (f"Beyond reach: {text}" for text in outside_copies(folder, sessions))


def _about_reused_ids(
    sessions: Sequence[SessionProgress], tombstones: Sequence[events.Withdrawn]
) -> Iterator[str]:
    """A withdrawal by id may have been meant for someone whose session had not arrived yet."""
    for started in (each.started for each in sessions):
        if study_log.is_named(tombstones, started.participant):
            yield (
                f"{started.participant} is also the id of someone who has withdrawn. This is another person, "
                f"with the code {started.withdrawal_code}. If it was they who asked, withdraw them by that code."
            )


def _about_protocol(sessions: Sequence[SessionProgress], amendments: Mapping[int, str]) -> Iterator[str]:
    strange = [
        each.started.participant
        for each in sessions
        if amendments.get(each.started.amendment or 0) != each.started.setup.fingerprint
    ]
    if strange:
        yield (
            f"These ran under a protocol that this study's log does not have: {', '.join(strange)}. "
            "They are kept, with their own settings. Exclude them if they should not count."
        )


def _damage(folder: Path, session: str) -> Iterator[str]:
    journal = layout.session_journal(folder, session)
    yield from split_lines(journal.read_bytes(), journal).damage
    sounds = own_sounds(f"{layout.SESSIONS}/{session}", (event.fact for event in read_events(journal)))
    if lost := [name for name in sounds if not journal.with_name(name).exists()]:
        yield f"Missing sound files in {journal.parent}: {len(lost)}, such as {lost[0]}."
