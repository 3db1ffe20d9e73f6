"""The models on this machine: one folder each, under a name."""

import builtins
import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.stored_model import StoredModel
from talkbooth.inference.store import recipes
from talkbooth.inference.store.assembly import assemble
from talkbooth.inference.store.catalogue import CatalogueEntry, catalogue
from talkbooth.inference.store.damage import any_damage, is_whole, visible_damage
from talkbooth.inference.store.manifest import (
    MANIFEST,
    Manifest,
    Recipe,
    read_manifest,
    write_manifest,
)
from talkbooth.inference.store.sources import Pin, SourceFiles, from_disk, from_hub, stamp
from talkbooth.inference.store.workspace import Workspace
from talkbooth.resources import drives
from talkbooth.resources.errors import Cause
from talkbooth.resources.progress import Progress, no_progress


def home_folder() -> Path:
    """Where Talkbooth keeps what belongs to this machine rather than to a study."""
    if chosen := os.environ.get("TALKBOOTH_HOME"):
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_data_path("talkbooth", appauthor=False)


class Store:
    """Only `add` uses the network. Every failure is a `ModelError` that says what to do."""

    def __init__(self, home: Path | None = None, *, first: "Store | None" = None) -> None:
        """`get` and `verify` take a model from `first` if it is there."""
        self._first = first
        self.home = (home or home_folder()).absolute()
        self.folder = self.home / "models"

    def get(self, name: str) -> StoredModel:
        """The model, if its files are there and have the right sizes."""
        return self._checked(name, visible_damage)

    def has(self, name: str) -> bool:
        """Whether `get` would succeed."""
        try:
            self.get(name)
        except ModelError:
            return False
        return True

    def names(self) -> builtins.list[str]:
        """Every stored model, damaged ones too."""
        with _explained("The model store cannot be read."):
            return _folders_in(self.folder)

    def list(self) -> builtins.list[StoredModel]:
        """The models that are ready to load, by name."""
        return [self.get(name) for name in self.names() if self.has(name)]

    def unfinished(self) -> builtins.list[str]:
        """Models whose `add` is running or was interrupted. `remove` frees their space."""
        with _explained("The model store cannot be read."):
            return [name for name in _folders_in(self.folder / ".partial") if not self.has(name)]

    def verify(self, name: str, *, progress: Progress = no_progress) -> StoredModel:
        """Check every byte. After a failure `get` refuses the model too, until `add` repairs it."""
        return self._checked(name, functools.partial(any_damage, progress=_about(name, progress)))

    def remove(self, name: str) -> None:
        """Delete a model, whole or not, and any unfinished download of it. Its source is left alone."""
        self.require_present(name)
        workspace = Workspace(self.folder, name)
        with _explained(f"The model {name} cannot be removed."), workspace.held(no_progress):
            workspace.discard_model()

    @contextmanager
    def receiving(self, name: str, manifest: Manifest) -> Iterator[Path]:
        """A folder to fill with a model from another machine. Unless the block raises, it takes this name."""
        workspace = Workspace(self.folder, name)
        with _explained("A model cannot be stored."), workspace.held(no_progress):
            yield workspace.draft
            write_manifest(workspace.draft, manifest)
            workspace.publish()

    def require_present(self, name: str) -> None:
        """Raise unless `remove` would find something."""
        if name not in (present := self.names() + self.unfinished()):
            raise ModelError(f"There is no model named '{name}' here.{recipes.suggestion(name, present)}")

    def add(
        self,
        source: str | Path,
        *,
        name: str | None = None,
        file: str | None = None,
        revision: str | None = None,
        quantization: str | None = None,
        projector: str | Path | None = None,
        licence: str | None = None,
        progress: Progress = no_progress,
    ) -> StoredModel:
        """Store a catalogue model, a hub repository, a file or a folder, converting it if need be.

        A model that is already there whole is returned without using the network. A damaged one is
        rebuilt from the same files; its name alone will do as `source`. A name never passes to a
        different model. If this fails or is interrupted, the store is as it was, and what was
        downloaded is kept for the next call.
        """
        asked = Recipe(
            source=str(source.absolute() if isinstance(source, Path) else source),
            on_hub=False,
            file=file,
            revision=revision,
            quantization=quantization,
            projector=str(projector) if projector else None,
        )
        with _explained(f"{source} cannot be added."):
            default_name, recipe, entry = self._interpret(asked)
            name = default_name if name is None else name
            if not recipes.is_name(name):
                raise ModelError(
                    f"'{name}' cannot be a model's name. Choose one with --name, "
                    "from letters and digits with '-', '_' or '.' between them."
                )
            progress = _about(name, progress)
            if not self._holds(name, recipe, progress):
                workspace = Workspace(self.folder, name)
                with workspace.held(progress):
                    # Another process may have added it while this one waited.
                    if not self._holds(name, recipe, progress):
                        try:
                            self._build(name, recipe, entry, licence, workspace, progress)
                        except ModelError as error:
                            raise ModelError.of([error], f"{source} cannot be added.") from error
        return self.get(name)

    def _checked(self, name: str, damage_in: Callable[[Path, Manifest], str | None]) -> StoredModel:
        if self._first and name in self._first.names():
            return self._first._checked(name, damage_in)
        with _explained(f"The model {name} cannot be read."):
            manifest = self._manifest(name)
            if damage := damage_in(self.folder / name, manifest):
                raise self._damaged(name, manifest, damage)
        return manifest.model_in(self.folder / name)

    def _interpret(self, asked: Recipe) -> tuple[str, Recipe, CatalogueEntry | None]:
        entries = catalogue()
        if entry := entries.get(asked.source):
            return *recipes.with_entry(asked, entry), entry
        names = self.names()
        if asked.source in names and not Path(asked.source).exists():
            stored = self._manifest(asked.source).recipe
            options = asked.model_dump(exclude={"source", "on_hub"}, exclude_none=True)
            return asked.source, stored.model_copy(update=options), None
        return *recipes.located(asked, [*entries, *names]), None

    def _holds(self, name: str, recipe: Recipe, progress: Progress) -> bool:
        """Whether that very model is there whole, as far as can be told without reading its source."""
        folder = self.folder / name
        manifest = read_manifest(folder)
        if not manifest or not recipes.asks_for(recipe, manifest):
            return False
        # A source that is gone is no reason to doubt the stored copy.
        if not recipe.on_hub and stamp(manifest.recipe, manifest.inputs) not in (None, manifest.stamp):
            return False
        return is_whole(folder, manifest, progress)

    def _build(
        self,
        name: str,
        recipe: Recipe,
        entry: CatalogueEntry | None,
        licence: str | None,
        workspace: Workspace,
        progress: Progress,
    ) -> None:
        folder = self.folder / name
        stored = read_manifest(folder)
        if stored and recipes.asks_for(recipe, stored):
            recipe = stored.recipe
        elif stored and recipe.on_hub:
            raise _taken(name, stored)

        engine = stored.engine_name if stored else entry.engine if entry else None
        if recipe.on_hub:
            source_files = from_hub(
                recipe, _pin(recipe, entry, stored), workspace.downloads, progress, engine
            )
        elif not stored and Path(recipe.source).is_relative_to(folder.resolve()):
            raise ModelError(f"It lies in the store's own folder for {name}. Move it elsewhere first.")
        else:
            source_files = from_disk(recipe, progress, engine)
        if stored:
            if not _same_model(recipe, source_files, stored):
                raise _taken(name, stored)
            if is_whole(folder, stored, progress):
                return
            if stored.quantization and not source_files.engine:
                recipe = recipe.model_copy(update={"quantization": stored.quantization})
        licence = licence or (stored.licence if stored else entry.licence if entry else None)
        assemble(source_files, recipe, licence, workspace.draft, progress)
        workspace.publish()

    def _manifest(self, name: str) -> Manifest:
        if not recipes.is_name(name) or not (self.folder / name).is_dir():
            raise self._missing(name)
        if manifest := read_manifest(self.folder / name):
            return manifest
        raise self._damaged(name, None, f"its {MANIFEST} is missing or unreadable")

    def _missing(self, name: str) -> ModelError:
        entries = catalogue()
        if name in entries:
            return ModelError(
                f"The model {name} is not on this machine.",
                Cause.MODEL_MISSING,
                f"Download it with: talkbooth models add {name}",
            )
        usable = name if recipes.is_name(name) else "NAME"
        return ModelError(
            f"There is no model named '{name}' on this machine or in the catalogue."
            f"{recipes.suggestion(name, [*entries, *self.names()])}",
            Cause.MODEL_UNKNOWN,
            "See the names with: talkbooth models list\n"
            f"Add your own with: talkbooth models add SOURCE --name {usable}",
        )

    def _damaged(self, name: str, manifest: Manifest | None, damage: str) -> ModelError:
        entry = catalogue().get(name)
        if not manifest:
            arguments = name if entry else f"SOURCE --name {name}"
        elif Path(name).exists() or (entry and not _is_from(entry, manifest)):
            arguments = f"{recipes.quoted(manifest.recipe.source)} --name {name}"
        else:
            arguments = name
        return ModelError(
            f"The model {name} is damaged: {damage}.",
            Cause.MODEL_DAMAGED,
            f"Repair it with: talkbooth models add {arguments}",
        )


