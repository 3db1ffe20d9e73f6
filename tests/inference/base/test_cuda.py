"""CUDA's libraries and drivers, as far as they can be tried without a card."""

import importlib.util
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from talkbooth.inference.base import cuda
from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.workers.pool import WorkerPool, WorkerSpec
from tests.conftest import ROOT
from tests.inference.store import samples

ANSWER = """
import sys
from talkbooth.inference.engines import EngineOptions
from talkbooth.inference.engines.llama.engine import LlamaCppEngine
from talkbooth.inference.store import Store
from talkbooth.inference.workers.worker import Worker
worker = Worker("model", 600)
worker.load(LlamaCppEngine, Store().get("tiny").path, EngineOptions(contexts={"a": 512}))
print(worker.call(LlamaCppEngine.prove))
worker.close()
"""


@pytest.fixture(scope="module")
def cuda_wheel(tmp_path_factory):
    """Runs Python with a llama_cpp that needs libcudart.so.12 and does not carry it, as the makers' wheel does."""
    if sys.platform != "linux" or cuda.llama_backends():
        pytest.skip("the stand-in is made from a CPU build for Linux")
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(Path(importlib.util.find_spec("llama_cpp").origin).parent, folder / "llama_cpp")
    for library in folder.glob("llama_cpp/lib/libggml.so*"):
        patchelf = Path(sys.executable).with_name("patchelf")
        subprocess.run([patchelf, "--add-needed", "libcudart.so.12", library], check=True)
    environment = os.environ | {"PYTHONPATH": str(folder), "TALKBOOTH_HOME": str(folder / "home")}

    def run(*arguments):
        return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)

    if "libcudart.so.12" not in run("-c", "import llama_cpp").stderr:
        pytest.skip("this machine has the CUDA toolkit, so nothing could be missing")
    return run


def test_a_cuda_build_quantizes_and_answers_with_only_nvidias_wheels(cuda_wheel, tmp_path):
    samples.llama_checkpoint(source := tmp_path / "checkpoint")
    added = cuda_wheel("-m", "talkbooth.desktop", "models", "add", source, "--name", "tiny")
    assert added.returncode == 0 and "Q8_0" in added.stdout, added.stderr
    answered = cuda_wheel("-c", ANSWER)
    assert answered.stdout == "cpu\n", answered.stderr


def test_set_up_decodes_with_a_cuda_build_and_refuses_one_that_finds_no_card(cuda_wheel):
    script = ROOT / "installer" / "bootstrapping" / "engine_check.py"
    decoded = cuda_wheel("-P", script, "llama-cpu")
    assert (decoded.returncode, decoded.stdout) == (0, "Decoded on the CPU.\n"), decoded.stderr
    assert "finds no GPU" in cuda_wheel("-P", script, "llama-cuda").stderr


def test_on_windows_every_part_of_cudnn_is_loaded_for_voices_alone(tmp_path, monkeypatch):
    # The files of the pinned wheels.
    parts = "_adv _cnn _engines_precompiled _engines_runtime_compiled _engines_tensor_ir _ext _graph _heuristic _ops"
    shared = [
        "cuda_runtime/bin/cudart64_12.dll",
        "cublas/bin/cublasLt64_12.dll",
        "cublas/bin/cublas64_12.dll",
    ]
    for_voices = [f"cudnn/bin/cudnn{part}64_9.dll" for part in ["", *parts.split()]]
    for_voices += ["cuda_nvrtc/bin/nvrtc64_120_0.dll", "cuda_nvrtc/bin/nvrtc-builtins64_129.dll"]
    wheels = tmp_path / "nvidia"
    for name in [*shared, *for_voices, "cuda_nvrtc/bin/nvrtc64_120_0.alt.dll"]:
        (wheels / name).parent.mkdir(parents=True, exist_ok=True)
        (wheels / name).touch()
    loaded = []
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(sys, "path", [str(tmp_path)])
        patch.setattr(cuda.ctypes, "CDLL", lambda path, mode: loaded.append(Path(path)))
        cuda.preload_libraries()
        assert loaded == [wheels / name for name in shared]
        cuda.preload_libraries(voices=True)
    assert set(loaded) == {wheels / name for name in [*shared, *for_voices]}


@pytest.mark.parametrize(
    ("system", "driver", "capability", "expected"),
    [
        ("linux", "535.183.01", 86, {}),
        ("win32", "551.61", 89, {}),
        ("linux", "535.183.01", None, {}),
        ("linux", "535.183.01", 90, {"whisper": "driver 570"}),
        ("win32", "551.61", 90, {"whisper": "driver 570", "voice": "driver 570"}),
        ("linux", "570.86.15", 90, {}),
        ("win32", "576.02", 120, {}),
        ("linux", "580.65.06", 61, {"voice": "compute capability 6.1"}),
        ("win32", "576.02", 80, {"voice": "compute capability 8.0"}),
        ("linux", "470.256.02", 86, dict.fromkeys(("whisper", "voice", "chat"), "driver 525")),
    ],
)
def test_the_driver_is_checked_against_the_card(monkeypatch, system, driver, capability, expected):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        found = cuda.card_obstacles(driver, capability)
    assert found.keys() == expected.keys() and all(expected[kind] in found[kind] for kind in found)


def test_the_builds_were_read_from_the_pinned_versions():
    """When a pin moves, read the architectures in its fat binaries again, for `card_obstacles`."""
    pins = "".join(path.read_text() for path in (ROOT / "installer" / "pins").glob("*.txt"))
    assert all(pin in pins for pin in ("ctranslate2==4.9.4", "onnxruntime-gpu==1.26.0", "cudnn-cu12==9.29."))


def test_the_hang_limit_starts_after_the_first_inference():
    def start(worker, device):
        worker.load(float, 1.0)
        worker.call(time.sleep)
        return device

    pool = WorkerPool({"slow": WorkerSpec("cuda", 0, start)}, {"cuda": 1}, strict=True, timeout_s=0.1)
    try:
        pool.load({"slow"})
        with pytest.raises(ResponseError, match=r"did not answer within 0\.1 s"):
            pool.worker("slow").call(time.sleep)
    finally:
        pool.close()
