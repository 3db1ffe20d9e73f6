"""Taking the loudspeakers' sound out of the microphone's."""

import statistics
from collections import deque

import numpy as np
import pywebrtc_audio

from talkbooth.inference.base.sound import SPEECH_RATE, Samples

# The canceller's frame.
STEP = SPEECH_RATE // 100
# The canceller must get a sound before its echo, even if a device reports too long a delay.
LEAD = 4 * STEP
# The latest that an echo begins, and how much of the microphone's sound the room is judged on.
LATEST, WINDOW = SPEECH_RATE // 2, SPEECH_RATE
JUDGED_EVERY = 8
PLAYING_POWER = 1e-6
# In standard deviations of the correlation between what was played and what was heard.
ECHO_PEAK, NO_PEAK = 14, 8
# Of the power that was played. With more at the microphone, a voice could be hiding an echo.
QUIET = 0.01
# By frames of playback, the power that the canceller may leave of an echo, as a share of that echo's.
LEARNT, LEFT_DB = (30, 50, 170, 300, 600), (20, 6, 6, -10, -17)
ABOVE_NOISE = 6
# For each frame: an echo's decay in a room that rings for a second, and the rise of the noise's estimate.
DECAY, RISE = 0.87, 1.002
# A sound with so many times the echo's power needs no canceller, which would only mar it.
FAR_ABOVE = 100
# For so long after a voice, the gate stays open, and the canceller is passed by.
OPEN_FRAMES, PASSED_FRAMES = 25, 5


class EchoRemover:
    """WebRTC's canceller, with two faults made good.

    It lets syllables through, in a first sentence at full strength. So a gate follows it, which opens only for
    more than could be left of an echo. With no echo to learn from, it mutes the user for seconds. So it is
    passed by while the room shows none.
    """

    def __init__(self) -> None:
        self._canceller = pywebrtc_audio.EchoCanceller(SPEECH_RATE)
        self._heard: Samples = np.zeros(WINDOW, np.float32)
        self._played: Samples = np.zeros(WINDOW + LATEST, np.float32)
        self._couplings: deque[float] = deque(maxlen=50)
        self._frames = self._learnt = self._open = self._passed = self._delay = 0
        self._echo, self._noise, self._gain = 0.0, 1.0, 1.0
        # What is heard just now has nothing of what was played.
        self._unlike = False
        self.has_echo: bool | None = None
        """None until enough has been played to tell."""

    @property
    def coupling(self) -> float:
        """The echo's power as a share of what is played."""
        return statistics.median_low(self._couplings or [0.0])

    def remove(self, heard: Samples, played: Samples) -> Samples:
        """Both are whole frames, and `played` is `LEAD` samples ahead."""
        frames = map(self._remove, heard.reshape(-1, STEP), played.reshape(-1, STEP))
        return np.concatenate([heard[:0], *frames])

    def _remove(self, heard: Samples, played: Samples) -> Samples:
        clean = self._canceller.process(heard, played)
        self._heard = np.concatenate([self._heard[STEP:], heard])
        self._played = np.concatenate([self._played[STEP:], played])
        self._frames += 1
        self._noise = min(RISE * self._noise, float(heard.var()) + 1e-9)
        if self._frames % JUDGED_EVERY == 0:
            self._unlike = False
            if self._played[-LATEST:].var() > PLAYING_POWER:
                self._judge_room()
        if self.has_echo:
            return self._gated(heard, clean)
        return heard if self.has_echo is False or self._unlike else clean

    def _judge_room(self) -> None:
        if not self.has_echo:
            spectra = np.fft.rfft(self._played, 2 * WINDOW), np.fft.rfft(self._heard, 2 * WINDOW)
            cross = spectra[0] * spectra[1].conj()
            likeness = abs(np.fft.irfft(cross / (abs(cross) + 1e-12))[LATEST:0:-1])
            # The echo of this much must have come by now.
            earlier = self._played[LATEST:-LATEST].var()
            peak = likeness.max() / (np.sqrt(np.mean(likeness**2)) + 1e-12)
            self._unlike = earlier > 100 * PLAYING_POWER and peak < NO_PEAK
            if peak > ECHO_PEAK:
                self.has_echo, self._delay = True, int(likeness.argmax())
            elif self._unlike and self._heard.var() < QUIET * earlier:
                self.has_echo = False
        if self.has_echo and (source := self._played[LATEST - self._delay :][:WINDOW].var()) > PLAYING_POWER:
            self._couplings.append(float(self._heard.var() / source))

    def _gated(self, heard: Samples, clean: Samples) -> Samples:
        source = float(self._played[-self._delay - 2 * STEP :][: 3 * STEP].var())
        self._learnt += source > PLAYING_POWER
        self._echo = max(self.coupling * source, DECAY * self._echo)
        left = self._echo * 10 ** (np.interp(self._learnt, LEARNT, LEFT_DB) / 10)
        is_voice = clean.var() > max(left, ABOVE_NOISE * self._noise)
        self._open = OPEN_FRAMES if is_voice else max(0, self._open - 1)
        before, self._gain = self._gain, float(self._open > 0 or self._echo < self._noise / 100)
        stands_out = heard.var() > max(FAR_ABOVE * self._echo, ABOVE_NOISE * self._noise)
        self._passed = PASSED_FRAMES if stands_out else max(0, self._passed - 1)
        return heard if self._passed else clean * np.linspace(before, self._gain, STEP, dtype=np.float32)
