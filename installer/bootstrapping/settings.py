"""The environment variables that steer set-up."""

import os
import sys
from pathlib import Path

from .console import SetupError

MAKERS_WHEELS = "https://abetlen.github.io/llama-cpp-python/whl"


def is_on(switch: str) -> bool:
    name = f"TALKBOOTH_SETUP_{switch}"
    if (value := os.environ.get(name) or "auto") not in ("auto", "off"):
        raise SetupError(f"{name} is {value!r}. Set it to auto or off.")
    return value == "auto"


def cmake_args() -> str:
    return os.environ.get("CMAKE_ARGS", "").strip()


def in_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def wheel_index() -> str | None:
    """Where prebuilt llama.cpp wheels are looked for. None means straight to the build."""
    index = os.environ.get("TALKBOOTH_SETUP_WHEELS") or MAKERS_WHEELS
    if index != "off" and not index.startswith(("https://", "http://", "file://")):
        raise SetupError(f"TALKBOOTH_SETUP_WHEELS is {index!r}. Set it to an index's address, or to off.")
    # A prebuilt wheel would ignore the person's own build flags.
    return None if in_ci() or cmake_args() or index == "off" else index.rstrip("/")


def cache() -> Path:
    if chosen := os.environ.get("TALKBOOTH_SETUP_CACHE"):
        return Path(chosen).expanduser().absolute()
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local", "talkbooth", "Cache")
    if sys.platform == "darwin":
        return Path.home() / "Library/Caches/talkbooth"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "talkbooth")
