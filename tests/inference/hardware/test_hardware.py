"""Placement and the memory plan, on stated hardware. tests/gpu/ has the real card."""

import dataclasses
import itertools

import gguf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkbooth.inference.base import cuda
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.machine import GB, MB, Hardware
from talkbooth.inference.engines.llama.engine import LlamaCppEngine
from talkbooth.inference.engines.onnx import GPU_ONNXRUNTIME
from talkbooth.inference.hardware import memory
from talkbooth.inference.hardware.placement import place
from talkbooth.inference.store import Store, catalogue
from tests.inference import miniatures
from tests.inference.replies import ask, cascade, runtime_for, shown, systems_config

MODELS = {x.kind: x for x in map(catalogue().get, ("whisper-base", "smollm2-135m", "piper-ljspeech"))}
CARD = Hardware(cuda.Gpu("Stated card", 24 * GB, 25 * GB), 64 * GB, {"cuda"}, {"onnxruntime-gpu": "1.26.0"})
LAPTOP = Hardware(None, 8 * GB, set(), {"onnxruntime": "1.32.0"})
CLASH = dataclasses.replace(CARD, onnxruntime={**CARD.onnxruntime, **LAPTOP.onnxruntime})
OBSTACLES = [
    (CLASH, "voice", "both installed"),
    (dataclasses.replace(CARD, onnxruntime=LAPTOP.onnxruntime), "voice", "only the CPU's onnxruntime"),
    (dataclasses.replace(CARD, llama_backends=set()), "chat", "built without CUDA"),
]
without_a_gpu = pytest.mark.skipif(cuda.find_gpu() is not None, reason="needs a machine with no NVIDIA GPU")


@pytest.mark.parametrize(
    ("wanted", "hardware", "device"),
    [("cuda", CARD, "cuda"), ("auto", CARD, "cuda"), ("cpu", CARD, "cpu"), ("auto", LAPTOP, "cpu")],
)
def test_all_three_engines_go_where_the_study_says(wanted, hardware, device):
    placement = place(wanted, MODELS, hardware)
    assert (placement.devices, placement.notes) == (dict.fromkeys(MODELS, device), ())


def test_an_engine_that_the_driver_cannot_serve_is_kept_off_the_card():
    h100 = dataclasses.replace(CARD, gpu=cuda.Gpu("H100", 80 * GB, 80 * GB, "535.183.01", 90))
    with pytest.raises(ModelError, match=r"Whisper cannot use the GPU.* driver 570 or newer, and has 535"):
        place("cuda", MODELS, h100)
    assert place("auto", MODELS, h100).devices == {"whisper": "cpu", "chat": "cuda", "voice": "cuda"}


def test_cuda_is_refused_without_a_card():
    with pytest.raises(ModelError, match="no working NVIDIA GPU"):
        place("cuda", MODELS, LAPTOP)


@pytest.mark.parametrize(("hardware", "kind", "cause"), OBSTACLES)
def test_an_engine_that_cannot_use_the_card_stops_cuda_and_is_explained_under_auto(hardware, kind, cause):
    with pytest.raises(ModelError, match=cause):
        place("cuda", MODELS, hardware)
    placement = place("auto", MODELS, hardware)
    assert placement.devices == dict.fromkeys(MODELS, "cuda") | {kind: "cpu"} and cause in placement.notes[0]
    assert set(
        place(
            "cuda", {name: model for name, model in MODELS.items() if name != kind}, hardware
        ).devices.values()
    ) == {"cuda"}


