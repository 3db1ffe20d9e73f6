"""The words of a turn at one of its pauses."""

from collections.abc import Callable
from dataclasses import dataclass

from talkbooth.inference.base.sound import Samples
from talkbooth.inference.conversation.turn_words import TurnWords, plain
from talkbooth.inference.conversation.voice_cues import is_hummed
from talkbooth.inference.engines.recogniser import RecogniserEngine
from talkbooth.inference.speech.transcriber import Transcriber
from talkbooth.inference.text.phrasing import count_words

# Of voice. The recogniser often mishears so little, or makes words of a cough.
ONE_WORD_S, ONE_WORD_MOST = 0.7, 2


@dataclass(frozen=True)
class TurnTranscriber:
    transcriber: Transcriber
    words: TurnWords
    quick: bool = True

    def transcribe(self, samples: Samples, *, continued: bool, outdated: Callable[[], bool]) -> str | None:
        """None if it became `outdated` half way."""
        worker = self.transcriber.worker()
        worker.call(RecogniserEngine.begin_draft, samples, quick=self.quick, rough=False, continued=continued)
        return None if outdated() else worker.call(RecogniserEngine.finish_draft)

    def spot(self, samples: Samples, voice_s: float) -> str | None:
        """For a short sound over a reply, which waits meanwhile. None if it takes a real transcription to tell."""
        worker, words = self.transcriber.worker(), self.words
        text = worker.call(RecogniserEngine.spot, samples, words.expected)
        if not text or (is_hummed(samples) and not words.interrupts(text)):
            return text if words.is_backchannel(text) else ""
        if not worker.call(RecogniserEngine.has_speech, samples):
            return ""
        if words.is_backchannel(text):
            return text
        if not words.listed or voice_s > ONE_WORD_S or count_words(text) > ONE_WORD_MOST:
            return None
        if words.interrupts(text):
            return text
        # A word that was really said is heard the same with and without the expected ones.
        again = worker.call(RecogniserEngine.spot, samples, "")
        return again if plain(again) == plain(text) or words.interrupts(again) else ""
