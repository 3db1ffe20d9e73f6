"""Ambient sound under speech: mixing at a stated ratio, and a few synthetic sounds to mix."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from talkbooth.inference.base.sound import SPEECH_RATE, Sound, resample
from talkbooth.inference.speech.levelling import trim

Wave = NDArray[np.float64]

# The surroundings are heard alone for this long before and after the speech.
EDGE_S = 0.8
LOOP_S = 12
PEAK = 0.95


def mix(speech: Sound, ambient: Sound, snr_db: float) -> Sound:
    """The ratio is of mean power: the speech's, without its silent ends, to that of the ambient sound as used."""
    padded = np.pad(speech.samples, round(EDGE_S * speech.rate)).astype(np.float64)
    around = np.resize(trim(resample(ambient, speech.rate)).samples, len(padded)).astype(np.float64)
    gain = np.sqrt(np.mean(trim(speech).samples ** 2) / np.mean(around**2) / 10 ** (snr_db / 10))
    mixed = padded + gain * around
    return Sound((mixed * min(1.0, PEAK / np.abs(mixed).max())).astype(np.float32), speech.rate)


def synthesise(name: str) -> Sound:
    wave = SYNTHETIC[name](np.arange(LOOP_S * SPEECH_RATE) / SPEECH_RATE)
    return Sound((PEAK * wave / np.abs(wave).max()).astype(np.float32), SPEECH_RATE)


def _noise(times: Wave, low: float, high: float) -> Wave:
    """Between two frequencies, at a power of one."""
    # NumPy keeps this generator's stream fixed for good.
    spectrum = np.fft.rfft(np.random.RandomState(round(low)).standard_normal(len(times)))
    hertz = np.fft.rfftfreq(len(times), 1 / SPEECH_RATE)
    wave: Wave = np.fft.irfft(spectrum * (hertz > low) / (1 + (hertz / high) ** 2), len(times))
    return wave / float(wave.std())


def _tone(hertz: float | Wave, times: Wave) -> Wave:
    return np.asarray(np.sin(2 * np.pi * np.cumsum(np.broadcast_to(hertz, times.shape)) / SPEECH_RATE))


def _strikes(times: Wave, every_s: float, ringing_s: float) -> Wave:
    envelope: Wave = np.exp(-(times % every_s) / ringing_s)
    return envelope


def _swell(times: Wave, every_s: float) -> Wave:
    return np.asarray((1 - np.cos(2 * np.pi * times / every_s)) / 2)


SYNTHETIC: dict[str, Callable[[Wave], Wave]] = {
    "alarm": lambda t: _tone(3100, t) * (t % 1 < 0.5) * (t % 4 < 3),
    "hum": lambda t: _tone(100, t) + 0.5 * _tone(200, t) + 0.3 * _tone(300, t) + 0.2 * _noise(t, 60, 900),
    "knocking": lambda t: (
        (_tone(140, t) + 0.4 * _noise(t, 90, 700)) * _strikes(t, 0.25, 0.02) * (t % 2 < 0.75)
    ),
    "phone": lambda t: _tone(np.where(t % 0.0625 < 0.03, 1000.0, 1300.0), t) * (t % 3 < 1.2),
    "rain": lambda t: _noise(t, 700, 5000) * (1 + 0.8 * np.maximum(0, _noise(t, 10, 60))),
    "siren": lambda t: np.tanh(2 * _tone(650 + 600 * _swell(t, 3), t)),
    "ticking": lambda t: _noise(t, 1800, 4000) * _strikes(t, 0.5, 0.006),
    "traffic": lambda t: _noise(t, 30, 160) + 0.8 * _noise(t, 300, 1200) * _swell(t, 4) ** 2,
    "wind": lambda t: _noise(t, 150, 450) * (0.25 + _swell(t, 3) * (0.4 + _swell(t, 12))),
}
