"""The last stage of every system: raw text or sound in, equalised phrases out."""

import contextlib
import copy
import dataclasses
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound import Sound, join, resample, silence
from talkbooth.inference.base.system import (
    Capabilities,
    Cut,
    Phrase,
    Piece,
    Request,
    Retracted,
    System,
    ToolCall,
)
from talkbooth.inference.speech.levelling import StreamLeveller, match_loudness, trim
from talkbooth.inference.text.answers import AnswerStream, Habit
from talkbooth.inference.text.normaliser import Normaliser
from talkbooth.inference.text.phrasing import Phraser, count_words, has_final_mark

# Piper's own rate, so that the commonest voice is never resampled.
OUTPUT_RATE = 22_050
SENTENCE_PAUSE_S = 0.3
CLAUSE_PAUSE_S = 0.12
# How far past the word limit a reply may run in search of the end of its sentence.
GRACE_WORDS = 60


@dataclass(frozen=True)
class BlindingOptions:
    speech: bool = True
    max_words: int = 250
    clean_text: bool = True
    trim_silence: bool = True
    match_loudness: bool = True


class NormalisedSystem:
    """A system whose reply comes as phrases, spoken by `voice` unless they bring their own sound.

    The raw `Text` passes through as well. A reply with its own sound is never cut, since its words cannot
    be placed in it. Without `marks_thoughts`, its text may begin within a thought that has no opening marker.
    """

    def __init__(
        self,
        system: System,
        voice: Callable[[str], Sound] | None,
        blinding_options: BlindingOptions,
        *,
        language: str = "en",
        marks_thoughts: bool = True,
    ) -> None:
        self._language = language
        self._habit = Habit(marks_thoughts)
        self.source = system
        self._voice = voice
        self._blinding_options = blinding_options

    @property
    def capabilities(self) -> Capabilities:
        own = self.source.capabilities
        return dataclasses.replace(own, audio_out=own.audio_out or self._voice is not None)

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        earlier = request.turns[-1].tool_rounds if request.turns else ()
        # A reply that has made calls may have nothing to add. Its rounds share one word limit.
        said, called = False, bool(earlier)
        limit = max(1, self._blinding_options.max_words - sum(count_words(each.text) for each in earlier))
        with contextlib.closing(self.source.respond(request, cancel)) as pieces:
            own_sound = self._blinding_options.speech and self.source.capabilities.audio_out
            for piece in self._from_sound(pieces) if own_sound else self._from_text(pieces, limit, cancel):
                if cancel.is_set():
                    return
                if isinstance(piece, Phrase):
                    said |= bool(piece.sound.samples.any() if piece.sound else piece.text.strip())
                called |= isinstance(piece, ToolCall)
                said &= not isinstance(piece, Retracted)
                yield piece
        if not (said or called) and not cancel.is_set():
            raise ResponseError("The reply was empty.")

    def voicing(self, source: System) -> "NormalisedSystem":
        """The same treatment and voice, for another's words."""
        other = copy.copy(self)
        other.source = source
        return other

    def learn_from(self, reply: Iterable[Piece]) -> None:
        """Note whether a reply that nobody heard began within a thought, before a participant would hear one."""
        with contextlib.suppress(ResponseError):
            list(AnswerStream(iter(reply), self._normaliser(), self._habit))

    def _from_sound(self, pieces: Iterator[Piece]) -> Iterator[Piece]:
        normaliser, text, blinding_options = self._normaliser(), "", self._blinding_options
        stream: StreamLeveller | None = None
        for piece in pieces:
            if not (isinstance(piece, Phrase) and piece.sound):
                yield piece
                continue
            words = normaliser.feed(piece.text) + ([] if piece.unfinished else normaliser.finish())
            text += "".join(word for word in words if isinstance(word, str))
            if stream or piece.unfinished:
                stream = stream or StreamLeveller(
                    OUTPUT_RATE, trims=blinding_options.trim_silence, matches=blinding_options.match_loudness
                )
                sound = stream.feed(piece.sound, last=not piece.unfinished)
                if not piece.unfinished:
                    pause_s = SENTENCE_PAUSE_S if blinding_options.trim_silence else 0.0
                    sound, stream = join([sound, silence(pause_s, OUTPUT_RATE)]), None
            else:
                sound = self._level(piece.sound, SENTENCE_PAUSE_S)
            if sound.seconds or not piece.unfinished:
                yield Phrase(text, sound, unfinished=piece.unfinished)
                text = ""

    def _from_text(self, pieces: Iterator[Piece], limit: int, cancel: threading.Event) -> Iterator[Piece]:
        phraser = Phraser(self._language)
        reply = AnswerStream(pieces, self._normaliser(), self._habit)
        for word in reply:
            if cancel.is_set():
                return
            if isinstance(word, Cut):
                # Half a sentence is better dropped, unless it is all there is.
                whole = not phraser.words_out or has_final_mark(phraser.waiting)
                yield from map(self._say, phraser.finish() if whole else [])
                yield word
                return
            if isinstance(word, str) and count_words(word) and phraser.is_full(limit, GRACE_WORDS, word):
                yield from map(self._say, phraser.finish() if has_final_mark(phraser.waiting) else [])
                if (rest := reply.up_to_a_late_closing(cancel)) is None:
                    yield Cut()
                    return
                yield from rest
                word = Retracted()
            if isinstance(word, Retracted):
                yield from [word] if phraser.words_out else []
                phraser = Phraser(self._language)
            elif isinstance(word, str):
                yield from map(self._say, phraser.feed(word))
            else:
                yield word
        if not cancel.is_set():
            yield from map(self._say, phraser.finish())

    def _normaliser(self) -> Normaliser:
        return Normaliser(clean=self._blinding_options.clean_text, language=self._language)

    def _say(self, text: str) -> Phrase:
        if not self._blinding_options.speech or self._voice is None:
            return Phrase(text)
        if not count_words(text):
            return Phrase(text, silence(0.0, OUTPUT_RATE))
        pause = SENTENCE_PAUSE_S if has_final_mark(text) else CLAUSE_PAUSE_S
        # Without a mark at its end, a voice would drop its pitch as if the sentence were over.
        spoken = text + "," if text[-1].isalnum() else text
        return Phrase(text, self._level(self._voice(spoken.strip()), pause))

    def _level(self, sound: Sound, pause_s: float) -> Sound:
        sound = resample(sound, OUTPUT_RATE)
        if self._blinding_options.trim_silence:
            sound = join([trim(sound), silence(pause_s, OUTPUT_RATE)])
        return match_loudness(sound) if self._blinding_options.match_loudness else sound


def delivered_text(pieces: Iterable[Piece]) -> str:
    text = ""
    for piece in pieces:
        if isinstance(piece, Phrase | Retracted):
            text = text + piece.text if isinstance(piece, Phrase) else ""
    return text
