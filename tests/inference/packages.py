"""Packages and environments as pip leaves them, made without pip."""

import os
import shutil
import sysconfig
import venv
from collections.abc import Mapping
from pathlib import Path

import numpy


def install(site: Path, name: str, entry_points: str, files: Mapping[str, str], version: str = "1.0") -> None:
    """`site` must be on `sys.path`, and on PYTHONPATH for a worker. `entry_points` is that file's text."""
    metadata = f"{name.replace('-', '_')}-{version}.dist-info"
    written = {
        **files,
        f"{metadata}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{metadata}/entry_points.txt": entry_points,
    }
    written[f"{metadata}/RECORD"] = "".join(f"{path},,\n" for path in written)
    for path, text in written.items():
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).write_text(text, encoding="utf-8")


def numpy_only_environment(folder: Path) -> Path:
    """A virtual environment that has this NumPy and nothing else. Returns its site-packages."""
    venv.create(folder, symlinks=os.name != "nt")
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    for part in Path(numpy.__file__).parents[1].glob("numpy*"):
        if os.name == "nt":
            shutil.copytree(part, site / part.name)
        else:
            (site / part.name).symlink_to(part)
    return site
