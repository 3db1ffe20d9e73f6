"""Which llama.cpp and which ONNX Runtime a computer ends up with."""

import os
import platform
import sys

import pytest

from bootstrapping import hardware, llama_wheels
from bootstrapping.console import SetupError
from bootstrapping.environment import Environment
from bootstrapping.llama_wheels import WheelSource
from bootstrapping.python_packages import PackageInstaller
from bootstrapping.steps import working
from tests.installer.bootstrapping.miniature import LLAMA_VERSION, write_program

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="other systems choose other backends"
)


def test_a_prebuilt_wheel_saves_the_build_and_is_left_for_other_installs(checkout, server):
    wheel = server.publish_prebuilt("cpu")
    checkout.run("setup")
    assert checkout.builds == []
    assert (checkout.root / ".venv/wheels" / wheel.name).read_bytes() == wheel.read_bytes()


CRASH = "os.kill(os.getpid(), 9)"


@pytest.mark.parametrize("fault", [{"start": CRASH}, {"decode": CRASH}, {"logits": "[float('nan')] * 256"}])
def test_a_prebuilt_wheel_that_crashes_gives_way_to_the_build(checkout, server, fault):
    server.publish_prebuilt("cpu", **fault)
    checkout.run("setup")
    assert checkout.evaluate("llama_cpp", "ORIGIN") == "built"
    assert len(list(checkout.home.glob("cache/**/*.whl"))) == 1


def test_ci_goes_straight_to_a_lean_build_which_another_checkout_reuses(checkout, server):
    server.publish_prebuilt("cpu")
    checkout.run("setup", CI="true")
    checkout.clone("another")
    checkout.run("setup", CI="true")

    assert checkout.evaluate("llama_cpp", "ORIGIN") == "built"
    (flags,) = checkout.builds
    assert "-DMTMD_VIDEO=OFF" in flags and "-DCMAKE_PROJECT_llama.cpp_INCLUDE=" in flags
    assert "-DGGML_NATIVE=OFF" in flags
    assert not any(path.startswith("/makers") for path in server.requests)


def test_a_failed_build_shows_its_first_error_and_caches_nothing(checkout):
    _, said = checkout.run("setup", expect=2, CI="true", BREAK_BUILD="1")
    assert "error: the first mistake" in said
    assert list(checkout.home.glob("cache/**/*.whl")) == []


def test_a_compiler_is_asked_for_only_when_there_is_no_prebuilt_wheel(checkout, server):
    write_program(checkout.programs, "dnf", "exit 1")

    _, said = checkout.run("setup", expect=2, TALKBOOTH_SETUP_SYSTEM="auto")
    assert "lacks a C and C++ compiler" in said and "dnf install gcc gcc-c++" in said

    server.publish_prebuilt("cpu")
    _, said = checkout.run("setup", TALKBOOTH_SETUP_SYSTEM="auto")
    assert "compiler" not in said


@pytest.mark.parametrize("index", ["trickle", "empty", "truncated"])
def test_a_slow_or_broken_index_is_given_up(checkout, server, monkeypatch, index):
    wheel = server.publish("llama_cpp_python", LLAMA_VERSION, {}, index="truncated")
    wheel.write_bytes(wheel.read_bytes()[:100])
    monkeypatch.setattr(os, "environ", checkout.variables)
    if index == "trickle":
        monkeypatch.setattr(llama_wheels, "ANSWER_LIMIT_S", 1.5)

    with working() as steps, pytest.raises(SetupError, match="Looking for a prebuilt"):
        installer = PackageInstaller(steps, Environment(checkout.root / ".venv"))
        WheelSource("cpu", f"{server.address}/{index}").fetch(installer)

    assert list(checkout.home.glob("cache/**/*.whl")) == []


def test_a_new_driver_swaps_the_runtime_and_brings_the_cuda_wheel_that_suits_it(checkout, server):
    server.publish_prebuilt("cpu")
    server.publish_prebuilt("cu122", gpu=True)
    checkout.run("setup")
    checkout.add_driver("535.183.01")

    _, said = checkout.run("models")

    assert checkout.evaluate("onnxruntime", "FROM") == "onnxruntime_gpu"
    assert [path.name for path in checkout.site.glob("onnxruntime*-info")] == [
        "onnxruntime_gpu-1.0.dist-info"
    ]
    assert checkout.evaluate("llama_cpp", "llama_supports_gpu_offload()") == "True"
    assert "on the CPU" not in said


def test_without_a_cuda_wheel_or_nvcc_the_cpu_is_used_until_nvcc_is_installed(checkout, server):
    server.publish_prebuilt("cpu")
    checkout.add_driver()
    checkout.run("setup")

    _, said = checkout.run("models")
    assert said.startswith("Chat models will run on the CPU") and "nvcc" in said

    write_program(checkout.programs, "nvcc", "exit 0")
    _, said = checkout.run("setup")
    assert "on the CPU" not in said
    assert "-DGGML_CUDA=ON" in checkout.builds[0]


@pytest.mark.parametrize("where", ["on_gpu", "not on_gpu"])
def test_a_cuda_wheel_that_crashes_on_either_processor_gives_way_to_the_build(checkout, server, where):
    server.publish_prebuilt("cu125", gpu=True, decode=f"{where} and {CRASH}")
    checkout.add_driver()
    write_program(checkout.programs, "nvcc", "exit 0")
    _, said = checkout.run("setup")
    assert checkout.evaluate("llama_cpp", "ORIGIN") == "built" and "on the CPU" not in said


def test_a_driver_too_old_for_its_card_is_named_with_the_engine_that_it_stops(checkout, server):
    server.publish_prebuilt("cu122", gpu=True)
    checkout.add_driver("535.183.01", capability="9.0")
    _, said = checkout.run("setup")
    assert (
        "Whisper cannot use the GPU: this card needs NVIDIA driver 570 or newer, and has 535.183.01" in said
    )
    assert said.count("cannot use the GPU") == 1


def test_a_driver_too_old_for_cuda_12_is_named(checkout, server):
    checkout.cache_llama()
    checkout.add_driver("470.256.02", capability=None)
    _, said = checkout.run("setup")
    assert "driver is version 470" in said
    assert checkout.evaluate("onnxruntime", "FROM") == "onnxruntime"


@pytest.mark.parametrize("body", ["echo 'NVIDIA-SMI has failed'; exit 9", "echo 'No devices were found'"])
def test_nvidia_smi_without_a_working_card_is_no_gpu(tmp_path, monkeypatch, body):
    write_program(tmp_path, "nvidia-smi", body)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert hardware.find_cards() is None


def test_a_cached_build_is_not_used_for_another_version_backend_flags_or_processor(monkeypatch):
    sources = [WheelSource("cuda"), WheelSource("cpu", gpu_name="other"), WheelSource("cpu", portable=True)]
    folders = {source.folder for source in [*sources, WheelSource("cpu")]}
    monkeypatch.setenv("CMAKE_ARGS", "-DGGML_BLAS=ON")
    folders.add(WheelSource("cpu").folder)
    monkeypatch.setattr(hardware, "processor", lambda: "another processor")
    folders.add(WheelSource("cpu").folder)
    monkeypatch.setattr(llama_wheels, "pinned_version", lambda package, pin_set: "9.9")
    assert len({*folders, WheelSource("cpu").folder}) == 7
