"""A microphone that plays clips, a speaker that nobody hears, and a clock that can skip."""

import math
import time

import numpy as np

from talkbooth.inference.base.sound import SPEECH_RATE, Samples, Sound, resample
from talkbooth.study.base.clock import Clock
from talkbooth.study.base.sound_devices import FADE_S, faded

FOLLOWED_S = 30


class SkippingClock:
    def __init__(self) -> None:
        self._skipped = 0.0

    def __call__(self) -> float:
        return time.perf_counter() + self._skipped

    def skip(self, seconds: float) -> None:
        self._skipped += seconds


class _Track:
    """Sounds at their times on the clock, with silence between them."""

    def __init__(self, now: float) -> None:
        self._sounds: list[tuple[int, Samples]] = []
        self._origin, self._given = now, 0

    def add(self, sound: Sound, at: float) -> None:
        self._sounds.append((self._index(at), resample(sound, SPEECH_RATE).samples.copy()))

    def cut(self, at: float) -> None:
        for start, samples in self._sounds:
            rest, count = samples[max(0, self._index(at) - start) :], round(FADE_S * SPEECH_RATE)
            rest[:count], rest[count:] = faded(rest[:count]) if start < self._index(at) else 0, 0

    def until(self, time: float) -> Samples:
        """From where the last call ended."""
        first, self._given = self._given, max(self._given, self._index(time))
        mixed = np.zeros(self._given - first, np.float32)
        for start, samples in self._sounds:
            part = samples[max(0, first - start) : max(0, self._given - start)]
            mixed[max(0, start - first) :][: len(part)] += part
        self._sounds = [each for each in self._sounds if each[0] + len(each[1]) > self._given]
        return mixed

    def _index(self, time: float) -> int:
        return round((time - self._origin) * SPEECH_RATE)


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
        self._track = _Track(clock())
        self._said_until = -math.inf

    @property
    def speaking(self) -> bool:
        return self._clock() < self._said_until

    def say(self, clip: Sound, at: float | None = None) -> None:
        """Into a take with no end, now or at this time on the clock."""
        at = self._clock() if at is None else at
        self._track.add(clip, at)
        self._said_until = max(self._said_until, at + clip.seconds)

    def follow(self) -> tuple[Samples, float]:
        now = self._clock()
        return self._track.until(now), now

    def load(self, clip: Sound) -> None:
        self._samples = resample(clip, SPEECH_RATE).samples

    @property
    def left_s(self) -> float:
        return self._started + len(self._samples) / SPEECH_RATE - self._clock() if self._paced else 0.0

    def start(self, not_before: float) -> None:
        self._started, self._given = self._clock(), 0
        self._track, self._said_until = _Track(self._started), -math.inf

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
        self._track: _Track | None = None
        self._followed_at = -math.inf

    @property
    def waiting_s(self) -> float:
        return max(0.0, self.quiet_at - self._clock())

    @property
    def played_s(self) -> float:
        return self._queued_s - self.waiting_s

    def play(self, sound: Sound, *, opposed: bool = False) -> None:
        start = max(self.quiet_at, self._clock())
        if self._track:
            self._track.add(sound, start)
        self.quiet_at = start + sound.seconds
        self._queued_s += sound.seconds

    def stop(self) -> None:
        self._queued_s, self.quiet_at = 0.0, min(self.quiet_at, self._clock())
        # A skipping clock may have gone a long way since anyone followed.
        if self._track and self._clock() - self._followed_at > FOLLOWED_S:
            self._track = None
        if self._track:
            self._track.cut(self._clock())

    def fade(self) -> float:
        played_s = self.played_s
        self.stop()
        return played_s

    def follow(self) -> tuple[Sound, float]:
        self._followed_at = now = self._clock()
        self._track = self._track or _Track(now)
        return Sound(self._track.until(now), SPEECH_RATE), now
