"""Kokoro voices, on ONNX Runtime. A stored voice is the shared graph, its tokenizer and one speaker's styles."""

import contextlib
import re
import textwrap
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.machine import MB
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.stored_model import Sizes, StoredModel
from talkbooth.inference.engines import onnx
from talkbooth.inference.engines.engine import EngineOptions, ModelFacts
from talkbooth.inference.engines.listing import Listing, choices, read_json, require
from talkbooth.inference.engines.voice import VoiceEngine
from talkbooth.inference.text.words import language_of

RATE = 24_000
STYLE_WIDTH = 256
# The graph takes 510, but its maker finds it best at 100 to 200, and rushed past 400.
MOST_PHONEMES = 200
# The first letter of a speaker's name gives the language, and the second the sex.
SPEAKER = re.compile(r"(^|/)voices/[a-z][fm]_\w+\.bin$")
# The Japanese and Chinese speakers were trained on phonemes that eSpeak does not give.
ESPEAK_VOICES = {"a": "en-us", "b": "en", "e": "es", "f": "fr", "h": "hi", "i": "it", "p": "pt-br"}

# From eSpeak's phonemes to those that Kokoro was trained on, in order. A capital stands for a diphthong.
_SHARED = {"aɪ": "I", "aʊ": "W", "eɪ": "A", "ɔɪ": "Y", "dʒ": "ʤ", "tʃ": "ʧ"}
_ENGLISH = {"ʲ": "", "ɚɹ": "əɹ", "ɚ": "əɹ", "r": "ɹ", "x": "k", "ɬ": "l", "n\u0329": "ᵊn", "\u0303": ""}
_PHONEMES = {
    "en-us": _SHARED | _ENGLISH | {"oʊ": "O", "ɜːɹ": "ɜɹ", "ɜː": "ɜɹ", "ː": "", "o": "ɔ", "ɾ": "T", "ʔ": "t"},
    "en": _SHARED | _ENGLISH | {"eə": "ɛː", "iə": "ɪə", "əʊ": "Q"},
}
_OTHER_LANGUAGES = _SHARED | {"oʊ": "O", "dz": "ʣ", "ts": "ʦ", "c\u0327": "ç"}


