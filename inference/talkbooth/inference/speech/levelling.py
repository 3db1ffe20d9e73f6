"""Gives every phrase the same rate, edges and loudness, whoever made it."""

import numpy as np

from talkbooth.inference.sound import Sound

# EBU R 128's programme level. Speech has headroom here, so matching seldom touches a peak.
LOUDNESS_LUFS = -23.0
_FRAME_S = 0.01
_EDGE_S = 0.03
_SILENCE_DB = -40.0
_KNEE = 0.9


def loudness(sound: Sound) -> float:
    """Integrated loudness by ITU-R BS.1770, in LUFS. Minus infinity for silence."""
    # It brings in scipy.signal, which takes a second that reading a study should not cost.
    import pyloudnorm

    # The measure needs 400 ms. Repeating a shorter sound keeps its level, where padding would lower it.
    samples = np.resize(sound.samples, max(len(sound.samples), sound.rate // 2))
    return float(pyloudnorm.Meter(sound.rate).integrated_loudness(samples))


def match_loudness(sound: Sound) -> Sound:
    if not sound.samples.any():
        return sound
    # The measure leaves out all that is under -70 LUFS, which can be most of a faint recording.
    raised = Sound(sound.samples / np.abs(sound.samples).max(), sound.rate)
    measured = loudness(raised)
    if not np.isfinite(measured):
        return sound
    samples = raised.samples * 10 ** ((LOUDNESS_LUFS - measured) / 20)
    over = np.abs(samples) > _KNEE
    rounded = _KNEE + (1 - _KNEE) * np.tanh((np.abs(samples[over]) - _KNEE) / (1 - _KNEE))
    samples[over] = np.sign(samples[over]) * rounded
    return Sound(samples.astype(np.float32), sound.rate)


def trim(sound: Sound) -> Sound:
    """Cut off the silence before and after, which is whatever lies 40 dB under the loudest moment."""
    frame = round(_FRAME_S * sound.rate)
    frames = sound.samples[: len(sound.samples) // frame * frame].reshape(-1, frame)
    power = (frames**2).mean(axis=1)
    if not power.any():
        return Sound(sound.samples[:0], sound.rate)
    loud = np.flatnonzero(power >= power.max() * 10 ** (_SILENCE_DB / 10))
    edge = round(_EDGE_S * sound.rate)
    return Sound(sound.samples[max(0, loud[0] * frame - edge) : (loud[-1] + 1) * frame + edge], sound.rate)
