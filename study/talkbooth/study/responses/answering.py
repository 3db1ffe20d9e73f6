"""Getting both sides' replies to one question, and knowing when they are safe to show."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from talkbooth.inference.base.errors import NoSpeechError, ResponseError
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.system import (
    Cut,
    Forgot,
    Heard,
    Kept,
    Phrase,
    Piece,
    Prompted,
    Request,
    Retracted,
    Sent,
    System,
    Text,
    Thought,
)
from talkbooth.study.base.clock import Clock
from talkbooth.study.design.settings import Settings

# A side is safe when what it has in hand outlasts the making of a phrase this long, with this much to spare.
NEXT_PHRASE_S = 4.5
# One that barely keeps up gains little lead before the longer phrases come, so it must start with more.
LEAD_S = 3.0
MARGIN = 1.2


@dataclass(frozen=True)
class TimedPhrase:
    text: str
    sound: Sound | None
    seconds: float
    """How long it takes to show."""
    ready_s: float


@dataclass
class Reply:
    """One side's reply as it grows. Only its own thread writes to it. Times count from the question's end."""

    phrases: list[TimedPhrase] = field(default_factory=list)
    raw_text: str = ""
    heard: str | None = None
    heard_s: float | None = None
    first_text_s: float | None = None
    done_s: float | None = None
    cut: bool = False
    forgotten: int = 0
    sent: dict[str, Any] | None = None
    prompt: str | None = None
    audio_id: str | None = None
    error: str | None = None
    work_s: float = 0.0
    """Time spent making it since its first text, without the time spent waiting for the processor."""
    cost: float = 0.0
    """Seconds of work for each second shown."""
    presented: bool = False
    """Whether any phrase has gone to the participant. This alone is the presenter's to write."""

    def present(self) -> list[TimedPhrase]:
        """The phrases, which can then not be taken back."""
        # Marked before they are read, while `Retracted` empties them before it looks: no thought slips between.
        self.presented = self.presented or bool(self.phrases)
        return self.phrases if self.presented else []

    @property
    def text(self) -> str:
        return "".join(phrase.text for phrase in self.phrases)

    @property
    def seconds(self) -> float:
        return sum(phrase.seconds for phrase in self.phrases)

    @property
    def finished(self) -> bool:
        return self.done_s is not None


@dataclass(frozen=True)
class Pacing:
    speech: bool
    characters_per_second: float
    natural: bool
    """Each side runs alone, from start to end."""
    one_processor: bool
    """Both sides compute on the CPU, where they take turns so that neither is slowed by the other."""

    @classmethod
    def of(cls, settings: Settings, *, one_processor: bool = False) -> "Pacing":
        blinding, speech = settings.blinding, settings.responses.mode != "text"
        return cls(speech, blinding.characters_per_second, blinding.timing == "natural", one_processor)


