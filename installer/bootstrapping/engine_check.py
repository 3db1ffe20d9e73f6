"""Run by the new environment's Python, to prove that an engine's native code loads on this computer.

The one argument is `speech`, or `llama-` and a backend. It is a process of its own because a library built
for another processor does not raise an error: it crashes.
"""

import contextlib
import ctypes
import importlib
import os
import sys
import sysconfig
from pathlib import Path


def load_cuda_libraries() -> None:
    """NVIDIA's wheels keep their libraries where the system's loader does not look."""
    nvidia = Path(sysconfig.get_path("platlib"), "nvidia")
    names = ("cudart", "cublasLt", "cublas")
    for pattern in (
        f"*/bin/{name}64_*.dll" if os.name == "nt" else f"*/lib/lib{name}.so.*" for name in names
    ):
        for library in nvidia.glob(pattern):
            with contextlib.suppress(OSError):
                ctypes.CDLL(str(library), mode=ctypes.RTLD_GLOBAL)


def check_llama(backend: str) -> None:
    if backend == "cuda":
        load_cuda_libraries()
    llama_cpp = importlib.import_module("llama_cpp")
    importlib.import_module("llama_cpp.mtmd_cpp")
    llama_cpp.llama_backend_init()
    if backend == "cuda" and not llama_cpp.llama_supports_gpu_offload():
        sys.exit("This llama.cpp finds no GPU.")


def check_speech() -> None:
    # ONNX Runtime reports to its maker from the import alone, unless this is set first.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    importlib.import_module("onnxruntime").get_available_providers()
    importlib.import_module("ctranslate2").get_supported_compute_types("cpu")


if __name__ == "__main__":
    if sys.argv[1] == "speech":
        check_speech()
    else:
        check_llama(sys.argv[1].removeprefix("llama-"))
