"""What this computer has: its processor, its memory and its NVIDIA driver."""

import os
import platform
import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from . import settings
from .engine_check import CUDA

_CUDA = runpy.run_path(str(CUDA))
OLDEST_CUDA_12_DRIVER: int = _CUDA["OLDEST_DRIVER"]
_VECTOR_FEATURE = re.compile(r"avx|amx|sse|ssse|fma|f16c|bmi|asimd|sve|sme$|i8mm|bf16")


@dataclass(frozen=True)
class NvidiaCards:
    names: str
    driver: int
    """The driver's major version, such as 550."""
    obstacles: list[str]
    """Why some engine cannot run on one of the cards with this driver."""

    @property
    def has_cuda_12(self) -> bool:
        return self.driver >= OLDEST_CUDA_12_DRIVER


def nvidia_smi() -> str | None:
    # Under WSL it comes from the Windows driver, in a folder that sudo and ssh leave off PATH.
    program = shutil.which("nvidia-smi") or shutil.which("/usr/lib/wsl/lib/nvidia-smi")
    return program if settings.is_on("GPU") else None


def find_cards() -> NvidiaCards | None:
    """None unless a driver is loaded and answers."""
    if (program := nvidia_smi()) is None:
        return None
    # An old driver refuses the whole query if it is asked for the compute capability.
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):
        query = [program, f"--query-gpu={fields}", "--format=csv,noheader"]
        try:
            answer = subprocess.run(query, capture_output=True, text=True, timeout=20).stdout
        except (OSError, subprocess.TimeoutExpired):
            break
        if cards := re.findall(r"^(.+?), (\d{3,}\.[\d.]+)(?:, (\d+)\.(\d))?", answer, re.MULTILINE):
            found = (_CUDA["card_obstacles"](driver, int(a + b) if a else None) for _, driver, a, b in cards)
            obstacles = {text for by_engine in found for text in by_engine.values()}
            names = " and ".join(sorted({name for name, *_ in cards}))
            return NvidiaCards(names, int(cards[0][1].split(".")[0]), sorted(obstacles))
    return None


def find_nvcc() -> str | None:
    toolkit = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda"
    return shutil.which(os.environ.get("CUDACXX") or "nvcc") or shutil.which("nvcc", path=f"{toolkit}/bin")


def is_x86_64() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64")


def is_apple_silicon() -> bool:
    return sys.platform == "darwin" and not is_x86_64()


def processor() -> str:
    """Differs between two computers when code compiled natively for one might not run on the other."""
    try:
        listing = re.search(r"^(?:flags|Features)\s*:(.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    except OSError:
        listing = None
    features = (
        sorted(filter(_VECTOR_FEATURE.match, listing[1].split())) if listing else [platform.processor()]
    )
    return " ".join([sys.platform, platform.machine(), *features])


def compile_jobs() -> int:
    """One compiler a core, but no more than one for each 1.5 GB of memory."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if sys.platform == "win32":
        return cores
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return max(1, min(cores, memory // 1_500_000_000))