def test_the_onnxruntime_clash_is_found_among_installed_packages_and_comes_with_its_fix(
    tmp_path, monkeypatch
):
    for name in ("onnxruntime", "onnxruntime_gpu"):
        (tmp_path / f"{name}-1.0.dist-info").mkdir()
        (tmp_path / f"{name}-1.0.dist-info" / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    (note,) = place("cpu", MODELS, Hardware.here()).notes
    assert "uninstall -y onnxruntime onnxruntime-gpu" in note and f'install "{GPU_ONNXRUNTIME}"' in note


def test_a_mac_runs_chat_models_on_metal():
    mac = dataclasses.replace(LAPTOP, llama_backends={"metal"})
    assert place("auto", MODELS, mac).devices == {"whisper": "cpu", "chat": "metal", "voice": "cpu"}


@without_a_gpu
def test_cuda_fails_when_the_real_inference_ran_elsewhere(mini_store):
    with (
        runtime_for(mini_store, systems_config(cascade("a")), CARD, device="cuda") as runtime,
        pytest.raises(ModelError, match="mini-llama-1 was asked to use cuda, but its inference ran on cpu"),
    ):
        runtime.warm_up()


@without_a_gpu
def test_auto_moves_each_engine_that_fails_on_the_card_and_says_so(mini_store):
    with runtime_for(
        mini_store, systems_config(cascade("a"), voice="mini-voice"), CARD, device="auto"
    ) as runtime:
        runtime.warm_up()
        assert runtime.devices("a") == dict.fromkeys(MODELS, "cpu") and shown(
            ask(runtime.system("a"), "Hello?")
        )
        assert runtime.device_report() == ["On the CPU: mini-llama-1, mini-voice, mini-whisper."]
        moved = [warning.split(" runs on the CPU. On the GPU: ")[0] for warning in runtime.warnings]
        assert moved == ["mini-llama-1", "mini-voice", "mini-whisper"]


@pytest.fixture(scope="module")
def large_store(mini_store, tmp_path_factory):
    """The header of Llama 3 8B, and sizes like those of its Q4_K_M file and of a large Whisper."""
    header = tmp_path_factory.mktemp("large") / "8b.gguf"
    writer = gguf.GGUFWriter(header, "llama")
    writer.add_block_count(32)
    writer.add_embedding_length(4096)
    writer.add_head_count(32)
    writer.add_head_count_kv(8)
    miniatures.save_gguf(writer, {})

    class Large(Store):
        def get(self, name):
            if name.startswith("8b"):
                return dataclasses.replace(
                    super().get("mini-llama-1"), name=name, path=header, size=4920 * MB
                )
            model = super().get(name)
            return dataclasses.replace(model, size=3090 * MB) if model.kind == "whisper" else model

    return Large(mini_store.home)


def plan(store, models, free_gb, context=4096):
    card = dataclasses.replace(CARD, gpu=cuda.Gpu("Stated card", free_gb * GB, free_gb * GB))
    systems = [cascade(f"system {n}", model, context=context) for n, model in enumerate(models)]
    with runtime_for(store, systems_config(*systems, voice="mini-voice"), card, device="cuda") as runtime:
        return runtime.memory_plan[0]


def test_a_token_of_an_8b_llama_takes_128_kib(large_store):
    assert LlamaCppEngine.sizes(large_store.get("8b")).token == 128 * 1024


def test_six_8b_models_take_turns_on_24_gb_and_all_stay_on_80(large_store):
    six = [f"8b-{n}" for n in range(6)]
    assert "24.0 GB of free GPU memory, so each pair (up to 18.0 GB) is loaded" in plan(large_store, six, 24)
    assert "stay loaded, in about 42.9 GB of the 80.0 GB" in plan(large_store, six, 80)


def test_six_prompts_on_one_8b_model_count_its_weights_once(large_store):
    assert "stay loaded" in plan(large_store, ["8b"] * 6, 24)


@pytest.mark.parametrize(
    ("free_gb", "context", "numbers"),
    [
        (16, 4096, r"18\.0 GB at once \(8b-0 6\.21 GB, 8b-1 6\.21 GB, .* there is 16\.0 GB"),
        (24, 32_768, r"25\.5 GB at once .* there is 24\.0 GB .*lower `context`"),
    ],
)
def test_a_pair_that_cannot_fit_is_refused_with_the_numbers(large_store, free_gb, context, numbers):
    with pytest.raises(ModelError, match=numbers):
        plan(large_store, ["8b-0", "8b-1"], free_gb, context)


@given(st.lists(st.integers(1, 9), min_size=2, max_size=6), st.integers(0, 20), st.randoms())
def test_any_order_of_pairs_stays_within_the_budget_and_unloads_only_when_it_must(sizes, spare, random):
    needs = {str(n): size for n, size in enumerate(sizes)}
    budget, loaded = sum(sorted(sizes)[-2:]) + spare, []
    pairs = list(itertools.combinations(needs, 2))
    for pair in random.choices(pairs, k=10):
        leaving = memory.to_unload(loaded, set(pair), needs, budget)
        loaded = [name for name in loaded if name not in {*leaving, *pair}] + list(pair)
        used = sum(needs[name] for name in loaded)
        assert used <= budget and not set(leaving) & set(pair)
        assert not leaving or used + needs[leaving[-1]] > budget
