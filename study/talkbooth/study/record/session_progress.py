"""Where a session stands. It is a fold over the journal, so a resumed session needs no code of its own."""

from dataclasses import dataclass, field
from pathlib import Path

from talkbooth.study.record import events, layout, study_log
from talkbooth.study.record.journal import read_events


@dataclass
class TurnProgress:
    asked: events.Asked
    responded: events.Responded | None = None
    presented: events.Presented | None = None
    vote: events.Voted | None = None
    confirmed: bool = False
    """The participant has gone on from judging it."""
    time_up: bool = False
    rated: dict[str, int] = field(default_factory=dict)
    # In a hands-free trial, each conversation has the place of a turn.
    ended: events.ConversationEnded | None = None
    user_spoke: bool = False

    @property
    def conversed(self) -> bool:
        """Whether it is a conversation that came to its proper end."""
        return self.ended is not None and self.ended.cause in ("done", "time_up")

    @property
    def judged(self) -> bool:
        return bool(self.vote or self.rated or self.confirmed)


@dataclass
class TrialProgress:
    attempt: int = 0
    """The last one that was begun."""
    failures: int = 0
    turns: list[TurnProgress] = field(default_factory=list)
    """The attempts that stand, one for each turn so far."""
    skipped: bool = False
    spoken: list[events.TurnSpoken] = field(default_factory=list)
    """All that was said hands-free, in void attempts too."""
    stopped: bool = False
    """The moderator has stopped something in it."""

    @property
    def last(self) -> TurnProgress | None:
        return self.turns[-1] if self.turns else None

    @property
    def talked_s(self) -> float:
        """The length of the conversation so far, without pauses of the session."""
        heard = (max(side.end_s for side in turn.presented.shown) for turn in self.turns if turn.presented)
        return sum(turn.asked.waited_s + (turn.asked.seconds or 0) for turn in self.turns) + sum(heard)


@dataclass
class SessionProgress:
    session: str
    started: events.SessionStarted
    outcome: events.Outcome | None = None
    consent: dict[events.ConsentChoice, bool] = field(default_factory=dict)
    answered: dict[str, events.Answered] = field(default_factory=dict)
    pages: set[str] = field(default_factory=set)
    slot: int | None = None
    schedule: tuple[events.Assignment, ...] = ()
    trials: dict[int, TrialProgress] = field(default_factory=dict)
    dictated: dict[str, events.Dictated] = field(default_factory=dict)
    """The last take that gave words, by screen."""
    headphone_checks: list[bool] = field(default_factory=list)
    failures: int = 0

    @property
    def answers(self) -> dict[str, str | None]:
        return {key: each.words for key, each in self.answered.items()}

    def trial(self, number: int) -> TrialProgress:
        return self.trials.setdefault(number, TrialProgress())

    @property
    def last_begun(self) -> int:
        """Trials are taken in order, so all before this one are over."""
        return max((number for number, state in self.trials.items() if state.attempt), default=1)

    def apply(self, fact: events.Fact) -> None:
        match fact:
            case events.Consented():
                self.consent[fact.choice] = fact.granted
            case events.Answered():
                self.answered[fact.key] = fact
            case events.Dictated() if fact.text:
                self.dictated[fact.screen] = fact
            case events.HeadphonesChecked():
                self.headphone_checks.append(fact.passed)
            case events.PagePassed():
                self.pages.add(fact.page)
            case events.Scheduled():
                self.slot, self.schedule = fact.slot, fact.schedule
            case events.SessionFinished():
                self.outcome = fact.outcome
            case events.Skipped():
                self.trial(fact.trial).skipped = True
            case events.Paused(cause="stopped"):
                self.trial(self.last_begun).stopped = True
            case events.AttemptFact():
                self._apply_to_trial(fact, self.trial(fact.trial))

    def _apply_to_trial(self, fact: events.AttemptFact, trial: TrialProgress) -> None:
        if isinstance(fact, events.Asked):
            trial.attempt = fact.attempt
            trial.turns.append(TurnProgress(fact))
            # Only the trial in hand needs its responses, and a long session must not grow.
            for earlier in self.trial(fact.trial - 1).turns if fact.trial > 1 else ():
                earlier.responded = None
            if fact.trial > 1:
                self.trial(fact.trial - 1).spoken.clear()
            # Not every release recorded that a trial was left.
            for left in (x for n, own in self.trials.items() if n < fact.trial for x in own.turns[-1:]):
                left.confirmed = True
        elif isinstance(fact, events.NoSpeech | events.Voided):
            failed = isinstance(fact, events.Voided) and fact.cause == "failure"
            self.failures += failed
            trial.failures += failed
            trial.turns = [turn for turn in trial.turns if turn.asked.attempt < fact.attempt]
        elif turn := trial.last:
            if isinstance(fact, events.TurnSpoken):
                trial.spoken.append(fact)
            self._apply_to_turn(fact, turn)

    def _apply_to_turn(self, fact: events.AttemptFact, turn: TurnProgress) -> None:
        match fact:
            case events.Responded():
                turn.responded = fact
            case events.Presented():
                turn.presented = fact
            case events.Voted():
                turn.vote = fact
            case events.TurnSpoken(speaker="user") | events.SpeechMeasured(speaker="user"):
                turn.user_spoke = True
            case events.ConversationEnded():
                turn.ended = fact
            case events.TimeUp():
                turn.time_up = True
            case events.Rated():
                turn.rated[fact.question] = fact.value
            case events.Confirmed() | events.Reasoned():
                turn.confirmed = True


def fold(session: str, facts: list[events.Fact]) -> SessionProgress | None:
    """None for a journal that was cut off before its first event."""
    if not facts or not isinstance(facts[0], events.SessionStarted):
        return None
    progress = SessionProgress(session, facts[0])
    for fact in facts:
        progress.apply(fact)
    return progress


def all_sessions(folder: Path) -> list[SessionProgress]:
    """Who has come, with their slots, answers and outcomes but not their trials. The withdrawn are left out."""
    kinds: set[type[events.Fact]] = {
        events.SessionStarted,
        events.Answered,
        events.Consented,
        events.Scheduled,
        events.SessionFinished,
    }
    withdrawn = study_log.withdrawn_sessions(folder)
    found: dict[str, SessionProgress] = {}
    for path in layout.session_journals(folder):
        session = layout.session_of(path)
        # Of a session's folder and a copy beside it, the original counts.
        if session not in withdrawn and (session not in found or session == path.parent.name):
            progress = fold(session, [event.fact for event in read_events(path, kinds)])
            found |= {session: progress} if progress else {}
    return [found[session] for session in sorted(found)]
