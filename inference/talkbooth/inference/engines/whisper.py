"""Speech to text with faster-whisper."""

import functools
import math
import os
import re
import struct
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.machine import MB, Hardware
from talkbooth.inference.base.sound import SPEECH_RATE, Samples
from talkbooth.inference.base.stored_model import Sizes, StoredModel
from talkbooth.inference.engines.engine import EngineOptions, ModelFacts
from talkbooth.inference.engines.listing import Listing, read_json, require
from talkbooth.inference.engines.recogniser import RecogniserEngine

if TYPE_CHECKING:
    from talkbooth.inference.engines.convert.checkpoint import Checkpoint, Conversion

FILES = (
    "model.bin",
    "config.json",
    "tokenizer.json",
    "preprocessor_config.json",
    "vocabulary.json",
    "vocabulary.txt",
)
# CTranslate2's numbers for the types of weights. A model is named after the first that it holds.
WEIGHT_TYPES = {1: "int8", 2: "int16", 0: "float32", 4: "float16", 5: "bfloat16"}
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
SPOT_TOKENS = 10
# In a short window, a lone word is said over and over.
_REPEATS = re.compile(r"\A(.+?)([.!?。]) ?\1(?!\w).*")


class WhisperEngine(RecogniserEngine):
    source = "a CTranslate2 Whisper folder or a Whisper checkpoint"
    libraries = ("faster-whisper", "ctranslate2")
    opens_folder = True
    has_rough_drafts = True
    conversion_space = 0.6

    @classmethod
    def select(cls, listing: Listing) -> Sequence[str] | None:
        if "model.bin" not in listing.inside:
            return None
        require(listing.inside, "tokenizer.json", "Copy it from the Whisper checkpoint that was converted.")
        require(listing.inside, "config.json", "Convert the model again.")
        if "vocabulary.txt" not in listing.inside:
            require(listing.inside, "vocabulary.json", "Convert the model again.")
        return [listing.prefix + name for name in FILES if name in listing.inside]

    @classmethod
    def check(cls, files: Sequence[Path]) -> ModelFacts:
        for path in files:
            if path.suffix == ".json" and path.name != "vocabulary.json":
                read_json(path)
        try:
            return ModelFacts(_weight_type(files[0]))
        except struct.error:
            raise ModelError(f"{files[0].name} is truncated. Copy or download it again.") from None

    @classmethod
    def conversion(cls, checkpoint: "Checkpoint", quantization: str | None) -> "Conversion | None":
        if checkpoint.model_type != "whisper":
            return None
        from talkbooth.inference.engines.convert import whisper

        return whisper.prepare(checkpoint, quantization)

    @classmethod
    def memory(cls, sizes: Sizes, device: str, contexts: Iterable[int]) -> int:
        return round(1.3 * sizes.weights) + 250 * MB

    @classmethod
    def gpu_obstacle(cls, hardware: Hardware) -> str | None:
        return hardware.card_obstacles().get("whisper")

    @classmethod
    def identity(cls, model: StoredModel) -> str:
        return model.sha256

    def __init__(self, path: Path, options: EngineOptions) -> None:
        from faster_whisper import WhisperModel
        from faster_whisper.tokenizer import Tokenizer

        super().__init__(path, options)
        device, language = options.device, options.language
        # On a GPU the weights stay as they are stored. A CPU is fast only with int8.
        precision = "default" if device == "cuda" else "int8"
        self._model = WhisperModel(
            str(path),
            device=device,
            compute_type=precision,
            cpu_threads=options.threads,
            local_files_only=True,
        )
        tokens, known = self._model.hf_tokenizer, self._model.supported_languages
        if language not in known or tokens.token_to_id(f"<|{language}|>") is None:
            raise ValueError(f"it does not know the language {language!r}. Choose a Whisper that does.")
        self._tokenizer = Tokenizer(tokens, self._model.model.is_multilingual, "transcribe", language)

    @property
    def device(self) -> str:
        return str(self._model.model.device)

    def prove(self) -> str:
        """In a short window, which is quicker. CUDA's libraries load only now."""
        quiet = np.zeros(SPEECH_RATE, np.float32)
        self.speech_spans(quiet)
        self._decode_quickly(self._in_window(quiet, LEAST_WINDOW_S), most_tokens=8)
        return self.device

    def warm_up(self) -> None:
        """Decode in each way that a question can take: a full window, by beam search and then by sampling."""
        quiet = np.zeros(SPEECH_RATE, np.float32)
        for temperature in (0.0, 0.5):
            list(
                self._model.transcribe(
                    quiet, self.options.language, temperature=temperature, max_new_tokens=8
                )[0]
            )

    def recognise(self, speech: Samples) -> str:
        import ctranslate2

        # Decoding falls back on sampling when it is unsure.
        ctranslate2.set_random_seed(0)
        segments, _ = self._model.transcribe(speech, language=self.options.language)
        return "".join(segment.text for segment in segments)

    def _spot(self, samples: Samples, expected: str) -> str:
        """Unprompted, Whisper turns a lone "uh-huh" into "I hope", and "stop" into "start"."""
        tokenizer = self._tokenizer
        earlier = [tokenizer.sot_prev, *tokenizer.encode(f" {expected}")] if expected else []
        prompt = [*earlier, *tokenizer.sot_sequence]
        states = self._in_window(samples, math.ceil(len(samples) / SPEECH_RATE + QUICK_MARGIN_S))
        (result,) = self._model.model.generate(
            states, [prompt], beam_size=1, max_length=max(len(prompt), SPOT_TOKENS) + SPOT_TOKENS
        )
        return _REPEATS.sub(r"\1\2", tokenizer.decode(result.sequences_ids[0]).strip())

    def _first_half(self, speech: Samples, *, quick: bool, rough: bool) -> Callable[[], str]:
        seconds = len(speech) / SPEECH_RATE
        window_s = math.ceil(
            seconds + ROUGH_MARGIN_S if rough else max(LEAST_WINDOW_S, seconds + QUICK_MARGIN_S)
        )

        def in_full() -> str:
            return "" if rough else self.recognise(speech)

        if not (quick or rough) or window_s > FULL_WINDOW_S:
            return in_full
        states = self._in_window(speech, window_s)

        def second_half() -> str:
            text = self._decode_quickly(states, (6 if rough else 12) * window_s)
            return in_full() if text is None else text

        return second_half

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
            self._in_window(samples, FULL_WINDOW_S),
            [prompt],
            beam_size=1,
            max_length=4 * len(prompt),
            return_no_speech_prob=True,
        )
        return float(result.no_speech_prob)

    def _in_window(self, speech: Samples, window_s: int) -> object:
        features = self._model.feature_extractor(speech)[:, :-1]
        padding = window_s * self._model.frames_per_second - features.shape[1]
        return self._model.encode(np.pad(features, ((0, 0), (0, padding))))

    def _decode_quickly(self, states: object, most_tokens: int) -> str | None:
        """One greedy pass. None if the result looks wrong."""
        # Timestamps stay on. Without them, Whisper repeats itself in a short window.
        prompt = self._tokenizer.sot_sequence
        # CTranslate2 gives a reply half of `max_length`.
        length = min(448, 2 * most_tokens)
        (result,) = self._model.model.generate(
            states, [prompt], beam_size=1, max_length=length, return_scores=True
        )
        tokens = result.sequences_ids[0]
        text: str = self._tokenizer.decode(tokens)
        repetitive = len(text.encode()) > MOST_COMPRESSION * len(zlib.compress(text.encode()))
        failed = repetitive or len(tokens) >= length // 2 - len(prompt)
        return None if failed or result.scores[0] < LEAST_LOG_PROBABILITY else text


def _weight_type(path: Path) -> str | None:
    """CTranslate2 has no reader for its files, short of loading all their weights and converting them."""
    with path.open("rb") as file:

        def number(code: str) -> int:
            return int(struct.unpack(f"<{code}", file.read(struct.calcsize(f"<{code}")))[0])

        version = number("I")
        if file.read(number("H")) != b"WhisperSpec\0":
            raise ModelError(f"{path.name} is not a CTranslate2 Whisper model.")
        if version != 6:
            return None
        types = set()
        for _ in range(number("4xI")):
            file.read(number("H"))
            rank = number("B")
            kind = number(f"{4 * rank}xB")
            file.seek(number("I"), os.SEEK_CUR)
            if rank > 1:
                types.add(kind)
        for _ in range(2 * number("I")):  # Pairs of names for shared weights.
            number(f"{number('H') - 1}xB")
    return next((label for kind, label in WEIGHT_TYPES.items() if kind in types), None)
