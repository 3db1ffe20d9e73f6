"""Published checkpoints, converted here and run in their engines."""

import json
import os
import shutil
from contextlib import closing

import gguf
import numpy as np
import pytest
import soxr
from safetensors.numpy import load_file, save_file

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store import Store, catalogue, home_folder
from talkbooth.inference.store.manifest import Recipe
from talkbooth.inference.store.sources import Pin, from_hub
from tests.inference.store import samples

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
pytestmark = pytest.mark.models


def checkpoint(name):
    """The catalogue model's unconverted files, downloaded by the first run on a machine."""
    entry = catalogue()[name]
    folder = home_folder() / "test-checkpoints" / name
    if not all((folder / file).exists() for file in entry.checksums):
        downloads = folder / ".downloads"
        downloads.mkdir(parents=True, exist_ok=True)
        recipe, pin = Recipe(source=entry.repo, on_hub=True), Pin(entry.revision, entry.checksums)
        for file in from_hub(recipe, pin, downloads, lambda *_: None).files:
            file.replace(folder / file.name)
        shutil.rmtree(downloads)
    return folder


@pytest.fixture(scope="module")
def whisper_tiny():
    return checkpoint("whisper-tiny")


@pytest.fixture(scope="module")
def smollm():
    return checkpoint("smollm2-135m")


@pytest.fixture(scope="module")
def question():
    from piper import PiperVoice, SynthesisConfig

    voice = PiperVoice.load(Store().add("piper-ljspeech").path)
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    speech = [chunk.audio_float_array for chunk in voice.synthesize("What is the capital of France?", steady)]
    return soxr.resample(np.concatenate(speech), voice.config.sample_rate, 16_000)


def transcribe(model, sound):
    from faster_whisper import WhisperModel

    segments, found = WhisperModel(str(model.path), "cpu", cpu_threads=1).transcribe(sound, beam_size=1)
    return found.language, "".join(segment.text for segment in segments).strip().lower()


def test_a_converted_whisper_transcribes_and_is_a_source_itself(store, whisper_tiny, question, tmp_path):
    model = store.add(whisper_tiny)
    assert (model.kind, model.quantization) == ("whisper", "int8")
    assert model.size < (whisper_tiny / "model.safetensors").stat().st_size / 3
    assert transcribe(model, question) == ("en", "what is the capital of france?")

    folder = shutil.copytree(model.path, tmp_path / "ready")
    copied = store.add(folder)
    assert (copied.kind, copied.quantization, copied.sha256) == ("whisper", "int8", model.sha256)
    os.truncate(folder / "model.bin", model.size // 2)
    with pytest.raises(ModelError, match=r"model\.bin is truncated"):
        store.add(folder, name="cut")


def test_a_sparely_saved_16_bit_whisper_converts_too(store, whisper_tiny, question, tmp_path):
    folder = tmp_path / "tuned"
    folder.mkdir()
    weights = load_file(whisper_tiny / "model.safetensors")
    save_file({k: v.astype(np.float16) for k, v in weights.items()}, folder / "model.safetensors")
    shutil.copyfile(whisper_tiny / "config.json", folder / "config.json")
    tokenizer = json.loads((whisper_tiny / "tokenizer.json").read_bytes())
    tokenizer["added_tokens"] = [t for t in tokenizer["added_tokens"] if not t["content"][2].isdigit()]
    samples.write_json(folder / "tokenizer.json", tokenizer)
    model = store.add(folder)
    assert transcribe(model, question) == ("en", "what is the capital of france?")
    languages = json.loads((whisper_tiny / "generation_config.json").read_bytes())["lang_to_id"]
    assert json.loads((model.path / "config.json").read_bytes())["lang_ids"] == sorted(languages.values())


def assert_answers_and_stops(model):
    from llama_cpp import Llama

    messages = [{"role": "user", "content": "What is the capital of France?"}]
    with closing(Llama(str(model.path), n_threads=1, n_threads_batch=1, verbose=False)) as llama:
        (reply,) = llama.create_chat_completion(messages, temperature=0, max_tokens=200)["choices"]
        assert gguf.LlamaFileType(int(llama.metadata["general.file_type"])).name.endswith(model.quantization)
    assert "Paris" in reply["message"]["content"]
    assert reply["finish_reason"] == "stop"


def test_a_llama_converted_to_q4_k_m_answers_and_stops(store, smollm):
    model = store.add(smollm, quantization="q4_k_m")
    assert (model.name, model.quantization) == ("smollm2-135m-q4_k_m", "Q4_K_M")
    assert_answers_and_stops(model)


def test_the_catalogues_llama_answers_and_is_a_source_itself(store):
    model = store.add(Store().add("smollm2-135m").path)
    assert (model.name, model.quantization) == ("smollm2-135m", "Q8_0")
    assert_answers_and_stops(model)
