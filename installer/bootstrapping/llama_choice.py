"""Chooses and installs llama.cpp: the best backend that works, from the quickest source that has it."""

import platform
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from . import hardware, llama_wheels, python_packages, system_packages
from .console import SetupError, bootstrap_line, say
from .environment import Environment
from .hardware import Gpu
from .llama_wheels import Source, cache_folder, wheel_in
from .python_packages import pip, pip_variables
from .settings import Settings
from .steps import Outcome, Steps

# The makers' CUDA 12 indexes, each with the oldest driver that runs its kernels on any card.
_CUDA_INDEXES = ((555, "cu125"), (550, "cu124"), (545, "cu123"), (535, "cu122"), (0, "cu121"))
_ENGINE_CHECK = Path(__file__).with_name("engine_check.py")
# For a card that is newer than the wheel, the driver first compiles its kernels.
_CHECK_LIMIT_S = 900.0


def cpu_fallback_notice() -> str:
    return (
        "Chat models will run on the CPU: no CUDA build of llama.cpp that works here could be had.\n"
        f"To use the GPU, install NVIDIA's CUDA Toolkit so that nvcc runs, then: {bootstrap_line('setup')}"
    )


def check_engine(steps: Steps, environment: Environment, label: str, engine: str) -> Outcome:
    command = [str(environment.python), "-I", str(_ENGINE_CHECK), engine]
    return steps.run(label, command, env=pip_variables(environment), limit_s=lambda _: _CHECK_LIMIT_S)


@dataclass(frozen=True)
class Llama:
    environment: Environment
    settings: Settings
    gpu: Gpu | None

    @property
    def backends(self) -> list[str]:
        """Best first."""
        if sys.platform == "darwin" and platform.machine() == "arm64":
            return ["metal"]
        return ["cuda", "cpu"] if self.gpu else ["cpu"]

    def sources(self, backend: str) -> list[Source]:
        """Those that have a wheel on this computer, then the download, then the build."""
        version = dict(python_packages.read_pins(self.environment, "llama"))["llama-cpp-python"]
        gpu = self.gpu if backend == "cuda" else None
        sources = [Source(version, backend, None, self.settings.cmake_args, gpu.name if gpu else "")]
        if index := self.settings.wheel_index:
            sources.insert(0, Source(version, backend, f"{index}/{_cuda_index(gpu) if gpu else backend}"))
        return sorted(sources, key=lambda source: self.at_hand(source) is None)

    def at_hand(self, source: Source) -> Path | None:
        if self._origin.is_file() and self._origin.read_text(encoding="utf-8") == source.key:
            return wheel_in(self.environment.wheels) or wheel_in(cache_folder(self.settings.cache, source))
        return wheel_in(cache_folder(self.settings.cache, source))

    def install(self, steps: Steps) -> str:
        """Installs a wheel that works on this computer, and returns its backend."""
        *better, last = self.backends
        for backend in better:
            try:
                self._install_backend(steps, backend)
            except SetupError as error:
                say(str(error))
            else:
                return backend
        self._install_backend(steps, last)
        return last

    @property
    def _origin(self) -> Path:
        return self.environment.wheels / "origin.txt"

    def _install_backend(self, steps: Steps, backend: str) -> None:
        sources = self.sources(backend)
        for source in sources:
            if (wheel := self.at_hand(source)) and self._try(steps, source, wheel).ok:
                return
        for source in sources:
            if source.index:
                wheel = llama_wheels.download(steps, self.environment, self.settings.cache, source)
                if wheel and self._try(steps, source, wheel).ok:
                    return
        if backend == "cuda" and not hardware.find_nvcc():
            raise SetupError("  There is no nvcc to compile llama.cpp for the GPU with")
        if self.settings.check_system_packages:
            system_packages.provide_compiler(steps)
        recipe = next(source for source in sources if not source.index)
        wheel = llama_wheels.build(steps, self.environment, self.settings.cache, recipe)
        if not (outcome := self._try(steps, recipe, wheel)).ok:
            raise outcome.error(f"llama.cpp ({backend}) was compiled, but does not work:")

    def _try(self, steps: Steps, source: Source, wheel: Path) -> Outcome:
        """Installs the wheel and decodes with it. One that fails is thrown away, so that it is not met again."""
        environment = self.environment
        python_packages.forget_damaged(environment, {"llama-cpp-python"})
        command = pip(environment, "install", "--no-deps", "--no-index", "--force-reinstall", str(wheel))
        outcome = steps.run("Installing llama.cpp", command, env=pip_variables(environment))
        if "No space left" in outcome.output or "Permission denied" in outcome.output:
            raise outcome.error(python_packages.diagnose(outcome))
        if outcome.ok:
            outcome = check_engine(
                steps, environment, "Trying llama.cpp on a tiny model", f"llama-{source.backend}"
            )
        if not outcome.ok:
            wheel.unlink()
        elif wheel.parent != environment.wheels:
            shutil.rmtree(environment.wheels, ignore_errors=True)
            environment.wheels.mkdir()
            shutil.copyfile(wheel, environment.wheels / wheel.name)
            self._origin.write_text(source.key, encoding="utf-8")
        return outcome


def _cuda_index(gpu: Gpu) -> str:
    # The makers publish nothing older than CUDA 12.4 for Windows.
    driver = max(gpu.driver, 550) if sys.platform == "win32" else gpu.driver
    return next(name for oldest, name in _CUDA_INDEXES if driver >= oldest)