class KokoroEngine(VoiceEngine):
    source = "a folder with Kokoro in ONNX and its voices/"
    libraries = ("piper-tts", *onnx.LIBRARIES)
    gpu_obstacle = staticmethod(onnx.gpu_obstacle)

    @classmethod
    def select(cls, listing: Listing) -> Sequence[str] | None:
        """--file names the speaker, and --quantization another graph, such as model_quantized.onnx."""
        graphs = {PurePosixPath(path).name: path for path in sorted(listing.paths) if path.endswith(".onnx")}
        offered = list(filter(SPEAKER.search, listing.paths))
        if not (graphs and offered and "tokenizer.json" in listing.paths):
            return None
        speakers = [path for path in offered if path in listing.candidates]
        if len(speakers) != 1:
            names = ", ".join(sorted(PurePosixPath(x).name for x in offered if _espeak_voice(x)))
            raise ModelError(f"Choose one of its voices with --file: {names}.")
        if not _espeak_voice(speakers[0]):
            raise ModelError(f"{speakers[0]} speaks a language for which Talkbooth has no Kokoro phonemes.")
        graph = f"model_{listing.quantization.lower()}.onnx" if listing.quantization else "model.onnx"
        require(graphs, graph, f"Give what follows model_ as --quantization.{choices('It holds', graphs)}")
        return (graphs[graph], "tokenizer.json", speakers[0])

    @classmethod
    def check(cls, files: Sequence[Path]) -> ModelFacts:
        graph, tokenizer, speaker = files
        if not {"$", "ə"} <= _phoneme_ids(tokenizer).keys():
            raise ModelError(f"{tokenizer.name} does not list Kokoro's phonemes.")
        styles, rest = divmod(speaker.stat().st_size, 4 * STYLE_WIDTH)
        if rest or styles < 510:
            raise ModelError(f"{speaker.name} is truncated, or is not a Kokoro voice.")
        onnx.check_graph(graph)
        return ModelFacts(graph.stem.partition("_")[2] or None)

    @classmethod
    def memory(cls, sizes: Sizes, device: str, contexts: Iterable[int]) -> int:
        # A worker with the full graph peaked at 710 MB on a CPU, for a part of the greatest length.
        return sizes.weights + 400 * MB

    @classmethod
    def languages(cls, path: Path) -> Collection[str]:
        return {language_of(_espeak_voice(_speaker_beside(path)))}

    @classmethod
    def identity(cls, model: StoredModel) -> str:
        """The accent comes from a file's name, which no checksum covers."""
        return f"{super().identity(model)} {_espeak_voice(_speaker_beside(model.path))}"

    def __init__(self, path: Path, options: EngineOptions) -> None:
        super().__init__(path, options)
        self._session = onnx.open_session(path, options)
        from piper.phonemize_espeak import ESPEAK_DATA_DIR, EspeakPhonemizer

        speaker = _speaker_beside(path)
        self._styles = np.fromfile(speaker, "<f4").reshape(-1, 1, STYLE_WIDTH)
        self._ids = _phoneme_ids(path.with_name("tokenizer.json"))
        self._espeak_voice, self._espeak_data = _espeak_voice(speaker), ESPEAK_DATA_DIR
        # eSpeak cannot open its data by a long path, or on Windows by one that is not ASCII.
        with contextlib.chdir(self._espeak_data):
            self._espeak = EspeakPhonemizer(".")

    @property
    def device(self) -> str:
        return onnx.device_of(self._session)

    def synthesise(self, text: str) -> Sound:
        parts = [self._sound_of(part) for part in in_parts(self.phonemes(text))]
        return Sound(np.concatenate([np.zeros(0, np.float32), *parts]), RATE)

    def phonemes(self, text: str) -> str:
        with contextlib.chdir(self._espeak_data):
            # eSpeak reads what stands in double brackets as raw phonemes.
            sentences = self._espeak.phonemize(self._espeak_voice, re.sub(r"[\[\]]", " ", text))
        phonemes = " ".join(map("".join, sentences))
        for espeak, kokoro in _PHONEMES.get(self._espeak_voice, _OTHER_LANGUAGES).items():
            phonemes = phonemes.replace(espeak, kokoro)
        return " ".join("".join(each for each in phonemes if each in self._ids).split())

    def _sound_of(self, phonemes: str) -> np.ndarray:
        inputs = {
            "input_ids": np.array([[self._ids[each] for each in f"${phonemes}$"]], np.int64),
            # A speaker has a style for each length.
            "style": self._styles[len(phonemes) - 1],
            "speed": np.ones(1, np.float32),
        }
        return np.clip(np.ravel(self._session.run(None, inputs)[0]), -1, 1)


def in_parts(phonemes: str) -> list[str]:
    """All of them, in parts that the graph can take: cut after a punctuation mark, or else between words."""
    parts: list[str] = []
    for clause in re.split(r"(?<=[.,;:!?]) ", phonemes):
        for piece in textwrap.wrap(clause, MOST_PHONEMES):
            if parts and len(parts[-1]) + len(piece) < MOST_PHONEMES:
                parts[-1] += f" {piece}"
            else:
                parts.append(piece)
    return parts


def _espeak_voice(speaker: str | Path) -> str:
    """Empty for a language that cannot be spoken here."""
    return ESPEAK_VOICES.get(Path(speaker).name[0], "")


def _speaker_beside(graph: Path) -> Path:
    return next(graph.parent.glob("[a-z][fm]_*.bin"))


def _phoneme_ids(tokenizer: Path) -> dict[str, int]:
    match read_json(tokenizer):
        case {"model": {"vocab": dict(vocabulary)}}:
            return vocabulary
    return {}
