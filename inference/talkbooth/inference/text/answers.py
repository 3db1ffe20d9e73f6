"""Reading a system's stream for its answer, where a thought may come first with nothing to open it.

A server's chat template can open the thought in the prompt. Its text then looks like an answer until the
closing marker comes.
"""

import contextlib
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.system import Cut, Phrase, Piece, Retracted, Text, Thought
from talkbooth.inference.text.normaliser import Normaliser

# How far the stream is read past the word limit for a closing marker. A participant is listening meanwhile.
READ_ON_S = 20.0
READ_ON_WORDS = 5_000


@dataclass
class Habit:
    """What is known of one system, from reply to reply."""

    marks_thoughts: bool
    began_in_a_thought: bool = False


class AnswerStream:
    """The system's pieces, each `Text` followed by its words.

    After a reply that began within a thought, the next one's words are held back until its thought is closed.
    """

    def __init__(self, pieces: Iterator[Piece], normaliser: Normaliser, habit: Habit) -> None:
        self._normaliser = normaliser
        self._habit = habit
        self._thought_apart = False
        self._words = self._after_the_thought(self._split(pieces))

    def __iter__(self) -> Iterator[Piece | str]:
        return self._words

    def up_to_a_late_closing(self, cancel: threading.Event) -> list[Piece] | None:
        """The pieces up to a marker that shows all so far to be a thought. None, if no such marker comes."""
        if self._habit.marks_thoughts or self._has_thought:
            return None
        read: list[Piece] = []
        words, deadline = 0, time.perf_counter() + READ_ON_S
        # The reply is whole already, so a failure here is none of its own.
        with contextlib.suppress(ResponseError):
            for word in self._words:
                if isinstance(word, Retracted):
                    return read
                if cancel.is_set() or words > READ_ON_WORDS or time.perf_counter() > deadline:
                    break
                if isinstance(word, str):
                    words += 1
                else:
                    read.append(word)
        return None

    @property
    def _has_thought(self) -> bool:
        return self._thought_apart or self._normaliser.thoughts.seen

    def _split(self, pieces: Iterator[Piece]) -> Iterator[Piece | str]:
        for piece in pieces:
            self._thought_apart |= isinstance(piece, Thought)
            if isinstance(piece, Cut):
                yield from self._noted(self._normaliser.finish(cut=True))
            if not isinstance(piece, Phrase):
                yield piece
            if isinstance(piece, Text):
                yield from self._noted(self._normaliser.feed(piece.text))
        yield from self._noted(self._normaliser.finish())

    def _noted(self, words: list[str | Retracted]) -> list[str | Retracted]:
        if self._has_thought:
            self._habit.began_in_a_thought = self._normaliser.thoughts.unopened
        return words

    def _after_the_thought(self, words: Iterator[Piece | str]) -> Iterator[Piece | str]:
        if self._habit.began_in_a_thought:
            held: list[str] = []
            for word in words:
                if isinstance(word, Cut) or len(held) > 10 * READ_ON_WORDS:
                    self._habit.began_in_a_thought = False
                    raise ResponseError("It reached a limit while it was still thinking.")
                if isinstance(word, str):
                    held.append(word)
                else:
                    yield word
                if isinstance(word, Retracted):
                    held.clear()
                    break
                if self._has_thought:
                    break
            else:
                self._habit.began_in_a_thought = False
            yield from held
        yield from words
