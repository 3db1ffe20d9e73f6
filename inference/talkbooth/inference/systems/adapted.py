"""What lets a plain `System` compete: it is given questions as it can take them, and may reply in any way."""

import contextlib
import dataclasses
import functools
import threading
import traceback
from collections.abc import Generator, Iterable, Iterator

from talkbooth.inference.base.errors import ModelError, NoSpeechError, ResponseError
from talkbooth.inference.base.sound import SPEECH_RATE, resample, silence
from talkbooth.inference.base.system import Capabilities, Phrase, Piece, Request, System, Text, ToolCall, Turn
from talkbooth.inference.systems.secrets import without_secrets
from talkbooth.inference.systems.shared_settings import SharedSettings
from talkbooth.inference.systems.specs import Hear
from talkbooth.resources.errors import Cause

# Sound counts as a word, so no time limit would end a stream of it before it had filled the memory.
MOST_SOUND_S = 900


class AdaptedSystem:
    def __init__(
        self, name: str, system: System, hear: Hear | None, shared: SharedSettings, *, has_voice: bool
    ) -> None:
        self._name, self._system, self._hear, self._has_voice = name, system, hear, has_voice
        self._live, self._speech = shared.live, shared.blinding_options.speech

    @functools.cached_property
    def capabilities(self) -> Capabilities:
        """Raises `ModelError` if the study asks more of it."""
        own = self._system.capabilities
        if self._live and not own.live:
            raise ModelError(
                f"The study takes live questions, and the capabilities of {self._name!r} lack live=True."
            )
        if self._speech and not (own.audio_out or self._has_voice):
            remedy = 'Set `voice` under [responses], or mode = "text".'
            raise ModelError(f"{self._name!r} has no voice.", Cause.NO_VOICE, remedy)
        return own

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        turns, heard = [], None
        for turn in request.turns:
            heard = None
            # Never both, since an item's text is the script that a model which hears is not meant to see.
            if turn.sound and self._hear and not self.capabilities.audio_in:
                heard = self._hear(turn.sound)
                turn = Turn(turn.role, text=heard.text, tool_rounds=turn.tool_rounds)
            elif turn.sound:
                turn = Turn(turn.role, sound=resample(turn.sound, SPEECH_RATE), tool_rounds=turn.tool_rounds)
            turns.append(turn)
        if heard:
            yield heard
        asked = dataclasses.replace(request, turns=tuple(turns))
        speaks = self._speech and self.capabilities.audio_out
        try:
            with contextlib.closing(self._system.respond(asked, cancel)) as pieces:
                written = _with_raw_text(pieces)
                yield from _spoken(written, cancel) if speaks else self._silent(written)
        except (ResponseError, NoSpeechError):
            raise
        except Exception as error:
            raise ResponseError(
                f"It raised an exception.\n{without_secrets(traceback.format_exc())}"
            ) from error

    def _silent(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        for piece in pieces:
            if not isinstance(piece, Phrase):
                yield piece
            elif piece.sound and self._speech:
                raise ResponseError("It answered with sound, and its capabilities lack audio_out=True.")


def _with_raw_text(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """The words once as `Text`, whether they came in texts, in phrases or in both."""
    source: type | None = None
    needs_space = False
    for piece in pieces:
        if isinstance(piece, Phrase) and piece.text:
            text = f" {piece.text}" if needs_space and not piece.text[0].isspace() else piece.text
            needs_space = not piece.unfinished and not text[-1].isspace()
            piece = dataclasses.replace(piece, text=text)
        if isinstance(piece, Text | Phrase) and piece.text:
            source = source or type(piece)
            if isinstance(piece, source):
                yield Text(piece.text)
        if not isinstance(piece, Text):
            yield piece


def _spoken(pieces: Iterable[Piece], cancel: threading.Event) -> Iterator[Piece]:
    """Every phrase with a sound. One that has no words of its own gets the text that came before it."""
    waiting, seconds, worded, unfinished, called = "", 0.0, False, False, False
    for piece in pieces:
        if not isinstance(piece, Phrase):
            waiting += piece.text if isinstance(piece, Text) else ""
            called |= isinstance(piece, ToolCall)
            yield piece
        elif piece.sound and piece.sound.seconds:
            seconds += piece.sound.seconds
            if seconds > MOST_SOUND_S:
                raise ResponseError(f"The reply ran past {MOST_SOUND_S} s of sound without an end.")
            worded, unfinished, rate = worded or bool(piece.text), piece.unfinished, piece.sound.rate
            yield piece if worded else dataclasses.replace(piece, text=waiting)
            waiting = ""
    if not (seconds or called) and not cancel.is_set():
        raise ResponseError("It answered with no sound, and its capabilities have audio_out=True.")
    if seconds and (waiting or unfinished):
        yield Phrase(waiting, silence(0.01, rate))
