"""Which device each model is asked to use. What it really used is proven later, by an inference."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass

import psutil

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.machine import Hardware
from talkbooth.inference.engines import onnx
from talkbooth.inference.engines.registry import NamesAnEngine, engine_of
from talkbooth.resources.errors import Cause

# Past this, more threads slow a model down.
MOST_THREADS = 16


@dataclass(frozen=True)
class Placement:
    devices: dict[str, str]
    """By model."""
    notes: tuple[str, ...]
    """Why an engine is not on the GPU that this machine has, and the fix."""


def place(wanted: str, models: Mapping[str, NamesAnEngine], hardware: Hardware) -> Placement:
    """`wanted` is auto, cuda or cpu. Only auto settles for less than it could want."""
    if wanted == "cuda" and hardware.gpu is None:
        raise ModelError(
            'The study sets device = "cuda", but this machine has no working NVIDIA GPU and driver.',
            Cause.GPU,
            'Check `nvidia-smi`, or set device = "auto" under [machine].',
        )
    engines = {name: engine_of(model) for name, model in models.items()}
    if wanted == "cpu" or not hardware.gpu:
        metal = wanted == "auto" and "metal" in hardware.llama_backends
        devices = {name: "metal" if metal and each.uses_metal else "cpu" for name, each in engines.items()}
        return Placement(devices, (onnx.CLASH,) if len(hardware.onnxruntime) > 1 else ())
    obstacles = {name: engine.gpu_obstacle(hardware) for name, engine in engines.items()}
    notes = tuple(sorted(set(filter(None, obstacles.values()))))
    if wanted == "cuda" and notes:
        raise ModelError(
            "\n".join(['The study sets device = "cuda", which cannot be met.', *notes]),
            Cause.GPU,
            'With device = "auto" under [machine], the CPU does that part.',
        )
    return Placement({name: "cpu" if obstacle else "cuda" for name, obstacle in obstacles.items()}, notes)


def default_threads() -> int:
    """The physical cores that this process may use."""
    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    if sys.platform == "linux":
        cores = min(cores, len(os.sched_getaffinity(0)))
    return min(cores, MOST_THREADS)
