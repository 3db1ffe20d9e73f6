"""The whole study with real models and simulated participants."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.resources.progress import Progress, StepCounter, no_progress
from talkbooth.study.design.study import Study
from talkbooth.study.lifecycle import participants, protocol
from talkbooth.study.record import events, layout
from talkbooth.study.record.journal import read_events
from talkbooth.study.session.rehearsal.clips import Clip
from talkbooth.study.session.rehearsal.participant import EXCHANGES, SimulatedParticipant


@dataclass
class Attempt:
    participant: str
    trial: int
    turn: int
    clip: str
    status: str = "void"
    transcript: str | None = None
    responses: tuple[events.Response, ...] = ()
    shown: events.Presented | None = None
    errors: tuple[str, ...] = ()
    # Of a hands-free conversation.
    started: events.ConversationStarted | None = None
    ended: events.ConversationEnded | None = None
    turns: list[events.TurnSpoken] = field(default_factory=list)


def rehearse(
    study: Study,
    runtime: SystemRuntime,
    clips: Sequence[Clip],
    people: int,
    *,
    paced: bool = False,
    exchanges: int = EXCHANGES,
    progress: Progress = no_progress,
) -> list[Attempt]:
    """Every attempt, read back from the journals. It ends early if no clip holds speech."""
    setup = protocol.setup_of(study, runtime.descriptions)
    simulated = SimulatedParticipant(study, runtime, clips, paced=paced, exchanges=exchanges)
    sessions: list[tuple[str, str]] = []
    on_trial = StepCounter(progress, "Simulated trials", study.trials * people)
    while len(sessions) < people and not simulated.mute:
        record = participants.admit(
            study, setup, participants.next_id(study.folder, simulated=True), "rehearsal"
        )
        sessions.append((record.progress.started.participant, record.progress.session))
        simulated.take_part(record, on_trial)
    takes = iter(simulated.takes)
    journals = ((person, layout.session_journal(study.folder, session)) for person, session in sessions)
    return [attempt for person, journal in journals for attempt in _attempts(journal, person, takes)]


def void_trials(attempts: Sequence[Attempt]) -> list[str]:
    return list(dict.fromkeys(f"A trial was void. {error}" for each in attempts for error in each.errors))


def _attempts(journal: Path, participant: str, takes: Iterator[str]) -> list[Attempt]:
    attempts: list[Attempt] = []
    for event in read_events(journal):
        match fact := event.fact:
            case events.Asked():
                clip = fact.item or ("hands-free" if fact.seconds is None else next(takes))
                attempts.append(Attempt(participant, fact.trial, fact.turn, clip))
            case events.ConversationStarted():
                attempts[-1].started = fact
            case events.TurnSpoken():
                bisect.insort(attempts[-1].turns, fact, key=lambda turn: turn.start_s)
            case events.ConversationEnded():
                attempts[-1].ended = fact
            case events.NoSpeech():
                attempts[-1].status = "no_speech"
            case events.Voided():
                attempts[-1].errors = tuple(f"{each.system}: {each.error}" for each in fact.failures) or (
                    fact.reason or fact.cause,
                )
            case events.Responded():
                attempts[-1].transcript, attempts[-1].responses = fact.transcript, fact.responses
            case events.Presented():
                attempts[-1].shown = fact
            case events.Voted() | events.Rated() | events.Confirmed():
                for each in attempts:
                    if (
                        each.trial == fact.trial
                        and (each.responses or each.ended)
                        and each.status == "void"
                        and not each.errors
                    ):
                        each.status = "voted"
    return attempts
