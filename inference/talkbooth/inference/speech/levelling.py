"""Gives every phrase the same rate, edges and loudness, whoever made it."""

import numpy as np
import soxr
from numpy.typing import NDArray

from talkbooth.inference.base.sound import Samples, Sound

# EBU R 128's programme level. Speech has headroom here, so matching seldom touches a peak.
LOUDNESS_LUFS = -23.0
_FRAME_S = 0.01
_EDGE_S = 0.03
_SILENCE_DB = -40.0
_KNEE = 0.9
# For a sound that arrives in parts: the least that its first gain rests on, and the most that any does.
_FIRST_S = 0.7
_FIRST_PEAK = 0.05
_MEASURED_S = 20
_FAINTEST_PEAK = 0.005


def loudness(sound: Sound) -> float:
    """Integrated loudness by ITU-R BS.1770, in LUFS. Minus infinity for silence."""
    # It brings in scipy.signal, which takes a second that reading a study should not cost.
    import pyloudnorm

    # The measure needs 400 ms. Repeating a shorter sound keeps its level, where padding would lower it.
    samples = np.resize(sound.samples, max(len(sound.samples), sound.rate // 2))
    return float(pyloudnorm.Meter(sound.rate).integrated_loudness(samples))


def match_loudness(sound: Sound) -> Sound:
    gain = _gain_for(sound)
    return sound if gain is None else _limited(sound.samples * gain, sound.rate)


def trim(sound: Sound) -> Sound:
    """Cut off the silence before and after, which is whatever lies 40 dB under the loudest moment."""
    return Sound(sound.samples[slice(*_loud_part(sound))], sound.rate)


class StreamLeveller:
    """Resamples, trims and levels one sound that arrives in parts, with no click or pause between them."""

    def __init__(self, rate: int, *, trims: bool, matches: bool) -> None:
        self._rate, self._trims, self._matches = rate, trims, matches
        self._resampler: soxr.ResampleStream | None = None
        self._samples: Samples = np.zeros(0, np.float32)
        self._given = 0
        self._gain: float | None = None

    def feed(self, part: Sound, *, last: bool) -> Sound:
        """As much as is settled. Silence is held back until more sound shows that it is not the end."""
        self._resampler = self._resampler or soxr.ResampleStream(part.rate, self._rate, 1)
        samples = np.concatenate([self._samples, self._resampler.resample_chunk(part.samples, last)])
        self._samples = samples
        start, end = _loud_part(Sound(samples, self._rate))
        # The first gain must come from speech, and not from the breath or the hiss before it.
        is_speech = end - start >= _FIRST_S * self._rate and np.abs(samples).max() >= _FIRST_PEAK
        if not (self._given or last or is_speech):
            return Sound(samples[:0], self._rate)
        start, end = (start, end) if self._trims else (0, len(samples))
        settled, self._given = samples[self._given or start : end], max(self._given, end)
        recent = Sound(samples[max(start, end - _MEASURED_S * self._rate) : end], self._rate)
        if not (self._matches and len(settled) and (gain := _gain_for(recent) or self._gain)):
            return Sound(settled, self._rate)
        ramp, self._gain = np.linspace(self._gain or gain, gain, len(settled)), gain
        return _limited(settled * ramp, self._rate)


class RunningLeveller:
    """Levels a voice as it arrives, by the speech so far. Nothing waits, so its first moment may be unlevelled."""

    def __init__(self) -> None:
        self._speech: Samples = np.zeros(0, np.float32)
        self._unmeasured_s = 0.0
        self._gain = 1.0

    def feed(self, part: Sound) -> Sound:
        before = self._gain
        if np.abs(part.samples).max(initial=0) >= _FAINTEST_PEAK:
            self._speech = np.concatenate([self._speech, part.samples])[-_MEASURED_S * part.rate :]
            self._unmeasured_s += part.seconds
        if self._unmeasured_s >= _FIRST_S:
            self._gain, self._unmeasured_s = _gain_for(Sound(self._speech, part.rate)) or before, 0.0
        ramp = np.interp(np.arange(len(part.samples)), [0, _EDGE_S * part.rate], [before, self._gain])
        return _limited(part.samples * ramp, part.rate)


def _gain_for(sound: Sound) -> float | None:
    if not sound.samples.any():
        return None
    # The measure leaves out all that is under -70 LUFS, which can be most of a faint recording.
    peak = float(np.abs(sound.samples).max())
    measured = loudness(Sound(sound.samples / peak, sound.rate))
    return 10 ** ((LOUDNESS_LUFS - measured) / 20) / peak if np.isfinite(measured) else None


def _limited(samples: NDArray[np.floating], rate: int) -> Sound:
    over = np.abs(samples) > _KNEE
    rounded = _KNEE + (1 - _KNEE) * np.tanh((np.abs(samples[over]) - _KNEE) / (1 - _KNEE))
    samples[over] = np.sign(samples[over]) * rounded
    return Sound(samples.astype(np.float32), rate)


def _loud_part(sound: Sound) -> tuple[int, int]:
    frame = round(_FRAME_S * sound.rate)
    frames = sound.samples[: len(sound.samples) // frame * frame].reshape(-1, frame)
    power = (frames**2).mean(axis=1)
    if not power.any():
        return 0, 0
    loud = np.flatnonzero(power >= power.max() * 10 ** (_SILENCE_DB / 10))
    edge = round(_EDGE_S * sound.rate)
    return max(0, loud[0] * frame - edge), min(len(sound.samples), (loud[-1] + 1) * frame + edge)
