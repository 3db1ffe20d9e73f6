"""How long a system may keep its caller waiting."""

import contextlib
import re
import threading
import time
from collections.abc import Generator
from dataclasses import dataclass

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.system import Phrase, Piece, Request, System, Text
from talkbooth.inference.systems.polling import whenever
from talkbooth.inference.text.thoughts import Thoughts
from talkbooth.resources.errors import Cause

# A reply of up to USUAL_WORDS gets this many times the wait for a word, and a longer one gets more.
REPLY_WAITS = 4
USUAL_WORDS = 250
LEAST_REPLY_S = 60.0
# Several times the longest reply that a study can ask for, with a thought before it.
MOST_CHARACTERS = 200_000
# The most spaces and signs in a row, and the longest run without a space. Such text is slow to clean, and the
# clock stands still meanwhile.
MOST_WORDLESS = 2_000
_WORDLESS = re.compile(rf"[\W_]{{{MOST_WORDLESS}}}|[^\s。！？，、；：]{{{MOST_WORDLESS}}}")


@dataclass(frozen=True)
class TimeLimits:
    word_s: float
    """For the first word, and for each one after it."""
    reply_s: float

    @classmethod
    def of(cls, word_s: float, reply_s: float | None, max_words: int) -> "TimeLimits":
        usual_s = max(LEAST_REPLY_S, REPLY_WAITS * word_s) * max(1, max_words / USUAL_WORDS)
        return cls(word_s, reply_s or usual_s)


def respond_in_time(
    system: System, request: Request, cancel: threading.Event, limits: TimeLimits
) -> Generator[Piece, None, None]:
    """The system's reply, or a `ResponseError` once it passes a limit."""
    stop, progress = threading.Event(), _Progress(limits)
    # A transcript is the first piece, and Whisper has a time limit of its own.
    transcribing = system.capabilities.live and not system.capabilities.audio_in and request.turns[-1].sound
    with (
        whenever(lambda: cancel.is_set() or progress.fault() is not None, stop.set),
        contextlib.closing(system.respond(request, stop)) as pieces,
    ):
        while not cancel.is_set():
            if not transcribing:
                progress.start()
            piece, transcribing = next(pieces, None), False
            fault = progress.stop(piece)
            if cancel.is_set():
                return
            if fault:
                raise fault
            if piece is None:
                return
            yield piece


class _Progress:
    """The clock runs only while the caller waits, so a side that is held back for the other loses nothing."""

    def __init__(self, limits: TimeLimits) -> None:
        self._limits = limits
        self._lock = threading.RLock()
        self._since: float | None = None
        self._waited_s = self._last_word_s = 0.0
        self._characters = 0
        self._begun = False
        self._latest = ""
        self._thoughts = Thoughts()

    def start(self) -> None:
        self._since = time.perf_counter()

    def stop(self, piece: Piece | None) -> ResponseError | None:
        self._characters += len(piece.text) if isinstance(piece, Text) else 0
        said = self._characters <= MOST_CHARACTERS and self._says_something(piece)
        with self._lock:
            self._waited_s, self._since = self._elapsed_s(), None
            fault = self.fault()
            if said:
                self._begun, self._last_word_s = True, self._waited_s
            return fault

    def fault(self) -> ResponseError | None:
        limits = self._limits
        with self._lock:
            elapsed_s = self._elapsed_s()
            if elapsed_s - self._last_word_s > limits.word_s:
                what = "no further word" if self._begun else "no word of a reply"
                text, key = f"The system gave {what} within {limits.word_s:g} s.", "timeout_s"
            elif elapsed_s > limits.reply_s:
                text, key = (
                    f"The system did not end its reply within {limits.reply_s:g} s.",
                    "reply_timeout_s",
                )
            elif self._characters > MOST_CHARACTERS:
                return ResponseError(f"The reply ran past {MOST_CHARACTERS:,} characters without an end.")
            elif _WORDLESS.match(self._latest):
                return ResponseError(f"The reply ran for {MOST_WORDLESS:,} characters without a word.")
            else:
                return None
        return ResponseError(text, Cause.TIMEOUT, f"If it is only slow, raise its `{key}`.")

    def _elapsed_s(self) -> float:
        return self._waited_s + (0.0 if self._since is None else time.perf_counter() - self._since)

    def _says_something(self, piece: Piece | None) -> bool:
        if isinstance(piece, Phrase):
            return bool(piece.sound and piece.sound.samples.any())
        if not isinstance(piece, Text):
            return False
        # A server can write its thought into the reply itself.
        text = "".join(part for part in self._thoughts.feed(piece.text) if isinstance(part, str))
        self._latest = (self._latest + text)[-MOST_WORDLESS:]
        return any(character.isalnum() for character in text)