def _is_from(entry: CatalogueEntry, manifest: Manifest) -> bool:
    _, recipe = recipes.with_entry(Recipe(source=entry.name, on_hub=True), entry)
    return recipes.asks_for(recipe, manifest)


def _pin(recipe: Recipe, entry: CatalogueEntry | None, stored: Manifest | None) -> Pin | None:
    if stored:
        return Pin(stored.revision, stored.inputs)
    if entry and entry.revision and recipe.revision in (None, entry.revision) and recipe.file == entry.file:
        return Pin(entry.revision, entry.checksums)
    return None


def _same_model(recipe: Recipe, source_files: SourceFiles, stored: Manifest) -> bool:
    wanted = (recipe.quantization or "").lower()
    labels = {"", (stored.quantization or "").lower(), (stored.recipe.quantization or "").lower()}
    same_files = sorted(source_files.checksums.values()) == sorted(stored.inputs.values())
    return wanted in labels and same_files and source_files.engine in (None, stored.engine_name)


def _taken(name: str, stored: Manifest) -> ModelError:
    return ModelError(
        f"The name {name} belongs to a different model, added from {stored.recipe.source}.",
        Cause.MODEL_NAME_TAKEN,
        f"Choose another with --name, or first run: talkbooth models remove {name}",
    )


def _folders_in(folder: Path) -> list[str]:
    if not folder.is_dir():
        return []
    return sorted(path.name for path in folder.iterdir() if path.is_dir() and recipes.is_name(path.name))


def _about(name: str, progress: Progress) -> Progress:
    return lambda step, done, total: progress(f"{name}: {step}", done, total)


@contextmanager
def _explained(heading: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        reason = drives.reason_of(error, home_folder())
        raise ModelError(
            f"{heading} {reason[0].upper()}{reason[1:]}{where}.", drives.cause_of(error)
        ) from error
