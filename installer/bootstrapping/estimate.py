"""Tells the person, before anything is changed, how long set-up takes and how much it downloads."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .console import SetupError, say


@dataclass(frozen=True)
class Cost:
    what: str
    download_mb: int
    disk_mb: int
    """In the checkout."""
    seconds: int
    """Of work on two cores, without the download."""
    note: str = ""


# Measured on x86-64 Linux with two cores; docs/setup.md has the details.
SYSTEM = Cost("System packages", 0, 0, 0, "at most")
APP = Cost("Python packages", 300, 1000, 60)
DEV = Cost("Test tools", 60, 200, 30)
GPU = Cost("CUDA libraries", 2000, 3000, 60)
LLAMA_BUILD = Cost("llama.cpp, compiled", 110, 150, 350, "kept for other checkouts")
LLAMA_EITHER = Cost("llama.cpp, compiled", 110, 150, 350, "under a minute if a prebuilt one can be had")
LLAMA_CUDA = Cost("llama.cpp for CUDA", 110, 150, 350, "or far more: neither way is measured")
MODELS = Cost("The demo's models", 1350, 0, 60, "unless fetched before")

_MEGABYTES_A_SECOND = 100 / 8


def announce(costs: Sequence[Cost]) -> None:
    download_mb = sum(cost.download_mb for cost in costs)
    seconds = sum(cost.seconds for cost in costs) + download_mb / _MEGABYTES_A_SECOND
    say(
        f"Setting up Talkbooth: about {_duration(seconds)} on two cores at 100 Mbit/s, "
        f"and up to {_size(download_mb)} to download."
    )
    for cost in costs:
        duration = _duration(cost.seconds + cost.download_mb / _MEGABYTES_A_SECOND)
        say(f"  {cost.what:<20}{_size(cost.download_mb):>8}{duration:>8}  {cost.note}".rstrip())
    say("Later runs start at once and need no network. Ctrl-C is safe: the next run carries on.\n")


def check_space(checkout: Path, costs: Sequence[Cost]) -> None:
    needed_mb = sum(cost.disk_mb for cost in costs)
    free_mb = shutil.disk_usage(checkout).free // 1_000_000
    if free_mb < needed_mb:
        raise SetupError(
            f"Set-up needs {_size(needed_mb)} in {checkout}, and {_size(free_mb)} is free. Free some space."
        )


def _size(megabytes: int) -> str:
    return f"{megabytes} MB" if megabytes < 1000 else f"{megabytes / 1000:.2f} GB"


def _duration(seconds: float) -> str:
    return f"{max(1, math.ceil(seconds / 60))} min"
