"""The facts that a journal holds. Their names and fields are a stored format: add, never rename.

A new field needs a default. If an older release would count wrongly by ignoring it, raise the journal's format.
"""

from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

Winner = Literal["model_a", "model_b", "tie", "both_bad"]
Side = Literal["a", "b"]
SessionKind = Literal["real", "pilot", "rehearsal"]
ConsentChoice = Literal["take_part", "keep_audio", "quote", "share", "send_to_server"]
Outcome = Literal["completed", "declined", "screened_out", "quota_full", "dropped_out"]
Level = Literal["scale", "general", "dimension", "item"]
SIDES: tuple[Side, Side] = ("a", "b")


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Fact(Part):
    TYPE: ClassVar[str]


class Assignment(Part):
    """One trial of a schedule. One system on both sides makes it an attention check, and no B a rating."""

    trial: int
    block: int
    practice: bool = False
    system_a: str
    system_b: str | None
    item: str | None = None
    task: int | None = None
    seed: int

    @property
    def systems(self) -> tuple[str, ...]:
        return (self.system_a,) if self.system_b is None else (self.system_a, self.system_b)


class Setup(Part):
    """What a session ran with: the study's settings, each system in full, checksums and the software."""

    fingerprint: str
    settings: dict[str, Any]
    systems: dict[str, dict[str, Any]]
    files: dict[str, str]
    versions: dict[str, str]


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
    TYPE = "answered"
    question: str
    answer: str | None
    assisted: bool = False


class Scheduled(Fact):
    TYPE = "scheduled"
    slot: int
    schedule: tuple[Assignment, ...]


class PagePassed(Fact):
    TYPE = "page_passed"
    page: str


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


class Failure(Part):
    system: str
    error: str


class Voided(AttemptFact):
    TYPE = "voided"
    cause: Literal["failure", "interrupted", "redo", "stopped", "skipped"]
    failures: tuple[Failure, ...] = ()
    reason: str | None = None


class PhraseTiming(Part):
    text: str
    seconds: float
    ready_s: float


class Response(Part):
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


class Responded(AttemptFact):
    TYPE = "responded"
    transcript: str | None
    responses: tuple[Response, ...]
    flag: str | None


class Shown(Part):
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


class ReasonTranscribed(AttemptFact):
    TYPE = "reason_transcribed"
    text: str | None


class Skipped(Fact):
    TYPE = "skipped"
    trial: int
    cause: Literal["failures", "moderator", "no_server_consent"]
    reason: str | None = None


class ItemFact(Fact):
    """Made for an item, once for all participants. `key` is a checksum of all that went into it."""

    key: str
    item: str
    turn: int


class Voiced(ItemFact):
    """A turn that had to be spoken by a voice, joined from several recordings, or mixed with ambient sound."""

    TYPE = "voiced"
    audio: str


class Generated(ItemFact):
    TYPE = "generated"
    transcript: str | None
    response: Response


class NotGenerated(ItemFact):
    TYPE = "not_generated"
    system: str
    error: str


class JudgeStarted(Fact):
    """Opens a judge's journal, before anything is sent. `url` is the server that gets it, if there is one."""

    TYPE = "judge_started"
    judge: str
    url: str | None
    description: dict[str, Any]


class Judged(Fact):
    """A model's label for dialogues, in the order that it got them: two and a `winner`, or one and a criterion."""

    TYPE = "judged"
    judge: str
    fingerprint: str
    simulated: bool
    dialogues: tuple[str, ...]
    question: str | None = None
    given: Literal["text", "sound", "mixed"] = "text"
    raw_text: str = ""
    winner: Winner | None = None
    value: int | None = None
    error: str | None = None
    level: Level | None = None
    text: str | None = None


class Drafted(Fact):
    """Model-written criteria for an item. They count for nothing until they are approved."""

    TYPE = "drafted"
    key: str
    items: str
    item: str
    model: str
    criteria: tuple[str, ...]


class BenchmarkPlanned(Fact):
    """Which cases, versions of the systems and judge make up a benchmark's results from here on."""

    TYPE = "benchmark_planned"
    benchmark: str
    # A benchmark's plans are counted, so that the last one wins even if the clock was set back.
    number: int
    settings: dict[str, Any]
    sample: bool
    cases: tuple[str, ...]
    systems: dict[str, dict[str, Any]]
    judge: str | None


