"""Transcribing a question while it is still being spoken."""

import contextlib
import threading
from collections.abc import Callable, Sequence

import numpy as np

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound import SPEECH_RATE, Samples, Sound
from talkbooth.inference.engines.recogniser import PAD, QUICK_TAIL, RecogniserEngine
from talkbooth.inference.engines.voice_detector import FRAME
from talkbooth.inference.speech.transcriber import Transcriber

# Given a draft and whether it may be the whole question, does a little work. True when it has no more to do.
Reader = Callable[[str, bool], bool]

# All in samples.
LOOK_BACK = SPEECH_RATE
DRAFT_EVERY = SPEECH_RATE
# Past this, a draft in mid-speech would take so long that the end of the question might wait for it.
LONGEST_DRAFT = 7 * SPEECH_RATE
# A long question is settled piece by piece at its pauses, so that little is left at its end.
SETTLE_AFTER = 8 * SPEECH_RATE
SETTLE_PAUSE = round(0.3 * SPEECH_RATE)
SETTLE_AT_ANY_PAUSE = 22 * SPEECH_RATE
# A recogniser guesses at the end of a draft that was cut off in mid-speech.
UNSURE_WORDS = 1
# Where no draft is made at the end, the last one in mid-speech has to be recent.
EXACT_DRAFT_EVERY = round(0.6 * SPEECH_RATE)
# A full transcription cannot be stopped. One that is this quick is nearly over if a pause was not the end.
LONGEST_AHEAD, MOST_AHEAD_S = 20 * SPEECH_RATE, 1.2


class StreamingTranscriber:
    """Drafts the transcript as the take arrives, and lets the chat models read each draft ahead.

    A draft made at a pause is the transcript, if the take then ends without another word.
    """

    def __init__(self, transcriber: Transcriber, readers: Sequence[Reader]) -> None:
        self._transcriber = transcriber
        self._readers = readers
        self._audio = np.zeros(0, np.float32)
        self._news = threading.Event()
        self._over = False
        self._looked = 0
        self._speech_start: int | None = None
        self._speech_end = 0
        self._pauses: list[tuple[int, int]] = []
        self._settled_text, self._settled = "", 0
        self._draft_text, self._drafted, self._draft_is_whole = "", 0, False
        self._thread = threading.Thread(target=self._listen, name="listener", daemon=True)
        self._thread.start()

    def feed(self, samples: Samples) -> None:
        if len(samples):
            self._audio = np.concatenate([self._audio, samples])
            self._news.set()

    def finish(self, take: Sound) -> None:
        """`take` is all that was fed. Asking the transcriber for it completes the work."""
        self._over = True
        self._news.set()
        self._transcriber.expect(take, self._complete)

    @property
    def _paused(self) -> bool:
        return self._looked - self._speech_end >= QUICK_TAIL

    @property
    def _behind(self) -> bool:
        """The draft cannot serve as the transcript."""
        return self._speech_end > self._drafted or not self._draft_is_whole

    def _listen(self) -> None:
        # A worker that fails here fails again in `_complete`, where someone is waiting to be told.
        with contextlib.suppress(ResponseError):
            while self._news.wait():
                self._news.clear()
                if self._over:
                    return
                self._look()
                if self._speech_start is not None:
                    self._work(max(self._speech_start, self._drafted))

    def _work(self, covered: int) -> None:
        if cut := self._cut():
            # The person is still speaking, so there is time for the more accurate decoding.
            text = self._transcriber.worker().call(
                RecogniserEngine.transcribe,
                self._audio[self._settled : cut],
                quick=False,
                continued=bool(self._settled_text),
            )
            self._settled_text, self._settled = f"{self._settled_text} {text}".strip(), cut
            self._draft_text, self._drafted, self._draft_is_whole = self._settled_text, cut, False
            self._read_ahead()
        elif self._paused:
            if self._behind and self._draft():
                self._read_ahead()
        elif (
            self._speech_end - covered >= DRAFT_EVERY
            and self._looked - self._settled <= LONGEST_DRAFT
            and self._draft()
        ):
            self._read_ahead()

    def _complete(self) -> str:
        self._thread.join()
        self._look()
        if self._behind or not self._draft_text:
            self._draft()
        return self._draft_text

    def _look(self) -> None:
        audio = self._audio
        if len(audio) == self._looked:
            return
        start = max(0, self._looked - LOOK_BACK) // FRAME * FRAME
        spans = self._transcriber.worker().call(RecogniserEngine.speech_spans, audio[start:])
        self._looked = len(audio)
        for first, last in spans:
            if self._speech_start is None:
                self._speech_start = start + first
            elif start + first > self._speech_end:
                self._pauses.append((self._speech_end, start + first))
            self._speech_end = max(self._speech_end, start + last)

    def _cut(self) -> int | None:
        """The middle of a pause at which to settle what was said before it."""
        pauses = [(end - start, (start + end) // 2) for start, end in self._pauses]
        length, middle = max((p for p in pauses if p[1] >= self._settled + SETTLE_AFTER), default=(0, None))
        overdue = self._looked - self._settled >= SETTLE_AT_ANY_PAUSE
        return middle if length >= SETTLE_PAUSE or overdue else None

    def _outdated(self, end: int, whole: bool) -> bool:
        """Whether work on the sound up to `end` now stands in the way of work on what may be the whole take."""
        self._look()
        return (self._over or self._paused) and (self._speech_end > end or not whole)

    def _draft(self) -> bool:
        """False if it was given up half way."""
        worker, end, whole = self._transcriber.worker(), self._looked, self._paused
        whole |= self._over and end == len(self._audio)
        quick = self._transcriber.quick
        worker.call(
            RecogniserEngine.begin_draft,
            self._audio[self._settled : end],
            quick=quick,
            rough=not whole,
            continued=bool(self._settled_text),
        )
        if self._outdated(end, whole):
            return False
        text = worker.call(RecogniserEngine.finish_draft)
        self._draft_text = f"{self._settled_text} {text}".strip()
        self._drafted, self._draft_is_whole = end, whole
        return True

    def _read_ahead(self) -> None:
        whole = self._draft_is_whole
        text = self._draft_text if whole else " ".join(self._draft_text.split()[:-UNSURE_WORDS])
        for read in self._readers if text else ():
            while not self._over and not self._outdated(self._drafted, whole) and not read(text, whole):
                pass


class ExactTranscriber(StreamingTranscriber):
    """Gives the transcript that the finished take would get with no listener. Its drafts are only read ahead."""

    _transcribed = 0

    def _work(self, covered: int) -> None:
        if not self._paused:
            due = self._speech_end - covered >= EXACT_DRAFT_EVERY and self._looked <= LONGEST_DRAFT
            if due and self._readers and self._draft():
                self._read_ahead()
        elif self._transcribed < self._speech_end <= min(self._looked - PAD, LONGEST_AHEAD):
            worker, end = self._transcriber.worker(), self._looked
            text = worker.call(RecogniserEngine.transcribe_ahead, self._audio[:end], MOST_AHEAD_S)
            if text is not None:
                self._draft_text, self._draft_is_whole = text, True
                self._drafted = self._transcribed = end
                self._read_ahead()

    def _complete(self) -> str:
        self._thread.join()
        return self._transcriber.worker().call(RecogniserEngine.transcribe, self._audio, quick=False)

    def _outdated(self, end: int, whole: bool) -> bool:
        return self._over
