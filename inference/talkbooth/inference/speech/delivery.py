"""The last stage of every system: raw text or sound in, equalised phrases out."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

from talkbooth.inference.errors import ResponseError
from talkbooth.inference.sound import Sound, join, resample, silence
from talkbooth.inference.speech.levelling import match_loudness, trim
from talkbooth.inference.speech.normaliser import Normaliser
from talkbooth.inference.speech.phrasing import Phraser, count_words, ends_sentence
from talkbooth.inference.system import Capabilities, Cut, Phrase, Piece, Request, System, Text

# Piper's own rate, so that the commonest voice is never resampled.
OUTPUT_RATE = 22_050
SENTENCE_PAUSE_S = 0.3
CLAUSE_PAUSE_S = 0.12
# How far past the word limit a reply may run in search of the end of its sentence.
GRACE_WORDS = 60


@dataclass(frozen=True)
class Equalisers:
    speech: bool = True
    max_words: int = 250
    clean_text: bool = True
    trim_silence: bool = True
    match_loudness: bool = True


class Delivered:
    """A system whose reply comes as phrases, spoken by `voice` unless they bring their own sound.

    The raw `Text` passes through as well. A reply with its own sound is never cut, since its words cannot
    be placed in it.
    """

    def __init__(self, system: System, voice: Callable[[str], Sound] | None, equalisers: Equalisers) -> None:
        self._system = system
        self._voice = voice
        self._equalisers = equalisers

    @property
    def capabilities(self) -> Capabilities:
        own = self._system.capabilities
        return dataclasses.replace(own, audio_out=own.audio_out or self._voice is not None)

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        said = False
        with contextlib.closing(self._system.respond(request, cancel)) as pieces:
            own_sound = self._equalisers.speech and self._system.capabilities.audio_out
            for piece in self._from_sound(pieces) if own_sound else self._from_text(pieces, cancel):
                if cancel.is_set():
                    return
                if isinstance(piece, Phrase):
                    said |= bool(piece.sound.samples.any() if piece.sound else piece.text.strip())
                yield piece
        if not said and not cancel.is_set():
            raise ResponseError("The reply was empty.")

    def _from_sound(self, pieces: Iterator[Piece]) -> Iterator[Piece]:
        normaliser = Normaliser(clean=self._equalisers.clean_text)
        for piece in pieces:
            if isinstance(piece, Phrase) and piece.sound:
                text = "".join(normaliser.feed(piece.text) + normaliser.finish())
                yield Phrase(text, self._level(piece.sound, SENTENCE_PAUSE_S))
            else:
                yield piece

    def _from_text(self, pieces: Iterator[Piece], cancel: threading.Event) -> Iterator[Piece]:
        phraser, limit = Phraser(), self._equalisers.max_words
        full = False
        for word in self._words(pieces):
            if cancel.is_set():
                return
            if isinstance(word, Cut):
                # Half a sentence is better dropped, unless it is all there is.
                yield from map(self._say, [] if phraser.words_out else phraser.finish())
                yield word
                return
            if not isinstance(word, str):
                yield word
            elif full and count_words(word):
                yield Cut()
                return
            else:
                for text in phraser.feed(word):
                    yield self._say(text)
                    over = phraser.words_out - limit
                    full |= over >= GRACE_WORDS or (over >= 0 and ends_sentence(text))
        if not cancel.is_set():
            yield from map(self._say, phraser.finish())

    def _words(self, pieces: Iterator[Piece]) -> Iterator[Piece | str]:
        normaliser = Normaliser(clean=self._equalisers.clean_text)
        for piece in pieces:
            if isinstance(piece, Cut):
                # Not `finish`, which would put a full stop after half a list item.
                yield from normaliser.feed("\n")
            if not isinstance(piece, Phrase):
                yield piece
            if isinstance(piece, Text):
                yield from normaliser.feed(piece.text)
        yield from normaliser.finish()

    def _say(self, text: str) -> Phrase:
        if not self._equalisers.speech or self._voice is None:
            return Phrase(text)
        if not count_words(text):
            return Phrase(text, silence(0.0, OUTPUT_RATE))
        pause = SENTENCE_PAUSE_S if ends_sentence(text) else CLAUSE_PAUSE_S
        # Without a mark at its end, a voice would drop its pitch as if the sentence were over.
        spoken = text + "," if text[-1].isalnum() else text
        return Phrase(text, self._level(self._voice(spoken.strip()), pause))

    def _level(self, sound: Sound, pause_s: float) -> Sound:
        sound = resample(sound, OUTPUT_RATE)
        if self._equalisers.trim_silence:
            sound = join([trim(sound), silence(pause_s, OUTPUT_RATE)])
        return match_loudness(sound) if self._equalisers.match_loudness else sound