class Answering:
    """Starts at once, on threads of its own. One system makes one reply, which then stands on both sides."""

    def __init__(
        self,
        work: Sequence[tuple[System, Request]],
        transcribe: Callable[[], str | None],
        pacing: Pacing,
        clock: Clock,
        origin: float,
        wake: threading.Event,
    ) -> None:
        self._sides = [Reply() for _ in work]
        self.replies = (self._sides[0], self._sides[-1])
        self.transcript: str | None = None
        self.no_speech = False
        self.error: str | None = None
        self._pacing = pacing
        self._clock = clock
        self._origin = origin
        self._wake = wake
        self._cancel = threading.Event()
        self._turns = threading.Condition()
        self._working: Reply | None = None
        self._begun = False
        self._thread = threading.Thread(
            target=self._run, args=(work, transcribe), name="answering", daemon=True
        )
        self._thread.start()

    @property
    def failed(self) -> bool:
        return self.error is not None or any(reply.error for reply in self._sides)

    @property
    def finished(self) -> bool:
        return all(reply.finished for reply in self._sides)

    @property
    def ready(self) -> bool:
        """Whether both could now play through. The test is the same for both, so the wait points at neither."""
        return self.finished if self._pacing.natural else all(map(self._is_safe, self._sides))

    def cancel(self) -> None:
        self._cancel.set()
        with self._turns:
            self._turns.notify_all()

    def join(self, timeout_s: float) -> bool:
        """Whether all its work has ended."""
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def _is_safe(self, reply: Reply) -> bool:
        if reply.finished:
            return True
        cost = MARGIN * reply.cost
        if self._pacing.one_processor and not self._pacing.speech:
            # Text streams on both sides at once.
            cost = MARGIN * sum(side.cost for side in self._sides if not side.finished)
        return reply.cost > 0 and cost < 1 and reply.seconds >= cost * max(NEXT_PHRASE_S, LEAD_S / (1 - cost))

    def _run(self, work: Sequence[tuple[System, Request]], transcribe: Callable[[], str | None]) -> None:
        try:
            # First, so that no system is asked about silence.
            self.transcript = transcribe()
        except NoSpeechError:
            self.no_speech = True
        except Exception as error:
            self.error = _in_words(error)
        else:
            threads = [
                threading.Thread(target=self._answer, args=(reply, *job), name="reply", daemon=True)
                for reply, job in zip(self._sides, work, strict=True)
            ]
            for thread in threads:
                thread.start()
                if self._pacing.natural:
                    thread.join()
            for thread in threads:
                thread.join()
        self._wake.set()

    def _answer(self, reply: Reply, system: System, request: Request) -> None:
        origin = self._clock() if self._pacing.natural else self._origin
        try:
            with contextlib.closing(system.respond(request, self._cancel)) as pieces:
                while self._take_turn(reply):
                    start = self._clock()
                    piece = next(pieces, None)
                    now = self._clock()
                    if self._cancel.is_set():
                        break
                    if piece is None:
                        reply.done_s = now - origin
                        break
                    if isinstance(piece, Heard) and self._pacing.natural:
                        # The transcript is shared, and alone this side would have waited for it.
                        origin = now - piece.seconds
                    if reply.first_text_s is not None or isinstance(piece, Phrase):
                        reply.work_s += now - start
                    self._add(reply, piece, now - origin)
        except NoSpeechError:
            self.no_speech = True
        # Whatever goes wrong in a system costs one trial, and never the session.
        except Exception as error:
            reply.error = _in_words(error)
        if not reply.finished:
            self._cancel.set()
        with self._turns:
            if self._working is reply:
                self._working = None
            self._turns.notify_all()
        self._wake.set()

    def _add(self, reply: Reply, piece: Piece, at_s: float) -> None:
        match piece:
            case Heard():
                reply.heard, reply.heard_s = piece.text, at_s
            case Thought():
                reply.raw_text += piece.text
            case Text():
                reply.raw_text += piece.text
                if reply.first_text_s is None:
                    reply.first_text_s = at_s
            case Retracted():
                reply.cost, reply.work_s, reply.phrases = 0.0, 0.0, []
                if reply.presented:
                    raise ResponseError(
                        "Its thought had no opening tag, and was presented before it was closed."
                    )
            case Cut():
                reply.cut = True
            case Prompted():
                reply.prompt = piece.text
            case Sent():
                reply.sent = dict(piece.fields)
            case Kept():
                reply.audio_id = piece.audio_id
            case Forgot():
                reply.forgotten = piece.exchanges
            case Phrase(text=text, sound=sound):
                seconds = sound.seconds if sound else len(text) / self._pacing.characters_per_second
                if total := reply.seconds + seconds:
                    # In this order, another thread never sees the new phrase with an outdated cost.
                    reply.cost = max(reply.work_s, 1e-6) / total
                reply.phrases.append(TimedPhrase(text, sound, seconds, at_s))
                self._wake.set()

    def _take_turn(self, reply: Reply) -> bool:
        """Wait until this side should do its next bit of work. False if nobody wants it any more."""
        if self._pacing.one_processor and not self._pacing.natural:
            with self._turns:
                if self._working is reply:
                    self._working = None
                if self._most_urgent() is not reply:
                    self._turns.notify_all()
                self._turns.wait_for(
                    lambda: self._cancel.is_set() or (self._working is None and self._most_urgent() is reply)
                )
                self._working = reply
        return not self._cancel.is_set()

    def _most_urgent(self) -> Reply:
        """Whoever is not yet safe to start. After that A, which is heard first, or the text that is shortest."""
        busy = [reply for reply in self._sides if not reply.finished]
        if not self._pacing.speech:
            return min(busy, key=lambda reply: reply.seconds)
        self._begun = self._begun or self.ready
        return next((reply for reply in busy if not self._begun and not self._is_safe(reply)), busy[0])


def _in_words(error: Exception) -> str:
    return str(error) if isinstance(error, ResponseError) else repr(error)
