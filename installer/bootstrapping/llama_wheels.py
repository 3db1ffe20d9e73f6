"""The two ways to get a llama-cpp-python wheel, the makers' index and a source build, and their cache."""

import hashlib
import json
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import hardware, python_packages
from .environment import Environment
from .locks import exclusive
from .python_packages import pip, pip_variables
from .steps import Outcome, Steps

SILENCE_LIMIT_S = 5
ANSWER_LIMIT_S = 15.0
"""From starting pip until the wheel begins to arrive."""
DOWNLOAD_LIMIT_S = 60.0
CUDA_DOWNLOAD_LIMIT_S = 1200.0
"""A CUDA wheel is far larger, and so is the build that it saves."""

# Leaving out video input and llama.cpp's command-line support library halves the build. The package forces
# that library on in CMake's cache, so only a file included into the inner project can turn it off.
LEAN_FLAGS = ("-DMTMD_VIDEO=OFF",)
LEAN_INCLUDE = "set(LLAMA_BUILD_COMMON OFF)\n"
PORTABLE_X86 = ("avx2", "bmi2", "f16c", "fma")
"""What a portable build asks of an x86-64 processor: Intel's since 2013, and AMD's since 2015."""


@dataclass(frozen=True)
class Source:
    """One way to get a wheel."""

    version: str
    backend: str
    """cpu, metal or cuda."""
    index: str | None = None
    """The index to download from, or None to compile."""
    cmake_args: str = ""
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
    def key(self) -> str:
        """Names everything that decides what the wheel holds and where it runs."""
        system = [sys.platform, platform.machine(), *platform.libc_ver()]
        recipe = [*self.flags, LEAN_INCLUDE, self.cmake_args]
        recipe += [] if self.portable else [hardware.processor(), self.gpu_name]
        digest = hashlib.sha256(json.dumps([system, self.index or recipe]).encode()).hexdigest()[:12]
        return f"{self.version}-{self.backend}-{'prebuilt' if self.index else 'built'}-{digest}"


def wheel_in(folder: Path) -> Path | None:
    return next(folder.glob("llama_cpp_python-*.whl"), None)


def cache_folder(cache: Path, source: Source) -> Path:
    return cache / "llama-wheels" / source.key


def download(steps: Steps, environment: Environment, cache: Path, source: Source) -> Path | None:
    """The prebuilt wheel, or None if the index is slow, broken or has none for this computer."""
    patience_s = CUDA_DOWNLOAD_LIMIT_S if source.backend == "cuda" else DOWNLOAD_LIMIT_S

    def fetch(scratch: Path) -> Outcome:
        options = ["--no-deps", "--only-binary=:all:", "--retries=0", f"--timeout={SILENCE_LIMIT_S}"]
        places = [f"--index-url={source.index}", f"--dest={scratch}"]
        return steps.run(
            f"Looking for a prebuilt llama.cpp ({source.backend})",
            pip(environment, "download", *options, *places, f"llama-cpp-python=={source.version}"),
            env=pip_variables(environment),
            describe=python_packages.describe_pip,
            limit_s=lambda downloading: patience_s if downloading else ANSWER_LIMIT_S,
        )

    _fill(cache_folder(cache, source), fetch)
    return wheel_in(cache_folder(cache, source))


def build(steps: Steps, environment: Environment, cache: Path, source: Source) -> Path:
    python_packages.install_pins(steps, environment, "Installing CMake and Ninja", ["build"])

    def compile_into(scratch: Path) -> Outcome:
        include = scratch / "lean.cmake"
        include.write_text(LEAN_INCLUDE, encoding="utf-8")
        flags = [*source.flags, f"-DCMAKE_PROJECT_llama.cpp_INCLUDE={include.as_posix()}"]
        if source.backend == "cuda" and (nvcc := hardware.find_nvcc()):
            flags.append(f"-DCMAKE_CUDA_COMPILER={Path(nvcc).as_posix()}")
        variables = {"CMAKE_BUILD_PARALLEL_LEVEL": str(hardware.compile_jobs()), **pip_variables(environment)}
        # Unlike CMAKE_ARGS, which stays the person's own, this list is not split at the spaces in a path.
        variables |= {"SKBUILD_CMAKE_ARGS": ";".join(flags), "NINJA_STATUS": "[%f/%t] "}
        # pip's own cache would hand back a wheel that was built with other flags.
        options = ["--verbose", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--no-binary=:all:"]
        return steps.run(
            f"Compiling llama.cpp ({source.backend})",
            pip(
                environment,
                "wheel",
                *options,
                f"--wheel-dir={scratch}",
                f"llama-cpp-python=={source.version}",
            ),
            env=variables,
            describe=describe_build,
        )

    outcome = _fill(cache_folder(cache, source), compile_into)
    if wheel := wheel_in(cache_folder(cache, source)):
        return wheel
    assert outcome is not None
    raise outcome.error(_diagnose_build(outcome))


def describe_build(line: str) -> str | None:
    if count := re.match(r"\[(\d+)/(\d+)\]", line):
        return f"{count[1]} of {count[2]} files"
    return "configuring" if "Configuring CMake" in line else python_packages.describe_pip(line)


def _diagnose_build(outcome: Outcome) -> str:
    if "Killed signal terminated" in outcome.output:
        return "The compiler ran out of memory. Set CMAKE_BUILD_PARALLEL_LEVEL=1."
    if "Configuring CMake" in outcome.output and "No space left" not in outcome.output:
        errors = re.findall(r"^\s*(.*(?:\berror:|CMake Error).*)", outcome.output, re.MULTILINE)
        return f"llama.cpp did not compile. {errors[0][:300] if errors else ''}"
    return python_packages.diagnose(outcome)


def _fill(folder: Path, make: Callable[[Path], Outcome]) -> Outcome | None:
    """Puts a whole wheel in the folder or none. Returns None if another set-up got there first."""
    with exclusive(folder / "lock", "getting the same llama.cpp"):
        if wheel_in(folder):
            return None
        for leftover in folder.glob("unfinished-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix="unfinished-", dir=folder) as scratch:
            outcome = make(Path(scratch))
            if outcome.ok and (wheel := wheel_in(Path(scratch))):
                wheel.replace(folder / wheel.name)
        return outcome
