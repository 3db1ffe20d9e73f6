"""The environment variables that steer set-up."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from .console import SetupError

MAKERS_WHEELS = "https://abetlen.github.io/llama-cpp-python/whl"


@dataclass(frozen=True)
class Settings:
    cache: Path
    use_gpu: bool
    check_system_packages: bool
    wheel_index: str | None
    """Where prebuilt llama.cpp wheels are looked for. None means straight to the build."""
    cmake_args: str


def read_settings() -> Settings:
    cmake_args = os.environ.get("CMAKE_ARGS", "").strip()
    index = os.environ.get("TALKBOOTH_SETUP_WHEELS") or MAKERS_WHEELS
    if index != "off" and not index.startswith(("https://", "http://", "file://")):
        raise SetupError(f"TALKBOOTH_SETUP_WHEELS is {index!r}. Set it to an index's address, or to off.")
    in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return Settings(
        cache=Path(os.environ.get("TALKBOOTH_SETUP_CACHE") or _user_cache()).expanduser().absolute(),
        use_gpu=_switch("TALKBOOTH_SETUP_GPU"),
        check_system_packages=_switch("TALKBOOTH_SETUP_SYSTEM"),
        # A prebuilt wheel would ignore the person's own build flags.
        wheel_index=None if in_ci or cmake_args or index == "off" else index.rstrip("/"),
        cmake_args=cmake_args,
    )


def _switch(name: str) -> bool:
    value = os.environ.get(name) or "auto"
    if value not in ("auto", "off"):
        raise SetupError(f"{name} is {value!r}. Set it to auto or off.")
    return value == "auto"


def _user_cache() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local", "talkbooth", "Cache")
    if sys.platform == "darwin":
        return Path.home() / "Library/Caches/talkbooth"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "talkbooth")
