"""The catalogue: models that can be added by a short name."""

import tomllib
from importlib.resources import files

from pydantic import Field

from talkbooth.inference.store.manifest import Kind, Record, Sha256


class Entry(Record):
    """A catalogue model. An untested one has no revision, size or checksums until it is downloaded."""

    name: str
    kind: Kind
    description: str
    licence: str
    repo: str
    file: str | None = None
    quantization: str | None = None
    projector: str | None = None
    tested: bool = False
    revision: str | None = None
    download_size: int | None = None
    rough_gb: float | None = None
    """For an untested one: its size as its parameters and quantization suggest."""
    checksums: dict[str, Sha256] = Field(default_factory=dict)


def catalogue() -> dict[str, Entry]:
    text = files("talkbooth.resources").joinpath("catalogue.toml").read_text(encoding="utf-8")
    return {name: Entry(name=name, **fields) for name, fields in tomllib.loads(text).items()}
