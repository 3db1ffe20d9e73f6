"""The catalogue: models that can be added by a short name."""

import tomllib
from importlib.resources import files

from pydantic import Field, computed_field

from talkbooth.inference.base.stored_model import Kind, Sizes
from talkbooth.inference.engines.registry import DEFAULT_ENGINES, engine_of
from talkbooth.inference.store.manifest import ManifestPart, Sha256


class CatalogueEntry(ManifestPart):
    """A catalogue model. An untested one has no revision or checksums until it is downloaded."""

    name: str
    kind: Kind
    engine: str = Field(default_factory=lambda fields: DEFAULT_ENGINES[fields["kind"]])
    description: str
    licence: str
    repo: str
    file: str | None = None
    quantization: str | None = None
    projector: str | None = None
    tested: bool = False
    revision: str | None = None
    download_size: int | None = None
    sizes: Sizes
    checksums: dict[str, Sha256] = Field(default_factory=dict)

    @property
    def size(self) -> int:
        """Once it is stored."""
        return self.sizes.weights + self.sizes.projector

    @property
    def download(self) -> int:
        return self.download_size or self.size

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rough_gb(self) -> float | None:
        """For an untested one, its download as public listings give it."""
        return None if self.tested else round(self.download / 1e9, 1)

    @property
    def working_space(self) -> int:
        """The most disk space that it takes while it is added."""
        if any(name.endswith(".safetensors") for name in self.checksums):
            return round(self.download * (1 + engine_of(self).conversion_space))
        return self.download


def catalogue() -> dict[str, CatalogueEntry]:
    text = files("talkbooth.resources").joinpath("catalogue.toml").read_text(encoding="utf-8")
    return {name: CatalogueEntry(name=name, **fields) for name, fields in tomllib.loads(text).items()}
