"""Chooses and installs llama.cpp: the best backend that works, from the quickest source that has it."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from . import engine_check, hardware, settings
from .console import SetupError, say
from .environment import Environment
from .hardware import NvidiaCards
from .llama_wheels import WheelSource, wheel_in
from .python_packages import PackageInstaller

IN_USE = Environment().folder / "wheels"
"""Holds the wheel in use, for `--find-links`, and the name of its folder in the cache."""

# The makers' CUDA 12 indexes, each with the oldest driver that runs its kernels on any card.
_CUDA_INDEXES = ((555, "cu125"), (550, "cu124"), (545, "cu123"), (535, "cu122"), (0, "cu121"))


def check_engine(installer: PackageInstaller, label: str, engine: str) -> None:
    command = [str(installer.environment.python), "-I", engine_check.__file__, engine]
    # For a card that is newer than the wheel, the driver first compiles its kernels.
    installer.steps.run(label, command, installer.variables(), limit_s=lambda output: 900)


def sources(cards: NvidiaCards | None) -> list[WheelSource]:
    """Best backend first. For each, what is in the cache, then the download, then the build."""
    backend = "cuda" if cards else "metal" if hardware.is_apple_silicon() else "cpu"
    # CI builds the app too, which then needs no second build.
    portable = backend == "cpu" and settings.in_ci()
    found = [WheelSource(backend, gpu_name=cards.names if cards else "", portable=portable)]
    if index := settings.wheel_index():
        found.insert(0, WheelSource(backend, f"{index}/{_cuda_index(cards.driver) if cards else backend}"))
    found.sort(key=lambda source: wheel_in(source.folder) is None)
    return found + sources(None) if cards else found


def save_wheel_in_use() -> None:
    """Puts it back into the cache, which may have been deleted, before `.venv` may be made anew."""
    if (wheel := wheel_in(IN_USE)) and (IN_USE / "origin.txt").is_file():
        folder = settings.cache() / "llama-wheels" / (IN_USE / "origin.txt").read_text(encoding="utf-8")
        if wheel_in(folder) is None:
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(wheel, folder)


def install(installer: PackageInstaller, candidates: Sequence[WheelSource]) -> str:
    """Installs the first wheel that decodes on this computer, and returns its backend."""
    for source in candidates:
        # A wheel in the cache that fails gives way to a new one from the same source.
        for wheel in [*source.folder.glob("*.whl"), None]:
            try:
                _try(installer, source, wheel or source.fetch(installer))
            except SetupError as error:
                problem = error
                say(f"  {str(error).splitlines()[0].rstrip(':')}")
            else:
                return source.backend
    raise problem


def _try(installer: PackageInstaller, source: WheelSource, wheel: Path) -> None:
    installer.install("llama.cpp", wheel)
    try:
        check_engine(installer, "Trying llama.cpp on a tiny model", f"llama-{source.backend}")
    except SetupError:
        wheel.unlink()
        raise
    shutil.rmtree(IN_USE, ignore_errors=True)
    IN_USE.mkdir()
    shutil.copy(wheel, IN_USE)
    (IN_USE / "origin.txt").write_text(source.folder.name, encoding="utf-8")


def _cuda_index(driver: int) -> str:
    # The makers publish nothing older than CUDA 12.4 for Windows.
    driver = max(driver, 550) if sys.platform == "win32" else driver
    return next(name for oldest, name in _CUDA_INDEXES if driver >= oldest)
