"""Piper voices, on ONNX Runtime."""

import contextlib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.machine import MB
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.stored_model import Sizes, StoredModel
from talkbooth.inference.engines import onnx
from talkbooth.inference.engines.engine import EngineOptions, ModelFacts
from talkbooth.inference.engines.listing import Listing, choices, read_json
from talkbooth.inference.engines.voice import VoiceEngine
from talkbooth.inference.text.words import language_of


class PiperEngine(VoiceEngine):
    source = "a Piper voice with its .onnx.json beside it"
    libraries = ("piper-tts", *onnx.LIBRARIES)
    gpu_obstacle = staticmethod(onnx.gpu_obstacle)

    @classmethod
    def select(cls, listing: Listing) -> Sequence[str] | None:
        voices = [path for path in listing.ending(".onnx") if f"{path}.json" in listing.paths]
        if len(voices) > 1:
            raise ModelError(f"It holds {len(voices)} voices.{choices('Choose one with --file', voices)}")
        return (voices[0], f"{voices[0]}.json") if voices else None

    @classmethod
    def check(cls, files: Sequence[Path]) -> ModelFacts:
        graph, settings = files
        if not {"audio", "phoneme_id_map"} <= read_json(settings).keys():
            raise ModelError(f"{settings.name} does not describe a Piper voice.")
        onnx.check_graph(graph)
        return ModelFacts()

    @classmethod
    def memory(cls, sizes: Sizes, device: str, contexts: Iterable[int]) -> int:
        # ONNX Runtime keeps the room that the longest phrase took: 280 MB for 40 words in a medium voice.
        return sizes.weights + 350 * MB

    @classmethod
    def languages(cls, path: Path) -> Collection[str] | None:
        settings = read_json(Path(f"{path}.json"))
        code = settings.get("language", {}).get("code") or settings.get("espeak", {}).get("voice")
        return {language_of(code)} if code else None

    @classmethod
    def identity(cls, model: StoredModel) -> str:
        return model.sha256

    def __init__(self, path: Path, options: EngineOptions) -> None:
        super().__init__(path, options)
        session = onnx.open_session(path, options)
        from piper import PiperConfig, PiperVoice
        from piper.phonemize_espeak import ESPEAK_DATA_DIR

        config = PiperConfig.from_dict(read_json(Path(f"{path}.json")))
        if config.phoneme_type.value == "pinyin":
            raise ValueError("this voice downloads a second model when it speaks. Choose an eSpeak voice.")
        self._voice = PiperVoice(session=session, config=config, espeak_data_dir=Path())
        self._espeak_data = ESPEAK_DATA_DIR

    @property
    def device(self) -> str:
        return onnx.device_of(self._voice.session)

    def synthesise(self, text: str) -> Sound:
        # Piper reads what stands in double brackets as raw phonemes.
        chunks = self._voice.synthesize(text.replace("[", " ").replace("]", " "))
        # eSpeak cannot open its data by a long path, or on Windows by one that is not ASCII.
        with contextlib.chdir(self._espeak_data):
            samples = [np.zeros(0, np.float32), *(chunk.audio_float_array for chunk in chunks)]
        return Sound(np.concatenate(samples), self._voice.config.sample_rate)
