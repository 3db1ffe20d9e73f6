"""Finding the GPU and the CUDA libraries, without loading an engine."""

import ctypes
import importlib.metadata
import importlib.util
import os
import sys
from dataclasses import dataclass
from pathlib import Path

# In the order in which they depend on each other.
_LIBRARIES = {
    "win32": (
        "cuda_runtime/bin/cudart64_12.dll",
        "cublas/bin/cublasLt64_12.dll",
        "cublas/bin/cublas64_12.dll",
    ),
    "linux": (
        "cuda_runtime/lib/libcudart.so.12",
        "cublas/lib/libcublasLt.so.12",
        "cublas/lib/libcublas.so.12",
    ),
}


@dataclass(frozen=True)
class Gpu:
    name: str
    free_bytes: int
    total_bytes: int


def find_gpu() -> Gpu | None:
    """The card that the engines will see first, or None without a working NVIDIA driver."""
    import pynvml

    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    if visible in ("", "-1"):
        return None
    try:
        pynvml.nvmlInit()
        try:
            if visible.isdigit():
                card = pynvml.nvmlDeviceGetHandleByIndex(int(visible))
            else:
                card = pynvml.nvmlDeviceGetHandleByUUID(visible)
            memory = pynvml.nvmlDeviceGetMemoryInfo(card)
            return Gpu(str(pynvml.nvmlDeviceGetName(card)), int(memory.free), int(memory.total))
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError:
        return None


def preload_libraries() -> None:
    """Load CUDA from NVIDIA's wheels, so that the engines find it by name with no path set."""
    # The driver numbers cards by bus and CUDA by speed. The memory plan and the engines must mean one card.
    os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    for library in _LIBRARIES.get(sys.platform, ()):
        for root in _package_folders("nvidia"):
            if (root / library).exists():
                ctypes.CDLL(str(root / library), mode=ctypes.RTLD_GLOBAL)
                break


def llama_backends() -> set[str]:
    """The accelerators that the installed llama.cpp was built for."""
    override = os.environ.get("LLAMA_CPP_LIB_PATH")
    folders = [Path(override)] if override else [root / "lib" for root in _package_folders("llama_cpp")]
    return {name for name in ("cuda", "metal") for lib in folders if any(lib.glob(f"*ggml-{name}*"))}


def onnxruntime_packages() -> dict[str, str]:
    """The installed onnxruntime packages and their versions. Two share one folder, and the last one wins."""
    found = {}
    for name in ("onnxruntime", "onnxruntime-gpu"):
        try:
            found[name] = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            continue
    return found


def _package_folders(name: str) -> list[Path]:
    spec = importlib.util.find_spec(name)
    return [Path(folder) for folder in (spec.submodule_search_locations or [])] if spec else []
