"""The facts of work done outside a session: stored responses, judges and benchmarks."""

from typing import Any, Literal

from talkbooth.study.record.events.base import (
    Fact,
    Level,
    Winner,
)
from talkbooth.study.record.events.session import Response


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
    # Which rules of cleaning and speech made it.
    rules: int = 1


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
    # Of an imported set: where it came from, how it departs from the original, and its items' weights.
    published: dict[str, Any] | None = None


class Tested(Fact):
    """One system on one item under one wording. An open answer gets its score from a `Graded`.

    `rules` is the version of the marking that gave its score, and `language` is the one that it was marked in.
    `earlier` are the replies to the turns before the last, and `audio` is each turn's sound if that is scored.
    """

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
    rules: int = 1
    language: str | None = None
    scorer: str | None = None
    partial: float | None = None
    unparsed: bool = False
    seconds: float | None = None
    earlier: tuple[str, ...] = ()
    audio: tuple[str, ...] = ()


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
