"""What the sound of a voice says about whose turn it is, in any language. Samples are at 16 kHz."""

import numpy as np
from numpy.typing import NDArray

from talkbooth.inference.base.sound import SPEECH_RATE, Samples

_WINDOW, _STEP = 640, 320
_HERTZ = np.fft.rfftfreq(2 * _WINDOW, 1 / SPEECH_RATE)
# Of the power of the loudest window.
_VOICED = 0.02
# The most power that closed lips leave above so many hertz. "Fifteen" passes the first test, and not the second.
_HUM_SHARES = {600: 0.025, 1200: 0.006}
_PITCH_LAGS = slice(SPEECH_RATE // 400, SPEECH_RATE // 70)
_PERIODIC = 0.5
# A drawn-out word or an "uh" holds its pitch, where a sentence's end falls or rises.
_HELD_WINDOWS, _HELD_SEMITONES = 10, 1.0
# A voice that breaks off still has this share of its usual power in its last windows.
_LAST_WINDOWS, _FULL_POWER = 4, 1.0


def _voiced_spectra(samples: Samples) -> NDArray[np.float64]:
    padded = np.pad(samples.astype(np.float64), (0, max(0, _WINDOW - len(samples))))
    windows = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::_STEP]
    spectra = np.abs(np.fft.rfft(windows * np.hanning(_WINDOW), 2 * _WINDOW)) ** 2 * (_HERTZ > 70) + 1e-20
    power = spectra.sum(axis=1)
    voiced: NDArray[np.float64] = spectra[power >= _VOICED * power.max()]
    return voiced


def is_hummed(samples: Samples) -> bool:
    spectra = _voiced_spectra(samples)
    return all(spectra[:, hertz < _HERTZ].sum() < most * spectra.sum() for hertz, most in _HUM_SHARES.items())


def breaks_off(samples: Samples) -> bool:
    """Whether the voice ends at full strength or on a held pitch, as it does in mid-sentence."""
    spectra = _voiced_spectra(samples)
    power = spectra.sum(axis=1)
    if power[-_LAST_WINDOWS:].mean() >= _FULL_POWER * np.median(power):
        return True
    likeness = np.fft.irfft(spectra[-_HELD_WINDOWS:])
    peaks = likeness[:, _PITCH_LAGS] / likeness[:, :1]
    lags = (_PITCH_LAGS.start + peaks.argmax(axis=1))[peaks.max(axis=1) > _PERIODIC]
    return bool(len(lags) >= _HELD_WINDOWS - 1 and 12 * np.log2(lags.max() / lags.min()) < _HELD_SEMITONES)
