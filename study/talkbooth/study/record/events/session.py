"""The facts of a session's journal."""

from typing import Any, Literal

from pydantic import Field

from talkbooth.study.record.events.base import (
    ConsentChoice,
    EventPart,
    Fact,
    Level,
    Outcome,
    SessionKind,
    Setup,
    Side,
    Winner,
)


class Assignment(EventPart):
    """One trial of a schedule. One system on both sides makes it an attention check, and no B a rating."""

    trial: int
    block: int
    practice: bool = False
    system_a: str
    system_b: str | None
    item: str | None = None
    task: int | None = None
    # Of a task with tools: A's card, from 1. B gets the next.
    card: int | None = Field(None, exclude_if=lambda card: card is None)
    seed: int

    @property
    def systems(self) -> tuple[str, ...]:
        return (self.system_a,) if self.system_b is None else (self.system_a, self.system_b)


class SessionStarted(Fact):
    TYPE = "session_started"
    participant: str
    kind: SessionKind
    # None unless the session is real.
    amendment: int | None
    withdrawal_code: str
    # Present if consent is given aloud.
    witness: str | None = None
    setup: Setup
    # At a field station: its name, and the session's place among its sessions, which no clock can upset.
    station: str | None = None
    sequence: int | None = None


class SessionResumed(Fact):
    TYPE = "session_resumed"
    setup: Setup


class SessionFinished(Fact):
    TYPE = "session_finished"
    outcome: Outcome
    reason: str | None = None


class Consented(Fact):
    TYPE = "consented"
    choice: ConsentChoice
    granted: bool
    assisted: bool = False


class Answered(Fact):
    """`answer` was chosen or typed, and `transcript` was spoken. With neither, the question was skipped."""

    TYPE = "answered"
    question: str
    answer: str | None
    assisted: bool = False
    transcript: str | None = None
    audio: str | None = None

    @property
    def key(self) -> str:
        """The same for a later answer that takes this one's place."""
        return self.question

    @property
    def words(self) -> str | None:
        return " ".join(filter(None, (self.answer, self.transcript))) or None


class ItemAnswered(Answered):
    """Of a questionnaire. One about a system names the last attempt with that system, and its side."""

    TYPE = "item_answered"
    questionnaire: str
    block: int
    trial: int | None = None
    attempt: int | None = None
    side: Side | None = None
    kind: str
    text: str
    # A point from 1 or a number, with its range if the item can be scored.
    value: float | None = None
    least: float | None = None
    most: float | None = None
    chosen: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return f"{sitting(self.block, self.trial, self.attempt)} {self.question}"


def sitting(block: int, trial: int | None, attempt: int | None) -> str:
    """A name for one filling-in of a questionnaire."""
    return f"questionnaire {block}" if trial is None else f"questionnaire {block} {trial}.{attempt}"


class Reconsidered(Fact):
    """The next event replaces an earlier answer. A release that would count both refuses this one."""

    TYPE = "reconsidered"


class Dictated(Fact):
    """A take for an open question or a reason. The last is its answer once the participant goes on."""

    TYPE = "dictated"
    screen: str
    audio: str | None
    # None if the recogniser failed.
    text: str | None


class HeadphonesChecked(Fact):
    TYPE = "headphones_checked"
    right: int
    asked: int
    passed: bool


class Scheduled(Fact):
    TYPE = "scheduled"
    slot: int
    schedule: tuple[Assignment, ...]


class PagePassed(Fact):
    TYPE = "page_passed"
    page: str


class RoomMeasured(Fact):
    """Levels at the microphone, in dB of full scale. `echo_db` is None if it did not hear the speakers."""

    TYPE = "room_measured"
    voice_db: float
    noise_db: float
    echo_db: float | None
    # What the canceller left of the echo.
    left_db: float | None
    needs_headphones: bool


class Paused(Fact):
    TYPE = "paused"
    cause: str
    detail: str | None = None


