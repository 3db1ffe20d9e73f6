"""Tells the person, before anything is changed, how long set-up takes and how much it downloads."""

import math
import shutil
from collections.abc import Sequence
from pathlib import Path

from .console import SetupError, say

# Megabytes to download, megabytes in the checkout, and seconds of work on two cores. See docs/setup.md.
_COSTS = {
    "system": (210, 0, 90),
    "app": (345, 1100, 85),
    "dev": (65, 300, 60),
    "gpu": (1980, 3300, 110),
    "llama": (110, 160, 350),
    "models": (1350, 0, 60),
}
_MEGABYTES_A_SECOND = 100 / 8


def announce(parts: Sequence[str], folder: Path) -> None:
    """Raises SetupError if the parts would not fit in the folder."""
    download_mb, disk_mb, seconds = map(sum, zip(*(_COSTS[part] for part in parts), strict=True))
    minutes = math.ceil((seconds + download_mb / _MEGABYTES_A_SECOND) / 60)
    say(f"Setting up Talkbooth: up to {download_mb:,} MB to download, and about {minutes} min at 100 Mbit/s.")
    say("Later runs start at once and need no network. Ctrl-C is safe: the next run carries on.\n")
    if (free_mb := shutil.disk_usage(folder).free // 1_000_000) < disk_mb:
        raise SetupError(
            f"Set-up needs {disk_mb:,} MB in {folder}, and {free_mb:,} MB is free. Free some space."
        )
