"""Synthetic sounds of a room in which nobody speaks. Each seed gives another take of its kind."""

import numpy as np
from scipy import signal

from talkbooth.inference.base.sound import SPEECH_RATE, Sound


def _times(seconds):
    return np.arange(round(seconds * SPEECH_RATE)) / SPEECH_RATE


def _resonating(wave, random, low, high, count=3):
    filters = (
        signal.iirpeak(x, random.uniform(4, 25), SPEECH_RATE) for x in random.uniform(low, high, count)
    )
    return sum(signal.lfilter(*each, wave) for each in filters)


def _pulses(random, seconds, low, high, jitter):
    """Of a surface that sticks and slips, at a rate that wanders."""
    times = _times(seconds)
    hertz = np.interp(
        times, np.linspace(0, seconds, 4), random.uniform(low, high) * random.uniform(0.7, 1.3, 4)
    )
    turns = np.cumsum(hertz * (1 + jitter * random.standard_normal(len(times)))) / SPEECH_RATE
    return np.diff(np.floor(turns), prepend=0) * np.hanning(len(times))


def _creak(random):
    return _resonating(_pulses(random, random.uniform(0.15, 0.8), 40, 350, 0.8), random, 300, 3000)


def _squeak(random):
    return _resonating(_pulses(random, random.uniform(0.1, 0.5), 350, 1200, 0.2), random, 600, 4000)


def _clink(random):
    times = _times(0.5)
    modes = random.uniform(700, 6500, 5)
    return sum(np.sin(2 * np.pi * x * times) * np.exp(-times / random.uniform(0.01, 0.15)) for x in modes)


def _thud(random):
    times = _times(0.3)
    return _resonating(random.standard_normal(len(times)) * np.exp(-times / 0.03), random, 80, 900)


def _rub(random):
    """A scrape, or a breath on the microphone."""
    count = len(_times(random.uniform(0.15, 0.9)))
    return _resonating(random.standard_normal(count) * np.hanning(count), random, 300, 3500)


def _drip(random):
    times = _times(random.uniform(0.04, 0.2))
    return np.sin(2 * np.pi * random.uniform(250, 1200) * (times + 3 * times**2)) * np.exp(
        -4 * times / times[-1]
    )


def _note(random):
    times, hertz = _times(random.uniform(0.2, 0.9)), 110 * 2 ** (random.integers(30) / 12)
    phase = 2 * np.pi * hertz * (times + 0.0003 * np.sin(2 * np.pi * 5 * times))
    return sum(np.sin(n * phase) / n for n in range(1, 9)) * signal.windows.tukey(len(times), 0.3)


def _motor(random):
    return _resonating(_pulses(random, random.uniform(1, 2), 50, 200, 0.1), random, 150, 2500)


KINDS = {
    "creaks": [_creak],
    "squeaks": [_squeak],
    "clinks": [_clink],
    "steps": [_thud],
    "scrapes": [_rub],
    "drips": [_drip],
    "music": [_note],
    "motors": [_motor],
    "kitchen": [_creak, _squeak, _clink, _clink, _thud, _rub, _drip],
}


def noise(kind, seed, seconds=4):
    """Between -50 and -20 dB, with a room's echo and hiss."""
    random = np.random.default_rng([seed, *kind.encode()])
    wave = np.zeros(len(_times(seconds)))
    for _ in range(random.integers(2, 4 * seconds)):
        event = random.choice(KINDS[kind])(random)
        place = wave[random.integers(len(wave)) :][: len(event)]
        place += (random.uniform(0.2, 1) * event / np.abs(event).max())[: len(place)]
    echo = 0.03 * random.standard_normal(4000) * np.exp(-np.arange(4000) / random.uniform(100, 900))
    wave += signal.fftconvolve(wave, echo)[: len(wave)]
    wave = wave / wave.std() + 10 ** random.uniform(-2.5, -0.7) * random.standard_normal(len(wave))
    return Sound(np.clip(wave * 10 ** random.uniform(-2.5, -1), -1, 1).astype(np.float32), SPEECH_RATE)


def at_level(sound, decibels):
    """With half a second of a quiet room on each side."""
    wave = np.pad(sound.samples / sound.samples.std() * 10 ** (decibels / 20), sound.rate // 2)
    return Sound((wave + np.random.default_rng(0).normal(0, 2e-4, len(wave))).astype(np.float32), sound.rate)
