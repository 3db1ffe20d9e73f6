"""Text to speech with Piper on ONNX Runtime."""

import contextlib
import json
from pathlib import Path

import numpy as np

from talkbooth.inference.base.cuda import preload_libraries
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.text.spoken import spoken_form
from talkbooth.inference.text.words import language_of


class VoiceEngine:
    def __init__(self, path: Path, device: str, threads: int) -> None:
        if device == "cuda":
            preload_libraries(voices=True)
        import onnxruntime
        from piper import PiperConfig, PiperVoice
        from piper.phonemize_espeak import ESPEAK_DATA_DIR

        config = PiperConfig.from_dict(json.loads(Path(f"{path}.json").read_text(encoding="utf-8")))
        if config.phoneme_type.value == "pinyin":
            raise ValueError("this voice downloads a second model when it speaks. Choose an eSpeak voice.")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Idle threads that spin would take the cores from the engine whose turn comes next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        providers: list[object] = ["CPUExecutionProvider"]
        if device == "cuda":
            # Every phrase has a new length, so an exhaustive search for kernels would never end.
            providers.insert(0, ("CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC"}))
        # The voice samples its intonation. Seeded, the same phrases in the same order sound the same.
        onnxruntime.set_seed(1)
        session = onnxruntime.InferenceSession(str(path), options, providers=providers)
        # Otherwise a failure on the GPU moves the session to the CPU without a word.
        session.disable_fallback()
        self._voice = PiperVoice(session=session, config=config, espeak_data_dir=Path())
        self._language = language_of(config.espeak_voice)
        self._espeak_data = ESPEAK_DATA_DIR

    def prove(self) -> str:
        """Run a real inference and name the device that did it."""
        # The year and the formula load what spoken forms need.
        self.speak("This sentence warms the voice up in 2025, before $x$ is asked.")
        return "cuda" if self._voice.session.get_providers()[0] == "CUDAExecutionProvider" else "cpu"

    def warm_up(self) -> None:
        """Speak phrases from the shortest to the longest, since cuDNN chooses its kernels by length."""
        for words in (1, 3, 8, 20, 40):
            self.speak(" ".join(["hello"] * words))

    def speak(self, text: str) -> Sound:
        text = spoken_form(text, self._language)
        # Piper reads what stands in double brackets as raw phonemes.
        chunks = self._voice.synthesize(text.replace("[", " ").replace("]", " "))
        # eSpeak cannot open its data by a long path, or on Windows by one that is not ASCII.
        with contextlib.chdir(self._espeak_data):
            samples = [np.zeros(0, np.float32), *(chunk.audio_float_array for chunk in chunks)]
        return Sound(np.concatenate(samples), self._voice.config.sample_rate)
