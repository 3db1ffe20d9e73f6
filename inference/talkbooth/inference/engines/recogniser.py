"""The role of a recogniser: speech in, text out, behind the voice detector."""

import math
import time
from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from talkbooth.inference.base.sound import SPEECH_RATE, Samples
from talkbooth.inference.engines import voice_detector
from talkbooth.inference.engines.engine import Engine

# A click or a cough is shorter than any word.
LEAST_SPEECH = round(0.15 * SPEECH_RATE)
# In samples. A quick decoding ends this soon after the last word, however long the take went on, so a draft
# made at a pause and the finished take give the same transcript.
QUICK_TAIL = 1024
# What faster-whisper's own voice filter keeps around speech, and the longest pause that it keeps whole.
PAD = round(0.4 * SPEECH_RATE)
LONGEST_PAUSE = 2 * SPEECH_RATE


class RecogniserEngine(Engine):
    """Takes samples at 16 kHz. Recognisers turn silence and noise into words, so they never get them alone."""

    role = "whisper"
    has_rough_drafts: ClassVar[bool] = False
    """Whether a rough draft costs much less than `recognise`."""
    _ahead: tuple[Samples, str] | None = None
    _latest_s = math.inf

    @abstractmethod
    def recognise(self, speech: Samples) -> str:
        """The words of a sound that holds a voice."""

    def prove(self) -> str:
        quiet = np.zeros(SPEECH_RATE, np.float32)
        self.speech_spans(quiet)
        self.recognise(quiet)
        return self.device

    def speech_spans(self, samples: Samples) -> list[tuple[int, int]]:
        return voice_detector.speech_spans(samples)

    def has_speech(self, samples: Samples) -> bool:
        return voice_detector.holds_a_voice(self._speech_in(samples, quick=False), self._sounds_spoken)

    def transcribe(self, samples: Samples, *, quick: bool, continued: bool = False) -> str:
        """Empty if nobody spoke.

        A sound is `continued` if words were heard earlier in its take. A faint last word then needs no proof.
        """
        start, speech = time.perf_counter(), self._speech_in(samples, quick=quick)
        ahead, self._ahead = self._ahead, None
        if ahead and not (quick or continued) and np.array_equal(ahead[0], speech):
            return ahead[1]
        if text := self._begin(speech, quick, False, continued)():
            self._latest_s = time.perf_counter() - start
        return text

    def transcribe_ahead(self, samples: Samples, most_s: float) -> str | None:
        """For a take that may be over. If it holds the very same speech in the end, `transcribe` has no work left.

        None while more silence would still be kept with the speech, or if the last take took more than `most_s`.
        """
        if self._latest_s > most_s or any(end + PAD > len(samples) for _, end in self.speech_spans(samples)):
            return None
        text = self.transcribe(samples, quick=False)
        self._ahead = (self._speech_in(samples, quick=False), text)
        return text

    def spot(self, samples: Samples, expected: str) -> str:
        """A quick guess at a word or two, which may well be among the `expected`. Empty if nobody spoke."""
        return self._spot(samples, expected) if voice_detector.holds_a_voice(samples, lambda _: True) else ""

    def begin_draft(self, samples: Samples, *, quick: bool, rough: bool, continued: bool) -> None:
        """The first half of `transcribe`, after which the caller can give up. A `rough` one is cheap and unsure."""
        self._draft = self._begin(self._speech_in(samples, quick=quick or rough), quick, rough, continued)

    def finish_draft(self) -> str:
        return self._draft()

    def _begin(self, speech: Samples, quick: bool, rough: bool, continued: bool) -> Callable[[], str]:
        if not (
            len(speech) and (rough or continued or voice_detector.holds_a_voice(speech, self._sounds_spoken))
        ):
            return lambda: ""
        finish = self._first_half(speech, quick=quick, rough=rough)
        return lambda: text if any(map(str.isalnum, text := finish().strip())) else ""

    def _first_half(self, speech: Samples, *, quick: bool, rough: bool) -> Callable[[], str]:
        """Returns the second half. An engine that has shortcuts, or can stop half way, overrides this."""
        return lambda: self.recognise(speech)

    def _spot(self, samples: Samples, expected: str) -> str:
        return self.transcribe(samples, quick=True)

    def _sounds_spoken(self, samples: Samples) -> bool:
        """A second opinion on a sound that leaves the voice detector in doubt."""
        return False

    def _speech_in(self, samples: Samples, *, quick: bool) -> Samples:
        """The speech, with a little of the silence around it."""
        stretches: list[tuple[int, int]] = []
        for start, end in self.speech_spans(samples):
            if stretches and start - stretches[-1][1] < LONGEST_PAUSE:
                start = stretches.pop()[0]
            stretches.append((start, end))
        stretches = [(start, end) for start, end in stretches if end - start > LEAST_SPEECH]
        if quick and stretches:
            samples = samples[: stretches[-1][1] + QUICK_TAIL]
        return np.concatenate(
            [samples[:0], *(samples[max(0, start - PAD) : end + PAD] for start, end in stretches)]
        )
