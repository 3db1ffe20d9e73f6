"""The microphone: any rate and any number of channels in, one channel at 16 kHz out."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable

import numpy as np
import soxr

from talkbooth.desktop.sound.portaudio import Stream
from talkbooth.inference.base.sound import SPEECH_RATE, Samples

# People start to speak as they press, or a moment before.
PRE_ROLL_S = 0.4
# What was said just before the release is still on its way from the device.
TAIL_S = 0.06
METER_RANGE_DB = 60


class DeviceMicrophone:
    """While it is open and no take is running, it holds the last moment in memory and nothing more."""

    def __init__(self, connect: Callable[[Callable[[Samples, bool], None]], Stream]) -> None:
        self._connect = connect
        self._stream: Stream | None = None
        self._arrived = threading.Condition()
        # Each with the time at which it arrived.
        self._blocks: deque[tuple[float, Samples]] = deque()
        self._latest = 0.0
        self._spoken_until = 0.0
        self._resampler: soxr.ResampleStream | None = None
        self._not_before = 0.0
        self._energy: Samples | None = None
        self.level = 0.0

    @property
    def fault(self) -> str | None:
        return self._stream.fault if self._stream else None

    def open(self) -> None:
        self.close()
        self._stream = self._connect(self._on_block)
        self._stream.start()

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()
        self._blocks.clear()
        self._resampler, self.level = None, 0.0

    def start(self, not_before: float) -> None:
        assert self._stream
        self._not_before = not_before + TAIL_S
        self._energy = None
        self._resampler = soxr.ResampleStream(self._stream.rate, SPEECH_RATE, 1)

    def read(self) -> Samples:
        return self._drain(last=False)

    def follow(self) -> tuple[Samples, float]:
        with self._arrived:
            samples, until = self.read(), self._spoken_until
        return samples, until - (self._resampler.delay() / SPEECH_RATE if self._resampler else 0)

    def stop(self) -> Samples:
        until = time.perf_counter() + TAIL_S / 2
        with self._arrived:
            self._arrived.wait_for(lambda: self._latest >= until, timeout=3 * TAIL_S)
        rest = self._drain(last=True)
        self._resampler = None
        return rest

    def _drain(self, *, last: bool) -> Samples:
        with self._arrived:
            blocks = [block for arrived, block in self._blocks if arrived >= self._not_before]
            self._blocks.clear()
        mono = np.zeros(0, np.float32)
        if blocks:
            frames = np.concatenate(blocks)
            # The loudest channel so far. A mix would thin out one live input among many, or cancel a pair.
            energy = frames.var(axis=0) * len(frames)
            self._energy = energy if self._energy is None else self._energy + energy
            mono = np.ascontiguousarray(frames[:, int(np.argmax(self._energy))])
        samples: Samples = self._resampler.resample_chunk(mono, last=last) if self._resampler else mono[:0]
        return samples

    def _on_block(self, frames: Samples, _missed: bool) -> None:
        now = time.perf_counter()
        with self._arrived:
            self._blocks.append((now, frames.copy()))
            while self._resampler is None and self._blocks[0][0] < now - PRE_ROLL_S:
                self._blocks.popleft()
            self._latest = now
            if stream := self._stream:
                self._spoken_until = now - stream.latency_s + len(frames) / stream.rate
            self._arrived.notify()
        loudness = 1 + 20 * math.log10(float(frames.std(axis=0).max()) + 1e-9) / METER_RANGE_DB
        # It falls slowly, so that the eye can follow it.
        self.level = min(1.0, max(loudness, self.level - 0.04, 0.0))
