"""The two ways to get a llama-cpp-python wheel into the cache: the makers' index, and a source build."""

import hashlib
import json
import platform
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import hardware, settings, system_packages
from .console import SetupError
from .python_packages import PackageInstaller, pinned_version

ANSWER_LIMIT_S = 15.0
"""From starting pip until the wheel begins to arrive."""

# Leaving out video input and llama.cpp's command-line support library halves the build. The package forces
# that library on in CMake's cache, so only a file included into the inner project can turn it off.
LEAN_FLAGS = ("-DMTMD_VIDEO=OFF",)
LEAN_INCLUDE = "set(LLAMA_BUILD_COMMON OFF)\n"
PORTABLE_X86 = ("avx2", "bmi2", "f16c", "fma")
"""What a portable build asks of an x86-64 processor: Intel's since 2013, and AMD's since 2015."""


def wheel_in(folder: Path) -> Path | None:
    return next(folder.glob("llama_cpp_python-*.whl"), None)


@dataclass(frozen=True)
class WheelSource:
    backend: str
    """cpu, metal or cuda."""
    index: str | None = None
    """The index to download from, or None to compile."""
    gpu_name: str = ""
    portable: bool = False
    """For other computers. The default build uses every instruction of this one, and crashes on an older."""

    @property
    def flags(self) -> list[str]:
        extra = {"cpu": [], "metal": ["-DGGML_METAL=ON"], "cuda": ["-DGGML_CUDA=ON"]}[self.backend]
        if self.portable:
            instructions = PORTABLE_X86 if hardware.is_x86_64() else ()
            extra += ["-DGGML_NATIVE=OFF", *(f"-DGGML_{name.upper()}=ON" for name in instructions)]
        return [*LEAN_FLAGS, *extra]

    @property
    def folder(self) -> Path:
        """Its place in the cache, named by everything that decides what the wheel holds and where it runs."""
        system = [sys.platform, platform.machine(), *platform.libc_ver()]
        recipe = [*self.flags, LEAN_INCLUDE, settings.cmake_args()]
        recipe += [] if self.portable else [hardware.processor(), self.gpu_name]
        digest = hashlib.sha256(json.dumps([system, self.index or recipe]).encode()).hexdigest()[:12]
        name = f"{_version()}-{self.backend}-{'prebuilt' if self.index else 'built'}-{digest}"
        return settings.cache() / "llama-wheels" / name

    def fetch(self, installer: PackageInstaller) -> Path:
        """Puts a whole new wheel in the cache, or raises SetupError and leaves the cache as it was."""
        scratch = Path(tempfile.mkdtemp(dir=installer.steps.scratch))
        (self._download if self.index else self._compile)(installer, scratch)
        self.folder.mkdir(parents=True, exist_ok=True)
        (wheel,) = scratch.glob("*.whl")
        return wheel.replace(self.folder / wheel.name)

    def _download(self, installer: PackageInstaller, scratch: Path) -> None:
        # A CUDA wheel is far larger, and so is the build that it saves.
        patience_s = 1200 if self.backend == "cuda" else 60
        options = [
            "--no-deps",
            "--only-binary=:all:",
            "--retries=0",
            "--timeout=5",
            f"--index-url={self.index}",
        ]
        installer.steps.run(
            f"Looking for a prebuilt llama.cpp ({self.backend})",
            installer.pip("download", *options, f"--dest={scratch}", f"llama-cpp-python=={_version()}"),
            installer.variables(),
            limit_s=lambda output: patience_s if "Downloading" in output else ANSWER_LIMIT_S,
        )

    def _compile(self, installer: PackageInstaller, scratch: Path) -> None:
        (include := scratch / "lean.cmake").write_text(LEAN_INCLUDE, encoding="utf-8")
        flags = [*self.flags, f"-DCMAKE_PROJECT_llama.cpp_INCLUDE={include.as_posix()}"]
        if self.backend == "cuda":
            if (nvcc := hardware.find_nvcc()) is None:
                raise SetupError("There is no nvcc to compile llama.cpp for the GPU with.")
            flags.append(f"-DCMAKE_CUDA_COMPILER={Path(nvcc).as_posix()}")
        system_packages.provide_compiler(installer.steps)
        installer.install_pins("CMake and Ninja", "build")
        variables = {"CMAKE_BUILD_PARALLEL_LEVEL": str(hardware.compile_jobs()), **installer.variables()}
        # Unlike CMAKE_ARGS, which stays the person's own, this list is not split at the spaces in a path.
        variables |= {"SKBUILD_CMAKE_ARGS": ";".join(flags), "NINJA_STATUS": "[%f/%t] "}
        # pip's own cache would hand back a wheel that was built with other flags.
        options = ["--verbose", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--no-binary=:all:"]
        command = installer.pip(
            "wheel", *options, f"--wheel-dir={scratch}", f"llama-cpp-python=={_version()}"
        )
        installer.steps.run(f"Compiling llama.cpp ({self.backend})", command, variables)


def _version() -> str:
    return pinned_version("llama-cpp-python", "llama")
