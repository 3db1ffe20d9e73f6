"""Where a session stands. It is a fold over the journal, so a resumed session needs no code of its own."""

from dataclasses import dataclass, field
from pathlib import Path

from talkbooth.study.record import events, layout, ledger
from talkbooth.study.record.journal import read_events


@dataclass
class TrialProgress:
    """The latest attempt at a trial."""

    attempt: int = 0
    failures: int = 0
    asked: events.Asked | None = None
    responded: events.Responded | None = None
    presented: bool = False
    vote: events.Voted | None = None
    reasoned: bool = False
    skipped: bool = False


@dataclass
class Progress:
    session: str
    started: events.SessionStarted
    outcome: events.Outcome | None = None
    consent: dict[events.ConsentChoice, bool] = field(default_factory=dict)
    answers: dict[str, str | None] = field(default_factory=dict)
    pages: set[str] = field(default_factory=set)
    slot: int | None = None
    schedule: tuple[events.Assignment, ...] = ()
    trials: dict[int, TrialProgress] = field(default_factory=dict)
    untranscribed: dict[tuple[int, int], events.Reasoned] = field(default_factory=dict)
    failures: int = 0

    def trial(self, number: int) -> TrialProgress:
        return self.trials.setdefault(number, TrialProgress())

    def apply(self, fact: events.Fact) -> None:
        match fact:
            case events.Consented():
                self.consent[fact.choice] = fact.granted
            case events.Answered():
                self.answers[fact.question] = fact.answer
            case events.PagePassed():
                self.pages.add(fact.page)
            case events.Scheduled():
                self.slot, self.schedule = fact.slot, fact.schedule
            case events.SessionFinished():
                self.outcome = fact.outcome
            case events.Skipped():
                self.trial(fact.trial).skipped = True
            case events.ReasonTranscribed():
                self.untranscribed.pop((fact.trial, fact.attempt), None)
            case events.AttemptFact():
                self._apply_to_trial(fact, self.trial(fact.trial))

    def _apply_to_trial(self, fact: events.AttemptFact, trial: TrialProgress) -> None:
        match fact:
            case events.Asked():
                trial.attempt, trial.asked = fact.attempt, fact
            case events.NoSpeech() | events.Voided():
                failed = isinstance(fact, events.Voided) and fact.cause == "failure"
                self.failures += failed
                self.trials[fact.trial] = TrialProgress(fact.attempt, trial.failures + failed)
            case events.Responded():
                trial.responded = fact
            case events.Presented():
                trial.presented = True
            case events.Voted():
                trial.vote = fact
            case events.Reasoned():
                trial.reasoned, trial.responded = True, None
                if fact.spoken:
                    self.untranscribed[fact.trial, fact.attempt] = fact


def fold(session: str, facts: list[events.Fact]) -> Progress | None:
    """None for a journal that was cut off before its first event."""
    if not facts or not isinstance(facts[0], events.SessionStarted):
        return None
    progress = Progress(session, facts[0])
    for fact in facts:
        progress.apply(fact)
    return progress


def all_sessions(folder: Path) -> list[Progress]:
    """Who has come, with their slots, answers and outcomes but not their trials. The withdrawn are left out."""
    kinds: set[type[events.Fact]] = {
        events.SessionStarted,
        events.Answered,
        events.Consented,
        events.Scheduled,
        events.SessionFinished,
    }
    withdrawn = ledger.withdrawn_sessions(folder)
    found: dict[str, Progress] = {}
    for path in layout.session_journals(folder):
        session = layout.session_of(path)
        # Of a session's folder and a copy beside it, the original counts.
        if session not in withdrawn and (session not in found or session == path.parent.name):
            progress = fold(session, [event.fact for event in read_events(path, kinds)])
            found |= {session: progress} if progress else {}
    return [found[session] for session in sorted(found)]
