"""Transcribing a question while it is still being spoken."""

import contextlib
import threading
from collections.abc import Callable

import numpy as np

from talkbooth.inference.engines.whisper import WhisperEngine
from talkbooth.inference.errors import ResponseError
from talkbooth.inference.sound import SPEECH_RATE, Samples, Sound
from talkbooth.inference.speech.transcriber import Transcriber

# All in samples.
LOOK_BACK = round(1.5 * SPEECH_RATE)
PAUSE = round(0.05 * SPEECH_RATE)
# A long question is settled piece by piece at its longer pauses, so that little is left at its end.
SETTLE_AFTER = 5 * SPEECH_RATE
SETTLE_PAUSE = round(0.3 * SPEECH_RATE)


class Listener:
    """At each pause, transcribes what was said so far and hands it to `read_ahead`.

    If the take then ends without another word, that draft is its transcript.
    """

    def __init__(self, transcriber: Transcriber, read_ahead: list[Callable[[str], None]]) -> None:
        self._transcriber = transcriber
        self._read_ahead = read_ahead
        self._audio = np.zeros(0, np.float32)
        self._news = threading.Event()
        self._over = False
        self._looked = 0
        self._speech_end = 0
        self._settled_text, self._settled = "", 0
        self._draft_text, self._drafted = "", 0
        self._thread = threading.Thread(target=self._listen, name="listener", daemon=True)
        self._thread.start()

    def feed(self, samples: Samples) -> None:
        if len(samples):
            self._audio = np.concatenate([self._audio, samples])
            self._news.set()

    def finish(self, take: Sound) -> None:
        """`take` is all that was fed. Asking the transcriber for it completes the work."""
        self.cancel()
        self._transcriber.expect(take, self._complete)

    def cancel(self) -> None:
        self._over = True
        self._news.set()

    def _listen(self) -> None:
        # A worker that fails here fails again in `_complete`, where someone is waiting to be told.
        with contextlib.suppress(ResponseError):
            while self._news.wait() and not self._over:
                self._news.clear()
                if self._over:
                    break
                audio = self._audio
                self._look(audio)
                pause = len(audio) - self._speech_end
                if self._speech_end > self._drafted:
                    if pause >= PAUSE and not self._over:
                        self._draft(audio)
                        self._pass_on()
                elif self._speech_end - self._settled >= SETTLE_AFTER and pause >= SETTLE_PAUSE:
                    self._settled_text, self._settled = self._draft_text, self._drafted

    def _pass_on(self) -> None:
        for read in self._read_ahead:
            if self._draft_text and not self._over:
                read(self._draft_text)

    def _complete(self) -> str:
        self._thread.join()
        self._look(self._audio)
        if self._speech_end > self._drafted or not self._draft_text:
            self._draft(self._audio)
        return self._draft_text

    def _look(self, audio: Samples) -> None:
        start = max(0, self._looked - LOOK_BACK)
        spans = self._transcriber.worker().call(WhisperEngine.speech_spans, audio[start:])
        self._looked = len(audio)
        if spans:
            self._speech_end = max(self._speech_end, start + spans[-1][1])

    def _draft(self, audio: Samples) -> None:
        worker, quick = self._transcriber.worker(), self._transcriber.quick
        text = worker.call(WhisperEngine.transcribe, audio[self._settled :], quick=quick)
        self._draft_text, self._drafted = f"{self._settled_text} {text}".strip(), len(audio)