class Tested(Fact):
    """One system on one item under one wording. An open answer gets its score from a `Graded`."""

    TYPE = "tested"
    benchmark: str
    key: str
    system: str
    fingerprint: str
    item: str
    wording: int
    reference: str | None
    synthetic: bool
    heard: str | None = None
    reply: str | None = None
    error: str | None = None
    score: float | None = None
    prediction: str | None = None
    f1: float | None = None
    word_errors: int | None = None
    words: int | None = None


class Graded(Fact):
    """A model's score for an open answer."""

    TYPE = "graded"
    key: str
    system: str
    fingerprint: str
    judge: str
    judge_fingerprint: str
    score: float | None
    error: str | None


class Coding(Part):
    trial: int
    attempt: int
    codes: tuple[str, ...]


class Coded(Fact):
    """Codes for some of a session's reasons: a `model`'s suggestions, or with none the investigator's own."""

    TYPE = "coded"
    session: str
    codings: tuple[Coding, ...]
    model: str | None
    author: str
    number: int


class Corrected(Fact):
    """The investigator's wording of what was said. The machine's transcript stays in the session's journal."""

    TYPE = "corrected"
    session: str
    trial: int
    attempt: int
    what: Literal["question", "reason"]
    text: str
    author: str
    number: int


class Approved(Fact):
    """The drafted criteria that count for an item from here on, in place of any approved before."""

    TYPE = "approved"
    items: str
    item: str
    criteria: tuple[str, ...]
    author: str
    # The log counts an item's approvals, so that the last one wins even if the clock was set back.
    number: int


class Amended(Fact):
    """The protocol from here on. Number 0 is the study as it was frozen."""

    TYPE = "amended"
    number: int
    author: str
    reason: str
    study_file: str
    setup: Setup


class Excluded(Fact):
    """With `excluded` false, it takes back the exclusion of that same session or trial."""

    TYPE = "excluded"
    session: str
    trial: int | None
    excluded: bool
    author: str
    reason: str
    # The log counts a session's exclusions, so that the last one wins even if the clock was set back.
    number: int = 0


class Unblinded(Fact):
    TYPE = "unblinded"
    author: str
    votes: int
    ratings: int = 0
    # What was written, if anything. For a copy that no withdrawal erases: where, and whose data is in it.
    output: str | None = None
    outside: str | None = None
    sessions: tuple[str, ...] = ()


class Looked(Fact):
    """The standings were shown with the systems' names coded."""

    TYPE = "looked"
    author: str
    votes: int
    ratings: int


class Withdrawn(Fact):
    """A tombstone. It names sessions, and the participant only by a salted hash.

    With no sessions, it waits for a field station to send the one that has this withdrawal code.
    """

    TYPE = "withdrawn"
    sessions: tuple[str, ...]
    salt: str
    hashes: tuple[str, ...]
    author: str
    # Where the session ran, if not at home.
    station: str | None = None


class Packed(Fact):
    """A kit was made. `study` is the same in all of a study's kits, and `kit` counts a station's."""

    TYPE = "packed"
    study: str
    station: str
    number: int
    prefix: str
    kit: int
    amendment: int
    public_key: str
    # Counts the study's keys, in case one was lost and replaced.
    key_number: int
    # A mark for each file and model that the station has with it, so that an update can leave those out.
    carried: tuple[str, ...]
    # The tombstones that it carried, by their salts.
    withdrawals: tuple[str, ...]
    author: str


class Merged(Fact):
    """A return was taken in. `sequence` counts those of one install, which then had these sessions."""

    TYPE = "merged"
    id: str
    station: str
    install: str
    sequence: int
    kit: int
    sessions: tuple[str, ...]
    withdrawn: tuple[str, ...]
    author: str


class Finding(Part):
    topic: str
    level: Literal["ok", "warning", "failure"]
    text: str


class Checked(Fact):
    TYPE = "checked"
    findings: tuple[Finding, ...]
    versions: dict[str, str]


def sounds_of(fact: Fact) -> list[str]:
    """The sound files that it names, relative to the study."""
    match fact:
        case Asked() | Reasoned() | Voiced():
            names = [fact.audio]
        case Responded():
            names = [response.audio for response in fact.responses]
        case Generated():
            names = [fact.response.audio]
        case _:
            names = []
    return [name for name in names if name]


def _descendants(base: type[Fact]) -> list[type[Fact]]:
    return [found for child in base.__subclasses__() for found in (child, *_descendants(child))]


FACTS = {fact.TYPE: fact for fact in _descendants(Fact) if "TYPE" in vars(fact)}
