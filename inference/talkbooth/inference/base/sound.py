"""Mono sound in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]

# Whisper, its voice detector and the audio models all listen at this rate.
SPEECH_RATE = 16_000


# Compared by identity, so that work done on one take can be looked up by that take.
@dataclass(frozen=True, eq=False)
class Sound:
    """One channel of float32 samples between -1 and 1, and their rate in hertz."""

    samples: Samples
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def __reduce__(self) -> tuple[object, tuple[bytes, int]]:
        # As bytes, since a worker can have another NumPy, and one version cannot read another's pickles.
        return _from_bytes, (np.asarray(self.samples, np.float32).tobytes(), self.rate)


def _from_bytes(samples: bytes, rate: int) -> Sound:
    return Sound(np.frombuffer(samples, np.float32).copy(), rate)


def resample(sound: Sound, rate: int) -> Sound:
    if sound.rate == rate:
        return sound
    # Here, since a user's system imports this module where there may be nothing but NumPy.
    import soxr

    return Sound(soxr.resample(sound.samples, sound.rate, rate), rate)


def silence(seconds: float, rate: int) -> Sound:
    return Sound(np.zeros(round(seconds * rate), np.float32), rate)


def join(sounds: Sequence[Sound]) -> Sound:
    """One or more sounds end to end, at the rate of the first."""
    rate = sounds[0].rate
    return Sound(np.concatenate([resample(sound, rate).samples for sound in sounds]), rate)
