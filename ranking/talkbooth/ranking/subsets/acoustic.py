"""Numbers that describe how recordings sound."""

from collections.abc import Sequence

import numpy as np

from talkbooth.ranking.arrays import Floats

_WINDOW, _HOP, _BANDS = 400, 160, 24


def spectral_statistics(samples: Floats, rate: int) -> Floats:
    """The mean, spread and rate of change of log energy in mel bands, and the log of the length.

    They reflect the voice, the room and the microphone, and neither the volume nor the words.
    """
    from scipy.signal import spectrogram

    samples = np.pad(samples, (0, max(0, _WINDOW + _HOP - len(samples))))
    hertz, _, power = spectrogram(samples, rate, "hann", _WINDOW, _WINDOW - _HOP)
    mels = np.log1p(hertz / 700)
    filters = (1 - np.abs(mels / mels[-1] * (_BANDS + 1) - np.arange(1, _BANDS + 1)[:, None])).clip(0)
    energy = np.log(filters @ power / (power.mean() or 1) + 1e-6)
    change = np.abs(np.diff(energy)).mean(axis=1)
    return np.concatenate([energy.mean(axis=1), energy.std(axis=1), change, [np.log(len(samples))]])


def standardised(rows: Sequence[Floats]) -> Floats:
    spread = np.std(rows, axis=0)
    return np.asarray((np.array(rows) - np.mean(rows, axis=0)) / np.where(spread > 1e-9, spread, 1))
