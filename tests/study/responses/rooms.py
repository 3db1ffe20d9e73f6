"""Synthetic rooms: what a microphone hears of loudspeakers."""

import numpy as np
from scipy import signal

from talkbooth.inference.base.sound import SPEECH_RATE


class Room:
    """`gain_db` is the echo's level over the loudspeakers' signal. Small ones lack bass and distort peaks."""

    def __init__(self, gain_db=-10, delay_s=0.03, ring_s=0.4, small=False, noise_db=-65, seed=0):
        self._random, self._small, self._noise = np.random.default_rng(seed), small, 10 ** (noise_db / 20)
        times = np.arange(round(ring_s * SPEECH_RATE)) / SPEECH_RATE
        ringing = self._random.normal(size=len(times)) * 10 ** (-3 * times / ring_s) * (times > 0.003)
        # The reflections together are half as strong as the direct sound.
        response = ringing * np.sqrt(0.5 / (ringing**2).sum()) + (times == 0)
        if small:
            response = 1.5 * signal.lfilter(*signal.butter(2, 500, "high", fs=SPEECH_RATE), response)
        self._response = np.pad(response, (round(delay_s * SPEECH_RATE), 0)) * 10 ** (gain_db / 20) / 1.5**0.5
        self._tail = np.zeros(len(self._response) - 1)

    def __call__(self, played):
        """For the next part of one stream."""
        if not len(played):
            return played
        sent = np.tanh(3 * played) / 3 if self._small else played
        heard = signal.fftconvolve(sent, self._response)
        heard[: len(self._tail)] += self._tail
        heard, self._tail = np.split(heard, [len(played)])
        return np.clip(heard + self._random.normal(0, self._noise, len(heard)), -1, 1).astype(np.float32)
