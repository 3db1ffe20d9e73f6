"""Speech to text with faster-whisper, behind its voice detector."""

import zlib
from pathlib import Path

import numpy as np

from talkbooth.inference.hardware.cuda import preload_libraries
from talkbooth.inference.sound import SPEECH_RATE, Samples

# Whisper was trained on 30 s windows. It copes with a shorter one that ends in a good stretch of nothing.
QUICK_WINDOWS_S = (8, 10, 15, 20, 30)
QUICK_MARGIN_S = 3
# Whisper's own signs of a failed decoding.
LEAST_LOG_PROBABILITY = -1.0
MOST_COMPRESSION = 2.4
# A click or a cough is shorter than any word.
LEAST_SPEECH_MS = 150


class WhisperEngine:
    """Takes samples at 16 kHz."""

    def __init__(self, path: Path, language: str, device: str, threads: int) -> None:
        if device == "cuda":
            preload_libraries()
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
        self._tokenizer = Tokenizer(tokens, self._model.model.is_multilingual, "transcribe", language)

    def prove(self) -> str:
        """Run a real inference and name the device that did it. CUDA's libraries load only now."""
        quiet = np.zeros(SPEECH_RATE, np.float32)
        self.speech_spans(quiet)
        self._decode_quickly(quiet, QUICK_WINDOWS_S[0], most_tokens=4)
        return str(self._model.model.device)

    def speech_spans(self, samples: Samples) -> list[tuple[int, int]]:
        """The first and last sample of each stretch of speech, with no padding."""
        from faster_whisper.vad import VadOptions, get_speech_timestamps

        spans = get_speech_timestamps(samples, VadOptions(min_silence_duration_ms=0, speech_pad_ms=0))
        return [(span["start"], span["end"]) for span in spans]

    def has_speech(self, samples: Samples) -> bool:
        return bool(len(self._speech_in(samples)))

    def transcribe(self, samples: Samples, *, quick: bool) -> str:
        """Empty if nobody spoke. Whisper itself turns silence into words, so it never gets any."""
        import ctranslate2

        speech = self._speech_in(samples)
        if not len(speech):
            return ""
        window = next((s for s in QUICK_WINDOWS_S if len(speech) <= (s - QUICK_MARGIN_S) * SPEECH_RATE), None)
        text = self._decode_quickly(speech, window, most_tokens=12 * window) if quick and window else None
        if text is None:
            # Decoding falls back on sampling when it is unsure.
            ctranslate2.set_random_seed(0)
            segments, _ = self._model.transcribe(speech, language=self._language)
            text = "".join(segment.text for segment in segments)
        return text.strip() if any(character.isalnum() for character in text) else ""

    def _speech_in(self, samples: Samples) -> Samples:
        """What faster-whisper's own voice filter keeps: the speech, with 400 ms around it."""
        from faster_whisper.vad import VadOptions, get_speech_timestamps

        spans = get_speech_timestamps(samples, VadOptions(min_speech_duration_ms=LEAST_SPEECH_MS))
        return np.concatenate([samples[:0], *(samples[span["start"] : span["end"]] for span in spans)])

    def _decode_quickly(self, speech: Samples, window_s: int, most_tokens: int) -> str | None:
        """One greedy pass. None if the result looks wrong."""
        features = self._model.feature_extractor(speech)[:, :-1]
        frames = window_s * self._model.frames_per_second
        encoded = self._model.encode(np.pad(features, ((0, 0), (0, frames - features.shape[1]))))
        # Timestamps stay on. Without them, Whisper repeats itself in a short window.
        prompt = self._tokenizer.sot_sequence
        (result,) = self._model.model.generate(
            encoded, [prompt], beam_size=1, max_length=min(448, 2 * most_tokens), return_scores=True
        )
        tokens = result.sequences_ids[0]
        text: str = self._tokenizer.decode(tokens)
        repetitive = len(text.encode()) > MOST_COMPRESSION * len(zlib.compress(text.encode()))
        failed = repetitive or len(tokens) >= min(224, most_tokens) - len(prompt)
        return None if failed or result.scores[0] < LEAST_LOG_PROBABILITY else text
