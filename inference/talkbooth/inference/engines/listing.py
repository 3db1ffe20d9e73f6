"""The files that a hub repository or a folder offers, as an engine is shown them."""

import json
import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from talkbooth.inference.base.errors import ModelError

_SHARD = re.compile(r"model-\d+-of-\d+\.safetensors")


class Listing:
    """`file` and `quantization` are what the user asked for. `file` is a path, a pattern or a sub-folder."""

    def __init__(
        self, paths: Collection[str], file: str | None = None, quantization: str | None = None
    ) -> None:
        self.paths, self.file, self.quantization = paths, file, quantization
        folder = (file or "").strip("/")
        self.prefix = f"{folder}/" if folder else ""
        self.inside = {path.removeprefix(self.prefix) for path in paths if path.startswith(self.prefix)}
        """The paths within that sub-folder, or within the whole source. Empty if `file` names files."""
        self.candidates = sorted([self.prefix + path for path in self.inside] or matching(paths, file or "*"))
        """The whole paths that `file` allows."""

    def ending(self, suffix: str) -> list[str]:
        return [path for path in self.candidates if path.endswith(suffix)]

    @property
    def checkpoint_weights(self) -> list[str]:
        """The names of a Transformers checkpoint's safetensors files, if the source is one."""
        whole = "model.safetensors"
        return [whole] if whole in self.inside else sorted(filter(_SHARD.fullmatch, self.inside))


def matching(paths: Collection[str], pattern: str) -> list[str]:
    if pattern in paths:
        return [pattern]
    return [p for p in paths if fnmatchcase(p, pattern) or fnmatchcase(PurePosixPath(p).name, pattern)]


def require(names: Collection[str], name: str, advice: str) -> None:
    if name not in names:
        raise ModelError(f"{name} is missing. {advice}")


def choices(heading: str, paths: Iterable[str], most: int = 12) -> str:
    """The end of a message that lists files."""
    lines = sorted(paths)
    if len(lines) > most:
        lines[most:] = [f"and {len(lines) - most} more"]
    return f" {heading}:" + "".join(f"\n  {line}" for line in lines) if lines else ""


def read_json(path: Path) -> dict[str, Any]:
    """The JSON object in a model's file."""
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise ModelError(f"{path.name} is not valid JSON: {error}.") from error
    if not isinstance(document, dict):
        raise ModelError(f"{path.name} does not hold a JSON object.")
    return document
