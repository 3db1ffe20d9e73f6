"""The record that lies beside each stored model: its files, their checksums and where they came from."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.stored_model import Kind, StoredModel
from talkbooth.inference.engines.registry import DEFAULT_ENGINES
from talkbooth.inference.store.disk import sync

FORMAT = 2
"""Only a manifest that names its engine has this format. The others keep format 1, which every release reads."""
MANIFEST = "manifest.json"

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
FileName = Annotated[str, Field(pattern=r"^[^/\\:]+$")]


class ManifestPart(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Recipe(ManifestPart):
    """What was asked for. `source` is a hub id, or an absolute path."""

    source: str
    on_hub: bool
    file: str | None = None
    revision: str | None = None
    quantization: str | None = None
    projector: str | None = None


class StoredFile(ManifestPart):
    size: int
    sha256: Sha256


class Manifest(ManifestPart):
    format: int = 1
    kind: Kind
    engine: str | None = Field(None, exclude_if=lambda name: name is None)
    """None for the default engine of its kind."""
    recipe: Recipe
    revision: str | None
    """The hub commit that the files came from."""
    licence: str | None
    quantization: str | None
    inputs: dict[str, Sha256]
    """The source's files, before any conversion. A repair must find the same ones."""
    stamp: str | None = None
    """The sizes and times of a source on disk, to tell without reading it that it has not changed."""
    files: Annotated[dict[FileName, StoredFile], Field(min_length=1)]
    main: FileName | None
    """The file that an engine opens; none where it opens the folder."""
    projector: FileName | None

    @model_validator(mode="after")
    def _names_its_own_files(self) -> Self:
        if not {self.main, self.projector} <= {None, *self.files}:
            raise ValueError("it names a file that it does not list")
        return self

    @property
    def engine_name(self) -> str:
        return self.engine or DEFAULT_ENGINES[self.kind]

    def model_in(self, folder: Path) -> StoredModel:
        checksums = "".join(sorted(file.sha256 + "\n" for file in self.files.values()))
        return StoredModel(
            name=folder.name,
            kind=self.kind,
            engine=self.engine_name,
            path=folder / self.main if self.main else folder,
            projector=folder / self.projector if self.projector else None,
            sha256=hashlib.sha256(checksums.encode()).hexdigest(),
            size=sum(file.size for file in self.files.values()),
            source=self.recipe.source,
            revision=self.revision,
            licence=self.licence,
            quantization=self.quantization,
        )


def read_manifest(folder: Path) -> Manifest | None:
    """The folder's manifest, or None if it is missing or damaged. One from a later version is an error."""
    try:
        document = json.loads((folder / MANIFEST).read_bytes())
        if document["format"] > FORMAT:
            raise ModelError(
                f"The model {folder.name} was stored by a newer Talkbooth (format {document['format']}; "
                f"this one reads up to {FORMAT}). Update Talkbooth to use it."
            )
        return Manifest.model_validate(document)
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST).write_bytes(manifest.model_dump_json(indent=2).encode() + b"\n")
    sync(folder / MANIFEST)
