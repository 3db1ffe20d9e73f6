"""Tells the person, before anything is changed, how long set-up takes and how much it downloads."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
SYSTEM = Cost("System packages", 125, 0, 60, "at most")
SYSTEM_FOR_TESTS = Cost("System packages", 210, 0, 90, "at most")
APP = Cost("Python packages", 325, 1100, 85)
DEV = Cost("Test tools", 85, 300, 60)
GPU = Cost("CUDA libraries", 1980, 3300, 110)
LLAMA_BUILD = Cost("llama.cpp, compiled", 110, 160, 350, "kept for other checkouts")
LLAMA_EITHER = replace(LLAMA_BUILD, note="or under a minute, if a prebuilt one can be had")
LLAMA_CUDA = replace(LLAMA_BUILD, note="for the CPU. For CUDA expect much more of both, on top of the total")
MODELS = Cost("The demo's models", 1350, 0, 60, "unless fetched before")

_MEGABYTES_A_SECOND = 100 / 8


def announce(costs: Sequence[Cost]) -> None:
    download_mb = sum(cost.download_mb for cost in costs)
    seconds = sum(cost.seconds for cost in costs) + download_mb / _MEGABYTES_A_SECOND
    say(
        f"Setting up Talkbooth: about {_duration(seconds)} on two cores at 100 Mbit/s, "
        f"with {_size(download_mb)} to download."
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
