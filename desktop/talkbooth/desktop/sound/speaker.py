"""The speakers: a queue of sounds, played without gaps."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from talkbooth.desktop.sound.portaudio import LATENCY_S, Stream
from talkbooth.inference.base.sound import Samples, Sound, resample
from talkbooth.study.base.sound_devices import FADE_S, faded

# For `follow`, which may be seconds late if the disk is slow.
KEPT_BLOCKS = 500


class DeviceSpeaker:
    """The stream runs between sounds too, so that no device is still waking up during a first word."""

    def __init__(self, connect: Callable[[Callable[[Samples, bool], None]], Stream]) -> None:
        self._connect = connect
        self._stream: Stream | None = None
        self._lock = threading.Lock()
        self._queue: deque[Samples] = deque()
        """Frames by one channel or two."""
        self._rate = 1
        self._tail: Samples = np.zeros(0, np.float32)
        self._sent: deque[Samples] = deque(maxlen=KEPT_BLOCKS)
        self._sent_until = 0.0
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
        self._rate = stream.rate
        self._sent.clear()
        stream.start()
        self._stream, self._lost = stream, None

    def close(self) -> None:
        stream, self._stream, self._lost = self._stream, None, None
        if stream:
            stream.close()
        self.stop()

    def play(self, sound: Sound, *, opposed: bool = False) -> None:
        samples = resample(sound, self._rate).samples
        with self._lock:
            self._queue.append(np.column_stack([samples, -samples]) if opposed else samples[:, None])

    def stop(self) -> None:
        with self._lock:
            self._queue.clear()
            self._handed = 0

    def fade(self) -> float:
        with self._lock:
            if self._queue:
                self._tail = faded(self._queue[0][: round(FADE_S * self._rate)].mean(axis=1))
                self.quiet_at += len(self._tail) / self._rate
            handed, self._handed = self._handed, 0
            self._queue.clear()
        return handed / self._rate

    def follow(self) -> tuple[Sound, float]:
        with self._lock:
            blocks, until = list(self._sent), self._sent_until
            self._sent.clear()
        return Sound(np.concatenate([np.zeros(0, np.float32), *blocks]), self._rate), until

    def _on_block(self, frames: Samples, missed: bool) -> None:
        latency_s = self._stream.latency_s if self._stream else 0.0
        heard_at = time.perf_counter() + latency_s
        with self._lock:
            self.underruns += missed and time.perf_counter() < self.quiet_at + LATENCY_S
            filled = len(self._tail)
            frames[:filled], self._tail = self._tail[:, None], self._tail[:0]
            while self._queue and filled < len(frames):
                samples = self._queue.popleft()
                count = min(len(samples), len(frames) - filled)
                # A device without a pair of channels gets their mix.
                part = (
                    samples[:count] if frames.shape[1] == 2 else samples[:count].mean(axis=1, keepdims=True)
                )
                frames[filled : filled + count] = part
                filled += count
                self._handed += count
                if count < len(samples):
                    self._queue.appendleft(samples[count:])
            if filled:
                self.quiet_at = heard_at + filled / self._rate
            frames[filled:] = 0
            self._sent.append(frames[:, 0].copy())
            self._sent_until = heard_at + len(frames) / self._rate
