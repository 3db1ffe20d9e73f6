"""The worker that finds speech in hands-free conversations."""

import threading

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound import Samples
from talkbooth.inference.conversation.speech_tracker import Detector
from talkbooth.inference.engines.voice_stream import StreamMemory, VoiceStreamEngine
from talkbooth.inference.workers.worker import Worker


class VoiceStreamWorker:
    """Its process is started on first use, and again if it has died."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._starting = threading.Lock()
        self._worker: Worker[VoiceStreamEngine] | None = None
        self._loaded = self._closed = False

    @property
    def ready(self) -> bool:
        return self._loaded and self._worker is not None and self._worker.alive

    def start(self) -> Worker[VoiceStreamEngine]:
        with self._starting:
            if self._closed:
                raise ResponseError("The voice detector was unloaded.")
            if not (self._worker and self.ready):
                self._stop()
                self._worker = Worker("The voice detector", self._timeout_s)
                self._worker.load(VoiceStreamEngine)
                self._loaded = True
            return self._worker

    def detector(self) -> Detector:
        """For a new stream."""
        worker, memory = self.start(), StreamMemory()

        def chances(samples: Samples) -> Samples:
            nonlocal memory
            found, memory = worker.call(VoiceStreamEngine.chances, samples, memory)
            return found

        return chances

    def close(self) -> None:
        self._closed = True
        with self._starting:
            self._stop()

    def _stop(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker, self._loaded = None, False
