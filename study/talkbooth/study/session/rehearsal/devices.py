"""A microphone that plays clips, a speaker that only keeps time, and a clock that can skip."""

import math
import time

import numpy as np

from talkbooth.inference.base.sound import SPEECH_RATE, Samples, Sound, resample
from talkbooth.study.base.clock import Clock


class SkippingClock:
    def __init__(self) -> None:
        self._skipped = 0.0

    def __call__(self) -> float:
        return time.perf_counter() + self._skipped

    def skip(self, seconds: float) -> None:
        self._skipped += seconds


class _SimulatedDevice:
    fault = None

    def open(self) -> None:
        return

    def close(self) -> None:
        return


class ClipMicrophone(_SimulatedDevice):
    """Each take is the clip last loaded. With `paced`, it arrives as fast as it was spoken."""

    level = 0.0

    def __init__(self, clock: Clock, *, paced: bool) -> None:
        self._clock = clock
        self._paced = paced
        self._samples: Samples = np.zeros(0, np.float32)
        self._started = 0.0
        self._given = 0

    def load(self, clip: Sound) -> None:
        self._samples = resample(clip, SPEECH_RATE).samples

    @property
    def left_s(self) -> float:
        return self._started + len(self._samples) / SPEECH_RATE - self._clock() if self._paced else 0.0

    def start(self, not_before: float) -> None:
        self._started, self._given = self._clock(), 0

    def read(self) -> Samples:
        return self._up_to(round((self._clock() - self._started) * SPEECH_RATE) if self._paced else 0)

    def stop(self) -> Samples:
        return self._up_to(len(self._samples))

    def _up_to(self, end: int) -> Samples:
        start, self._given = self._given, max(self._given, end)
        return self._samples[start : self._given]


class SilentSpeaker(_SimulatedDevice):
    underruns = 0

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._queued_s = 0.0
        self.quiet_at = -math.inf

    @property
    def waiting_s(self) -> float:
        return max(0.0, self.quiet_at - self._clock())

    @property
    def played_s(self) -> float:
        return self._queued_s - self.waiting_s

    def play(self, sound: Sound) -> None:
        self.quiet_at = max(self.quiet_at, self._clock()) + sound.seconds
        self._queued_s += sound.seconds

    def stop(self) -> None:
        self._queued_s, self.quiet_at = 0.0, min(self.quiet_at, self._clock())
