"""Which device each engine is asked to use. What it really used is proven later, by an inference."""

import importlib.metadata
import os
import sys
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from typing import get_args

import psutil

from talkbooth.inference.base import cuda
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store import Kind
from talkbooth.resources.errors import Cause

# Past this, more threads slow a model down.
MOST_THREADS = 16
# The bytes that a desktop and its driver keep, of a card that also drives the screen and of main memory alike.
DESKTOP = 1_500_000_000
# The last line built for CUDA 12, which CTranslate2 needs too.
GPU_ONNXRUNTIME = "onnxruntime-gpu[cuda,cudnn]==1.26.0"


@dataclass(frozen=True)
class Hardware:
    gpu: cuda.Gpu | None
    free_ram: int
    llama_backends: Set[str]
    onnxruntime: Mapping[str, str]
    total_ram: int = 0

    @classmethod
    def here(cls) -> "Hardware":
        ram = psutil.virtual_memory()
        return cls(
            cuda.find_gpu(), ram.available, cuda.llama_backends(), cuda.onnxruntime_packages(), ram.total
        )

    def idle(self) -> "Hardware":
        """As it would be with every other program closed."""
        gpu = self.gpu and replace(
            self.gpu, free_bytes=max(self.gpu.free_bytes, self.gpu.total_bytes - DESKTOP)
        )
        return replace(self, gpu=gpu, free_ram=max(self.free_ram, self.total_ram - DESKTOP))


@dataclass(frozen=True)
class Placement:
    devices: Mapping[Kind, str]
    notes: tuple[str, ...]
    """Why an engine is not on the GPU that this machine has, and the fix."""


def place(wanted: str, kinds: Set[Kind], hardware: Hardware) -> Placement:
    """`wanted` is auto, cuda or cpu. Only auto settles for less than it could want."""
    devices: dict[Kind, str] = dict.fromkeys(sorted(kinds), "cpu")
    if wanted == "cuda" and hardware.gpu is None:
        raise ModelError(
            'The study sets device = "cuda", but this machine has no working NVIDIA GPU and driver.',
            Cause.GPU,
            'Check `nvidia-smi`, or set device = "auto" under [machine].',
        )
    obstacles = _obstacles(hardware)
    notes = [obstacles["voice"]] if len(hardware.onnxruntime) > 1 else []
    if wanted != "cpu" and hardware.gpu:
        notes = [obstacles[kind] for kind in devices if kind in obstacles]
        devices.update({kind: "cuda" for kind in devices if kind not in obstacles})
    elif wanted == "auto" and "metal" in hardware.llama_backends and "chat" in devices:
        devices["chat"] = "metal"
    if wanted == "cuda" and notes:
        raise ModelError(
            "\n".join(['The study sets device = "cuda", which cannot be met.', *notes]),
            Cause.GPU,
            'With device = "auto" under [machine], the CPU does that part.',
        )
    return Placement(devices, tuple(notes))


def _obstacles(hardware: Hardware) -> dict[Kind, str]:
    pip = f'"{sys.executable}" -m pip'
    fix = (
        f"Run the set-up again, or: {pip} uninstall -y onnxruntime onnxruntime-gpu, "
        f'and then: {pip} install "{GPU_ONNXRUNTIME}"'
    )
    obstacles: dict[Kind, str] = {}
    if len(hardware.onnxruntime) > 1:
        obstacles["voice"] = (
            f"onnxruntime and onnxruntime-gpu are both installed and overwrite each other. {fix}"
        )
    elif "onnxruntime-gpu" not in hardware.onnxruntime:
        obstacles["voice"] = (
            f"Voices cannot use the GPU, since only the CPU's onnxruntime is installed. {fix}"
        )
    if "cuda" not in hardware.llama_backends:
        obstacles["chat"] = (
            "Chat models cannot use the GPU, since llama.cpp was built without CUDA. "
            "Run the set-up again, which downloads a CUDA build or says why it cannot."
        )
    card = cuda.card_obstacles(hardware.gpu.driver, hardware.gpu.capability) if hardware.gpu else {}
    return obstacles | {kind: card[kind] for kind in get_args(Kind) if kind in card}


def default_threads() -> int:
    """The physical cores that this process may use."""
    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    if sys.platform == "linux":
        cores = min(cores, len(os.sched_getaffinity(0)))
    return min(cores, MOST_THREADS)


def engine_versions() -> dict[str, str]:
    names = ("faster-whisper", "ctranslate2", "llama-cpp-python", "piper-tts")
    return {name: importlib.metadata.version(name) for name in names} | cuda.onnxruntime_packages()
