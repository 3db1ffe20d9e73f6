"""The estimate for each architecture, and what `auto` does with a card that is too small."""

import dataclasses

import gguf
import numpy as np
import pytest

from talkbooth.inference.base import cuda
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.machine import GB, Hardware
from talkbooth.inference.engines.llama.engine import SCRATCH, LlamaCppEngine
from talkbooth.inference.hardware import memory
from talkbooth.inference.runtime.memory_plan import plan
from talkbooth.inference.store import catalogue
from tests.conftest import DEMO_MODELS
from tests.inference import miniatures
from tests.inference.replies import cascade, systems_config

KIB = 1024
GEMMA = {"key_length": 512, "value_length": 512, "key_length_swa": 256, "value_length_swa": 256}
SSM = {"ssm.conv_kernel": 4, "ssm.state_size": 128, "ssm.group_count": 16, "ssm.inner_size": 4096}


def attention(**keys):
    return {f"attention.{key}": value for key, value in keys.items()}


def every(period, layers, usual, last):
    return [usual if (layer + 1) % period else last for layer in range(layers)]


def with_header(model, path, keys, tensors=None):
    writer = gguf.GGUFWriter(path, "any")
    for key, value in keys.items():
        (writer.add_array if isinstance(value, list) else writer.add_uint32)(f"any.{key}", value)
    miniatures.save_gguf(writer, tensors or {})
    return dataclasses.replace(model, path=path)


# The keys are those that llama.cpp logs for these models.
@pytest.mark.parametrize(
    ("name", "keys", "kib"),
    [
        (
            "gemma-4-e4b",
            {"block_count": 42}
            | attention(
                head_count_kv=2,
                shared_kv_layers=18,
                sliding_window_pattern=every(6, 42, True, False),
                **GEMMA,
            ),
            56,
        ),
        (
            "gemma-4-e2b",
            {"block_count": 35}
            | attention(
                head_count_kv=1,
                shared_kv_layers=20,
                sliding_window_pattern=every(5, 35, True, False),
                **GEMMA,
            ),
            18,
        ),
        (
            "gemma-4-12b",
            {"block_count": 48}
            | attention(
                head_count_kv=every(6, 48, 8, 1), sliding_window_pattern=every(6, 48, True, False), **GEMMA
            ),
            336,
        ),
        (
            "qwen3.5-4b",
            {"block_count": 32, "full_attention_interval": 4, **SSM}
            | attention(head_count_kv=4, key_length=256),
            32,
        ),
    ],
)
def test_only_layers_that_keep_keys_count_and_the_catalogue_agrees(mini_store, tmp_path, name, keys, kib):
    sizes = LlamaCppEngine.sizes(with_header(mini_store.get("mini-llama-1"), tmp_path / "m.gguf", keys))
    listed = catalogue()[name].sizes
    assert sizes.token == listed.token == kib * KIB
    assert sizes.state == pytest.approx(listed.state, rel=0.01)


def test_a_layer_without_key_heads_holds_a_state_of_fixed_size(mini_store, tmp_path):
    keys = {"block_count": 32, **SSM} | attention(
        head_count=16, head_count_kv=every(4, 32, 0, 4), key_length=256
    )
    sizes = LlamaCppEngine.sizes(with_header(mini_store.get("mini-llama-1"), tmp_path / "m.gguf", keys))
    assert (sizes.token, sizes.state) == (32 * KIB, 50.25 * KIB**2)


@pytest.mark.parametrize(
    ("tensors", "tables"),
    [("token_embd output", 1), ("token_embd", 0), ("token_embd per_layer_token_embd", 1)],
)
def test_tables_that_are_only_looked_up_take_no_gpu_memory(mini_store, tmp_path, tensors, tables):
    weights = {f"{name}.weight": np.zeros((8, 32)) for name in tensors.split()}
    model = with_header(mini_store.get("mini-llama-1"), tmp_path / "m.gguf", {}, weights)
    assert memory.need(model, "cuda") == memory.PROCESS["cuda"] + model.size - tables * 8 * 32 * 4
    assert memory.need(model, "cpu") == memory.PROCESS["cpu"] + model.size


def test_a_projector_counts_only_if_a_system_hears_with_it(mini_store):
    model = mini_store.get("mini-audio")
    extra = memory.need(model, "cuda", [1024], hears=True) - memory.need(model, "cuda", [1024])
    assert extra == model.projector.stat().st_size + SCRATCH["cuda"]


@pytest.mark.models
@pytest.mark.parametrize("name", DEMO_MODELS)
def test_a_model_needs_what_the_catalogue_said_before_its_download(demo_store, name):
    before, after = (memory.need(each, "cuda", [8192]) for each in (catalogue()[name], demo_store.get(name)))
    assert before == pytest.approx(after, rel=0.005)


@pytest.mark.parametrize(
    ("free_gb", "on_cpu"),
    [(6, ""), (3.5, "voice"), (2.5, "voice whisper"), (2, "chat"), (0.5, "chat voice whisper")],
)
def test_auto_keeps_as_much_on_a_small_card_as_fits(free_gb, on_cpu):
    systems = [cascade(name, name) for name in ("smollm2-135m", "smollm2-360m")]
    demo = systems_config(*systems, whisper="whisper-base", voice="piper-ljspeech")
    card = cuda.Gpu("Stated card", round(free_gb * GB), 6 * GB)
    arguments = (demo, {name: catalogue()[name] for name in DEMO_MODELS})
    hardware = Hardware(card, 8 * GB, {"cuda"}, {"onnxruntime-gpu": "1.26.0"})
    placement = plan(*arguments, hardware, "auto", None).placement
    assert (
        sorted({catalogue()[name].kind for name, device in placement.devices.items() if device == "cpu"})
        == on_cpu.split()
    )
    assert ["too little free memory" in note for note in placement.notes] == ([True] if on_cpu else [])
    if on_cpu:
        with pytest.raises(ModelError, match="free GPU memory"):
            plan(*arguments, hardware, "cuda", None)
