"""A model on this machine, as the store hands it to an engine."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Kind = Literal["whisper", "chat", "voice", "embedder"]
"""A model's role. Study files and stored formats call every recogniser "whisper"."""


@dataclass(frozen=True)
class StoredModel:
    """`path` is the file or folder that its `engine` opens. `sha256` depends on the files' content alone."""

    name: str
    kind: Kind
    engine: str
    path: Path
    projector: Path | None
    sha256: str
    size: int
    source: str
    revision: str | None
    licence: str | None
    quantization: str | None


@dataclass(frozen=True)
class Sizes:
    """What decides the memory that a model takes, in bytes."""

    weights: int
    projector: int = 0
    lookup: int = 0
    """The part of `weights` that is only looked up, and so never moves to a GPU."""
    token: int = 0
    """The keys and values of one token of context."""
    state: int = 0
    """What the recurrent layers hold for one context, whatever its length."""