class Continued(Fact):
    TYPE = "continued"


class Noted(Fact):
    TYPE = "noted"
    text: str
    trial: int | None


class AttemptFact(Fact):
    """Belongs to one try at a turn, which ends in responses, in no speech or void. Tries count through the trial."""

    trial: int
    attempt: int


class Asked(AttemptFact):
    TYPE = "asked"
    audio: str | None
    seconds: float | None
    item: str | None = None
    hit_limit: bool = False
    turn: int = 1
    # How long the participant took to begin speaking.
    waited_s: float = 0.0
    # The rest describes an item.
    synthetic: bool = False
    cues: str | None = None
    dimension: str | None = None
    scenario: str | None = None
    capability: str | None = None


class NoSpeech(AttemptFact):
    TYPE = "no_speech"


class Failure(EventPart):
    system: str
    error: str


class Voided(AttemptFact):
    TYPE = "voided"
    cause: Literal["failure", "interrupted", "redo", "stopped", "skipped", "asked_again"]
    failures: tuple[Failure, ...] = ()
    reason: str | None = None
    # Of a question that was asked again.
    transcript: str | None = None


class PhraseTiming(EventPart):
    text: str
    seconds: float
    ready_s: float


class Response(EventPart):
    """One side's reply. Times are true ones, in seconds from the end of the question."""

    side: Side
    system: str
    fingerprint: str
    seed: int
    devices: dict[str, str]
    heard: str | None
    raw_text: str
    text: str
    audio: str | None
    phrases: tuple[PhraseTiming, ...]
    heard_s: float | None
    first_text_s: float | None
    ready_s: float
    done_s: float
    cut: bool
    named_itself: bool
    # After the first turn: how it got the earlier questions, and how many exchanges did not fit its context.
    history: Literal["audio", "transcript"] | None = None
    forgotten: int = 0
    # Of a server: its request without the messages, and the name under which it keeps the reply's sound.
    sent: dict[str, Any] | None = None
    # What a local model read. It holds the participant's words, so it goes only where their transcript may.
    prompt: str | None = None
    audio_id: str | None = None


class Responded(AttemptFact):
    TYPE = "responded"
    transcript: str | None
    responses: tuple[Response, ...]
    flag: str | None


class Shown(EventPart):
    """When the participant got one side, in seconds from the end of the question."""

    side: Side
    onset_s: float
    end_s: float
    stalls: int


class Presented(AttemptFact):
    TYPE = "presented"
    shown: tuple[Shown, ...]
    underruns: int
    # Stored responses shown again after a break in the session. Times then count from that moment.
    again: bool


class Replayed(AttemptFact):
    TYPE = "replayed"
    side: Side


class Voted(AttemptFact):
    TYPE = "voted"
    winner: Winner
    decision_s: float
    assisted: bool = False


class Confirmed(AttemptFact):
    """The participant went on, and can no longer change their vote or ratings. A reason says so too."""

    TYPE = "confirmed"


class TimeUp(AttemptFact):
    """A timed conversation ended after this attempt."""

    TYPE = "time_up"


class Rated(AttemptFact):
    """On a scale, a point from 1 to `top`. For a criterion, 1 if it was met and else 0."""

    TYPE = "rated"
    question: str
    level: Level
    text: str
    value: int
    top: int
    decision_s: float
    assisted: bool = False


class Reasoned(AttemptFact):
    """Neither typed nor spoken, the reason was skipped."""

    TYPE = "reasoned"
    text: str | None = None
    audio: str | None = None
    spoken: bool = False
    assisted: bool = False
    transcript: str | None = None


class ReasonTranscribed(AttemptFact):
    """Where `Reasoned` has no `transcript`."""

    TYPE = "reason_transcribed"
    text: str | None


class Skipped(Fact):
    TYPE = "skipped"
    trial: int
    cause: Literal["failures", "moderator", "no_server_consent"]
    reason: str | None = None
