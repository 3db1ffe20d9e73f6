"""What holds for every system: the requests that it refuses, and the time that it may take."""

import threading
from collections.abc import Callable, Generator

from talkbooth.inference.base.errors import NoSpeechError, ResponseError
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.system import Capabilities, Piece, Request, System
from talkbooth.inference.systems.time_limits import TimeLimits, respond_in_time


class ValidatingSystem:
    def __init__(self, system: System, has_speech: Callable[[Sound], bool], limits: TimeLimits) -> None:
        self._system = system
        self._has_speech = has_speech
        self._limits = limits

    @property
    def capabilities(self) -> Capabilities:
        return self._system.capabilities

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        if not request.turns or request.turns[-1].role != "user":
            raise ResponseError("The conversation does not end with the user's turn.")
        if request.grammar and not self.capabilities.grammar:
            raise ResponseError("This system cannot be held to a grammar.")
        if request.tools and not self.capabilities.tools:
            raise ResponseError("This system cannot call tools.")
        if self.capabilities.live and not self._holds_a_question(request):
            raise NoSpeechError("The question holds no words.")
        yield from respond_in_time(self._system, request, cancel, self._limits)

    def _holds_a_question(self, request: Request) -> bool:
        question = request.turns[-1]
        if question.sound is None:
            return bool(question.text and question.text.strip())
        if not question.sound.samples.any():
            return False
        # A transcript shows by itself whether anyone spoke, and an item may be about music or a noise.
        return not self.capabilities.audio_in or request.item is not None or self._has_speech(question.sound)
