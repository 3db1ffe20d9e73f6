"""Finds where speech starts and stops in the microphone's sound, as it arrives."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from talkbooth.inference.base.sound import SPEECH_RATE, Samples
from talkbooth.inference.engines.voice_detector import FRAME

# Given whole frames of one stream, in order, it gives the chance of speech in each.
Detector = Callable[[Samples], Samples]

FRAME_S = FRAME / SPEECH_RATE
# Chances of speech. Two clear frames in a row start a stretch, or three doubtful ones.
ONSET, ONSET_SUM = 0.5, 1.5
GOES_ON = 0.4
CLEAR = 0.8
# A faint voice is never clear, but it lasts.
FAIR, FAIR_FRAMES = 0.6, 8
# Any shorter, and the closures within words would start transcriptions.
PAUSE_FRAMES = 3
# Kept before a stretch, since the detector is late for a soft first sound.
LEAD_FRAMES = 20


@dataclass
class SpeechStretch:
    """Sound that may be speech, between two pauses."""

    start_s: float
    end_s: float
    peak: float = 0.0
    fair_frames: int = 0

    @property
    def is_voice(self) -> bool:
        """Likely enough to be worth a transcription."""
        return self.peak >= CLEAR or self.fair_frames >= FAIR_FRAMES


class SpeechTracker:
    """Its clock is the sound that has been judged, so a slow detector never makes a pause seem longer."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._thread = ThreadPoolExecutor(1, "voice detector")
        self._rest: Samples = np.zeros(0, np.float32)
        self._waiting: deque[tuple[Samples, Future[Samples]]] = deque()
        self._frames = self._quiet = 0
        self._rising: list[float] = []
        self.recent: deque[Samples] = deque(maxlen=LEAD_FRAMES)
        self.stretch: SpeechStretch | None = None

    @property
    def now_s(self) -> float:
        return self._frames * FRAME_S

    @property
    def is_quiet(self) -> bool:
        """No speech goes on, and none seems about to."""
        return not self.stretch and not self._rising

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def hear(self, samples: Samples) -> None:
        joined = np.concatenate([self._rest, np.nan_to_num(samples)], dtype=np.float32)
        whole, self._rest = np.split(joined, [len(joined) // FRAME * FRAME])
        if len(whole):
            self._waiting.append((whole, self._thread.submit(self._detector, whole)))

    def advance(self) -> Iterator[Samples]:
        """Each frame that has been judged since the last call. `stretch` and `now_s` move along with them."""
        while self._waiting and self._waiting[0][1].done():
            samples, chances = self._waiting.popleft()
            for frame, chance in zip(samples.reshape(-1, FRAME), chances.result(), strict=True):
                self._frames += 1
                self.recent.append(frame)
                self._note(float(chance))
                yield frame

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _note(self, chance: float) -> None:
        chances = [chance]
        if not self.stretch:
            self._rising = [*self._rising, chance] if chance >= ONSET else []
            if sum(self._rising) < ONSET_SUM:
                return
            self.stretch = SpeechStretch(self.now_s - len(self._rising) * FRAME_S, self.now_s)
            chances, self._rising = self._rising, []
        self._quiet = 0 if chance >= GOES_ON else self._quiet + 1
        if not self._quiet:
            self.stretch.end_s = self.now_s
            self.stretch.peak = max(self.stretch.peak, *chances)
            self.stretch.fair_frames += sum(each >= FAIR for each in chances)
        elif self._quiet >= PAUSE_FRAMES:
            self.stretch = None
