"""The speakers: a queue of sounds, played without gaps."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable

from talkbooth.desktop.sound.portaudio import Stream
from talkbooth.inference.base.sound import Samples, Sound, resample


class DeviceSpeaker:
    """The stream runs between sounds too, so that no device is still waking up during a first word."""

    def __init__(self, connect: Callable[[Callable[[Samples, bool], None]], Stream]) -> None:
        self._connect = connect
        self._stream: Stream | None = None
        self._lock = threading.Lock()
        self._queue: deque[Samples] = deque()
        self._rate = 1
        self._latency_s = 0.0
        self._handed = 0
        self._lost: str | None = None
        self.quiet_at = -math.inf
        self.underruns = 0

    @property
    def is_open(self) -> bool:
        return self._stream is not None

    @property
    def fault(self) -> str | None:
        return self._stream.fault if self._stream else self._lost

    @property
    def played_s(self) -> float:
        with self._lock:
            return max(0.0, self._handed / self._rate - max(0.0, self.quiet_at - time.perf_counter()))

    @property
    def waiting_s(self) -> float:
        with self._lock:
            return sum(map(len, self._queue)) / self._rate

    def open(self) -> None:
        self.close()
        self._lost = "The speakers cannot be opened."
        stream = self._connect(self._on_block)
        self._rate, self._latency_s = stream.rate, stream.latency_s
        stream.start()
        self._stream, self._lost = stream, None

    def close(self) -> None:
        stream, self._stream, self._lost = self._stream, None, None
        if stream:
            stream.close()
        self.stop()

    def play(self, sound: Sound) -> None:
        samples = resample(sound, self._rate).samples
        with self._lock:
            self._queue.append(samples)

    def stop(self) -> None:
        with self._lock:
            self._queue.clear()
            self._handed = 0

    def _on_block(self, frames: Samples, missed: bool) -> None:
        filled = 0
        with self._lock:
            self.underruns += missed and time.perf_counter() < self.quiet_at + self._latency_s
            while self._queue and filled < len(frames):
                samples = self._queue.popleft()
                count = min(len(samples), len(frames) - filled)
                frames[filled : filled + count] = samples[:count, None]
                filled += count
                if count < len(samples):
                    self._queue.appendleft(samples[count:])
            if filled:
                self._handed += filled
                self.quiet_at = time.perf_counter() + self._latency_s + filled / self._rate
        frames[filled:] = 0
