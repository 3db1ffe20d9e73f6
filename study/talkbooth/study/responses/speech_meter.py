"""Where speech lies in a track, by one rule for every system."""

from array import array
from collections.abc import Callable, Iterator

import numpy as np

from talkbooth.inference.base.sound import SPEECH_RATE, Samples
from talkbooth.inference.engines.voice_detector import FRAME

Span = tuple[float, float]

# The edges of a stretch are found in parts of a frame.
PARTS = 4
PART_S = FRAME / PARTS / SPEECH_RATE
# Chances of speech.
STARTS, GOES_ON = 0.5, 0.35
# In frames: a pause that ends a stretch, the shortest stretch, and how late the detector can be.
PAUSE, SHORTEST, LATE = 6, 2, 5
# An edge is so far below the stretch's greatest power, yet above the noise beside it.
FAINTEST, LOUDEST_EDGE, ABOVE_NOISE = 3e-4, 0.03, 5
AUDIBLE = 1e-3


def audible(samples: Samples) -> Samples:
    """The detector for a track that holds nothing but a voice."""
    return np.array(samples.reshape(-1, FRAME).std(axis=1) > AUDIBLE, np.float32)


class SpeechMeter:
    """The detector says whether a sound is speech. It is late by up to 0.1 s, so the sound's power says when."""

    def __init__(self, detector: Callable[[Samples], Samples]) -> None:
        self._detector = detector
        self._rest: Samples = np.zeros(0, np.float32)
        self._power = array("f")
        self._frames = self._settled = 0
        self._open: tuple[int, int] | None = None

    @property
    def speaking(self) -> bool:
        return self._open is not None

    def measure(self, samples: Samples, *, last: bool = False) -> Iterator[Span]:
        """The stretches that these samples bring to an end."""
        joined = np.concatenate([self._rest, samples])
        whole, self._rest = np.split(joined, [len(joined) // FRAME * FRAME])
        self._power.extend(whole.reshape(-1, FRAME // PARTS).var(axis=1))
        for chance in self._detector(whole) if len(whole) else ():
            self._frames += 1
            if chance >= (GOES_ON if self._open else STARTS):
                self._open = (self._open[0] if self._open else self._frames - 1), self._frames
            elif self._open and self._frames - self._open[1] >= PAUSE:
                yield from self._close()
        if last:
            yield from self._close()

    def _close(self) -> Iterator[Span]:
        frames, self._open = self._open, None
        if frames is None or frames[1] - frames[0] < SHORTEST:
            return
        first, last = max(self._settled, (frames[0] - LATE) * PARTS), (frames[1] + 1) * PARTS
        power = np.array(self._power[first:last])

        def above(noise: "array[float]") -> list[int]:
            least = np.clip(
                ABOVE_NOISE * np.median(noise or [0.0]), FAINTEST * power.max(), LOUDEST_EDGE * power.max()
            )
            return [first + int(part) for part in np.flatnonzero(power >= least)]

        start = above(self._power[max(0, first - PAUSE * PARTS) : first])[0]
        self._settled = above(self._power[last : self._frames * PARTS])[-1] + 1
        yield round(start * PART_S, 3), round(self._settled * PART_S, 3)
