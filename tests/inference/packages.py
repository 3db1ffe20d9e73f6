"""Packages as pip leaves them, made without pip."""

from collections.abc import Mapping
from pathlib import Path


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
