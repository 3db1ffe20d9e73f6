"""Finding the GPU and the CUDA libraries, and what each engine asks of them, without loading an engine.

Set-up loads this file before Talkbooth is installed, so its top imports only the standard library.
"""

import contextlib
import ctypes
import importlib.metadata
import importlib.util
import os
import sys
from dataclasses import dataclass
from pathlib import Path

OLDEST_DRIVER = 525
"""For any program built with CUDA 12."""
COMPILING_DRIVER = 570
"""For a card that Whisper's or the voices' build has no machine code for. Their portable code is CUDA 12.8's."""

# Read from the fat binaries of CTranslate2 4.9.4, onnxruntime-gpu 1.26.0 and cuDNN 9.29, as ten times the
# compute capability: what a library has machine code for, and from where on the driver can compile it.
_CTRANSLATE2 = ((53, 60, 61, 70, 75, 80, 86, 100, 120), 86)
_ONNXRUNTIME = {"linux": ((60, 70, 75, 80, 86, 90), 90), "win32": ((52, 61, 75, 86, 89), 90)}
_CUDNN = ((75, 80, 90, 100, 120), 120)

# The files of NVIDIA's wheels, for Linux and for Windows, each after those that it depends on.
_FOR_ALL = (
    ("cuda_runtime/lib/libcudart.so.12", "cuda_runtime/bin/cudart64_12.dll"),
    ("cublas/lib/libcublasLt.so.12", "cublas/bin/cublasLt64_12.dll"),
    ("cublas/lib/libcublas.so.12", "cublas/bin/cublas64_12.dll"),
)
_FOR_VOICES = (
    ("nvjitlink/lib/libnvJitLink.so.12", "nvjitlink/bin/nvJitLink_120_0.dll"),
    ("cuda_nvrtc/lib/libnvrtc.so.12", "cuda_nvrtc/bin/nvrtc*[0-9].dll"),
    ("curand/lib/libcurand.so.10", "curand/bin/curand64_10.dll"),
    ("cufft/lib/libcufft.so.11", "cufft/bin/cufft64_11.dll"),
    # cuDNN asks for its parts by their bare names. Linux finds them beside it, and Windows does not.
    ("cudnn/lib/libcudnn.so.9", "cudnn/bin/cudnn*.dll"),
)


@dataclass(frozen=True)
class Gpu:
    name: str
    free_bytes: int
    total_bytes: int
    driver: str | None = None
    capability: int | None = None
    """Ten times the compute capability: 86 for an RTX 3060."""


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
            major, minor = pynvml.nvmlDeviceGetCudaComputeCapability(card)
            name, driver = str(pynvml.nvmlDeviceGetName(card)), str(pynvml.nvmlSystemGetDriverVersion())
            return Gpu(name, int(memory.free), int(memory.total), driver, 10 * major + minor)
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError:
        return None


def card_obstacles(driver: str | None, capability: int | None) -> dict[str, str]:
    """For each kind of engine that cannot run on such a card with such a driver, why, and the fix if any."""
    if driver is None:
        return {}
    builds: dict[str, tuple[str, list[tuple[tuple[int, ...], int]]]] = {
        "whisper": ("Whisper", [_CTRANSLATE2]),
        "voice": ("Voices", [_ONNXRUNTIME.get(sys.platform, _ONNXRUNTIME["linux"]), _CUDNN]),
        # Set-up chooses llama.cpp's build by the driver, and proves it on the card.
        "chat": ("Chat models", []),
    }
    obstacles = {}
    for kind, (engine, libraries) in builds.items():
        oldest = OLDEST_DRIVER
        for compiled, portable_from in libraries:
            # Machine code runs on later cards of its own generation.
            if capability is None or any(capability // 10 * 10 <= each <= capability for each in compiled):
                continue
            if capability < portable_from:
                obstacles[kind] = (
                    f"{engine} cannot use the GPU: the engine has no code for compute capability {capability / 10}."
                )
            oldest = COMPILING_DRIVER
        if kind not in obstacles and int(driver.split(".")[0]) < oldest:
            obstacles[kind] = (
                f"{engine} cannot use the GPU: this card needs NVIDIA driver {oldest} or newer, "
                f"and has {driver}. Update the driver."
            )
    return obstacles


def preload_libraries(*, voices: bool = False) -> None:
    """Load CUDA from NVIDIA's wheels, if they are installed, so that engines find it by name with no path set.

    Call it before importing an engine, even to use the CPU: a CUDA build of llama.cpp does not import without.
    """
    # The driver numbers cards by bus and CUDA by speed. The memory plan and the engines must mean one card.
    os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    # The most that the driver will keep of the kernels that it compiles, so that it compiles each only once.
    os.environ.setdefault("CUDA_CACHE_MAXSIZE", str(2**32))
    windows = sys.platform == "win32"
    roots = [Path(folder, "nvidia").absolute() for folder in sys.path]
    for for_linux, for_windows in (*_FOR_ALL, *(_FOR_VOICES if voices else ())):
        found = (sorted(root.glob(for_windows if windows else for_linux)) for root in roots)
        for library in next(filter(None, found), ()):
            # A library that does not load is left to the engine that needs it, which names it.
            with contextlib.suppress(OSError):
                ctypes.CDLL(str(library), mode=ctypes.RTLD_GLOBAL)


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
