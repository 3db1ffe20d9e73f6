"""Speech to text with faster-whisper, behind its voice detector."""

import functools
import math
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from talkbooth.inference.base.sound import SPEECH_RATE, Samples
from talkbooth.inference.engines import voice_detector

# Whisper was trained on 30 s windows. It copes with a shorter one that ends in a good stretch of nothing.
FULL_WINDOW_S = 30
LEAST_WINDOW_S = 6
QUICK_MARGIN_S = 3.0
# For a draft that only the chat models read ahead, and that never becomes a transcript.
ROUGH_MARGIN_S = 1.0
# Whisper's own signs of a failed decoding.
LEAST_LOG_PROBABILITY = -1.0
MOST_COMPRESSION = 2.4
# Whisper's own chance of no speech, for a sound that leaves the voice detector in doubt.
MOST_NO_SPEECH = 0.2
# A click or a cough is shorter than any word.
LEAST_SPEECH = round(0.15 * SPEECH_RATE)
# In samples. A quick decoding ends this soon after the last word, however long the take went on, so a draft
# made at a pause and the finished take give the same transcript.
QUICK_TAIL = 1024
# What faster-whisper's own voice filter keeps around speech, and the longest pause that it keeps whole.
PAD = round(0.4 * SPEECH_RATE)
LONGEST_PAUSE = 2 * SPEECH_RATE


@dataclass(frozen=True)
class _Encoded:
    speech: Samples
    window_s: int = 0
    states: object = None
    rough: bool = False


class WhisperEngine:
    """Takes samples at 16 kHz."""

    def __init__(self, path: Path, language: str, device: str, threads: int) -> None:
        from faster_whisper import WhisperModel
        from faster_whisper.tokenizer import Tokenizer

        # On a GPU the weights stay as they are stored. A CPU is fast only with int8.
        precision = "default" if device == "cuda" else "int8"
        self._model = WhisperModel(
            str(path), device=device, compute_type=precision, cpu_threads=threads, local_files_only=True
        )
        tokens, known = self._model.hf_tokenizer, self._model.supported_languages
        if language not in known or tokens.token_to_id(f"<|{language}|>") is None:
            raise ValueError(f"it does not know the language {language!r}. Choose a Whisper that does.")
        self._language = language
        self._draft = _Encoded(np.zeros(0, np.float32))
        self._tokenizer = Tokenizer(tokens, self._model.model.is_multilingual, "transcribe", language)

    def prove(self) -> str:
        """Run a real inference and name the device that did it. CUDA's libraries load only now."""
        quiet = np.zeros(SPEECH_RATE, np.float32)
        self.speech_spans(quiet)
        self._decode_quickly(self._in_window(quiet, LEAST_WINDOW_S), most_tokens=8)
        return str(self._model.model.device)

    def warm_up(self) -> None:
        """Decode in each way that a question can take: a full window, by beam search and then by sampling."""
        quiet = np.zeros(SPEECH_RATE, np.float32)
        for temperature in (0.0, 0.5):
            list(self._model.transcribe(quiet, self._language, temperature=temperature, max_new_tokens=8)[0])

    def speech_spans(self, samples: Samples) -> list[tuple[int, int]]:
        return voice_detector.speech_spans(samples)

    def has_speech(self, samples: Samples) -> bool:
        return voice_detector.holds_a_voice(self._speech_in(samples, quick=False), self._sounds_spoken)

    def transcribe(self, samples: Samples, *, quick: bool, continued: bool = False) -> str:
        """Empty if nobody spoke. Whisper itself turns silence and noise into words, so it never gets them alone.

        A sound is `continued` if words were heard earlier in its take. A faint last word then needs no proof.
        """
        return self._decode(self._encode(samples, quick, continued=continued))

    def begin_draft(self, samples: Samples, *, quick: bool, rough: bool, continued: bool) -> None:
        """The first half of `transcribe`, after which the caller can give up. A `rough` one is cheap and unsure."""
        self._draft = self._encode(samples, quick, rough, continued=continued)

    def finish_draft(self) -> str:
        return self._decode(self._draft)

    def _encode(self, samples: Samples, quick: bool, rough: bool = False, *, continued: bool) -> _Encoded:
        speech = self._speech_in(samples, quick=quick or rough)
        if not (rough or continued or voice_detector.holds_a_voice(speech, self._sounds_spoken)):
            return _Encoded(speech[:0])
        seconds = len(speech) / SPEECH_RATE
        window = seconds + ROUGH_MARGIN_S if rough else max(LEAST_WINDOW_S, seconds + QUICK_MARGIN_S)
        if not (quick or rough) or not seconds or window > FULL_WINDOW_S:
            return _Encoded(speech)
        return replace(self._in_window(speech, math.ceil(window)), rough=rough)

    def _decode(self, encoded: _Encoded) -> str:
        import ctranslate2

        if not len(encoded.speech):
            return ""
        most_tokens = (6 if encoded.rough else 12) * encoded.window_s
        text = self._decode_quickly(encoded, most_tokens) if encoded.window_s else None
        if text is None and not encoded.rough:
            # Decoding falls back on sampling when it is unsure.
            ctranslate2.set_random_seed(0)
            segments, _ = self._model.transcribe(encoded.speech, language=self._language)
            text = "".join(segment.text for segment in segments)
        return text.strip() if text and any(character.isalnum() for character in text) else ""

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

    def _sounds_spoken(self, samples: Samples) -> bool:
        return (
            self._chance_of_no_speech(samples / (2 * np.abs(samples).max())) < MOST_NO_SPEECH
            and self._knows_silence
        )

    @functools.cached_property
    def _knows_silence(self) -> bool:
        """A Whisper that takes even silence for speech has no opinion worth asking."""
        return self._chance_of_no_speech(np.zeros(SPEECH_RATE, np.float32)) >= MOST_NO_SPEECH

    def _chance_of_no_speech(self, samples: Samples) -> float:
        """In a shorter window, it is as low for creaks as for words."""
        prompt = self._tokenizer.sot_sequence
        (result,) = self._model.model.generate(
            self._in_window(samples, FULL_WINDOW_S).states,
            [prompt],
            beam_size=1,
            max_length=4 * len(prompt),
            return_no_speech_prob=True,
        )
        return float(result.no_speech_prob)

    def _in_window(self, speech: Samples, window_s: int) -> _Encoded:
        features = self._model.feature_extractor(speech)[:, :-1]
        padding = window_s * self._model.frames_per_second - features.shape[1]
        return _Encoded(speech, window_s, self._model.encode(np.pad(features, ((0, 0), (0, padding)))))

    def _decode_quickly(self, encoded: _Encoded, most_tokens: int) -> str | None:
        """One greedy pass. None if the result looks wrong."""
        # Timestamps stay on. Without them, Whisper repeats itself in a short window.
        prompt = self._tokenizer.sot_sequence
        # CTranslate2 gives a reply half of `max_length`.
        length = min(448, 2 * most_tokens)
        (result,) = self._model.model.generate(
            encoded.states, [prompt], beam_size=1, max_length=length, return_scores=True
        )
        tokens = result.sequences_ids[0]
        text: str = self._tokenizer.decode(tokens)
        repetitive = len(text.encode()) > MOST_COMPRESSION * len(zlib.compress(text.encode()))
        failed = repetitive or len(tokens) >= length // 2 - len(prompt)
        return None if failed or result.scores[0] < LEAST_LOG_PROBABILITY else text
