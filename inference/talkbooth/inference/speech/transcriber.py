"""One recogniser, shared: each take is transcribed once, however many systems ask."""

import threading
import time
import weakref
from collections.abc import Callable

from talkbooth.inference.base.errors import NoSpeechError
from talkbooth.inference.base.sound import SPEECH_RATE, Sound, resample
from talkbooth.inference.base.system import Heard
from talkbooth.inference.engines.recogniser import RecogniserEngine
from talkbooth.inference.workers.worker import Worker


class Transcriber:
    def __init__(self, worker: Callable[[], Worker[RecogniserEngine]], *, quick: bool) -> None:
        self.worker = worker
        self.quick = quick
        self._lock = threading.Lock()
        self._begun: weakref.WeakKeyDictionary[Sound, Callable[[], str]] = weakref.WeakKeyDictionary()
        self._heard: weakref.WeakKeyDictionary[Sound, Heard] = weakref.WeakKeyDictionary()

    def expect(self, sound: Sound, finish: Callable[[], str]) -> None:
        """Work on this take began while it was spoken, and `finish` completes it."""
        self._begun[sound] = finish

    def hear(self, sound: Sound) -> Heard:
        with self._lock:
            if sound not in self._heard:
                start = time.perf_counter()
                if finish := self._begun.pop(sound, None):
                    text = finish()
                else:
                    samples = resample(sound, SPEECH_RATE).samples
                    text = self.worker().call(RecogniserEngine.transcribe, samples, quick=self.quick)
                self._heard[sound] = Heard(text, time.perf_counter() - start)
            heard = self._heard[sound]
        if not heard.text:
            raise NoSpeechError("The question holds no words.")
        return heard
