"""A language of tones, one for each word, with a detector, a recogniser and a system that speak it."""

import itertools
import threading

import numpy as np

from talkbooth.inference import Capabilities, ConversationSetup, Phrase, Sound
from talkbooth.inference.base.sound import SPEECH_RATE
from talkbooth.inference.conversation.adapter import AdapterParts, TurnTakingAdapter
from talkbooth.inference.conversation.delay import DelayedConversation
from talkbooth.inference.conversation.turn_taking import TurnTaking
from talkbooth.inference.conversation.turn_transcriber import TurnTranscriber
from talkbooth.inference.conversation.turn_words import TurnWords
from talkbooth.inference.engines.voice_detector import FRAME
from talkbooth.inference.speech.transcriber import Transcriber
from tests.inference.conversation.caller import Caller

WORD_S = 0.32
FIRST_BIN = 30
VOCABULARY = [""]
STORY = ["One two three four five six.", " Seven eight nine ten eleven twelve.", " Thirteen fourteen."]


def tone(hertz, seconds=WORD_S, level=0.5):
    return (level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * SPEECH_RATE)) / SPEECH_RATE)).astype(
        "f4"
    )


def words(text, *, fades=True):
    VOCABULARY.extend(word for word in dict.fromkeys(text.split()) if word not in VOCABULARY)
    bins = [FIRST_BIN + VOCABULARY.index(word) for word in text.split()]
    samples = np.concatenate([tone(each * SPEECH_RATE / FRAME) for each in bins])
    if fades:
        # The end of a sentence: softer, and with no pitch to be held.
        samples[-1600:] = 0.3 * samples[-1600:] + np.random.default_rng(0).normal(0, 0.2, 1600)
    return samples


def cough():
    """The detector takes it for speech, and the recogniser finds no word in it."""
    return tone(FIRST_BIN * SPEECH_RATE / FRAME)


def knock():
    """The detector is in doubt."""
    return tone(500, 0.15, level=0.06)


def detector(samples):
    return np.select([np.abs(samples).reshape(-1, FRAME).max(axis=1) > x for x in (0.1, 0.05)], [1.0, 0.6])


class ToneRecogniser:
    """It stands in for the worker too."""

    def __init__(self):
        self.seconds = []

    def call(self, method, *args, **kwargs):
        return getattr(self, method.__name__)(*args, **kwargs)

    def spot(self, samples, expected):
        self.seconds.append(len(samples) / SPEECH_RATE)
        spectra = np.abs(np.fft.rfft(samples.reshape(-1, FRAME)))
        bins = np.where(spectra.max(axis=1) > 25, spectra.argmax(axis=1) - FIRST_BIN, 0)
        runs = [index for index, run in itertools.groupby(bins) if index and len(list(run)) > 3]
        return " ".join(VOCABULARY[index] if index > 0 else "Thanks." for index in runs)

    def has_speech(self, samples):
        return True

    def begin_draft(self, samples, **_):
        self._text = self.spot(samples, "")

    def finish_draft(self):
        return self._text


class Storyteller:
    """Each word of its reply takes half a second."""

    def __init__(self, script=STORY, **capabilities):
        self.script, self.capabilities = script, Capabilities(live=True, **capabilities)
        self.requests, self.given, self.running = [], 0, threading.Lock()

    def respond(self, request, cancel):
        with self.running:
            self.requests.append(request)
            for piece in self.script(request) if callable(self.script) else self.script:
                self.given += 1
                spoken = isinstance(piece, str)
                yield (
                    Phrase(piece, Sound(tone(200, len(piece.split()) / 2), SPEECH_RATE)) if spoken else piece
                )

    def told(self):
        return [turn.text for turn in self.requests[-1].turns]


def call(system, *, language="en", recogniser=None, setup=None, parts=None, **keys):
    recogniser, turn_taking = recogniser or ToneRecogniser(), TurnTaking(**keys)
    transcriber = TurnTranscriber(Transcriber(lambda: recogniser, quick=True), TurnWords(language))
    adapter = TurnTakingAdapter(
        AdapterParts(system, detector, transcriber, turn_taking, **parts or {}), setup or ConversationSetup()
    )
    return Caller(DelayedConversation(adapter, turn_taking.delay_s) if turn_taking.delay_s else adapter)
