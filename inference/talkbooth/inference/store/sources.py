"""Getting a recipe's files onto this machine, with their checksums."""

import hashlib
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.engines.llama.selection import select_projector
from talkbooth.inference.engines.registry import engine_named
from talkbooth.inference.store.disk import checksum, require_space
from talkbooth.inference.store.manifest import Recipe
from talkbooth.inference.store.selection import Selection, plan_conversion, select
from talkbooth.inference.store.sizes import size_in_words
from talkbooth.resources.progress import Progress, StepCounter

if TYPE_CHECKING:
    from talkbooth.inference.store.hub import Snapshot


@dataclass(frozen=True)
class Pin:
    """The commit and checksums that the catalogue, or an earlier download, fixed."""

    revision: str | None
    checksums: Mapping[str, str]


@dataclass(frozen=True)
class SourceFiles:
    """A source's files on this machine, in the order of their `Selection`."""

    engine: str | None
    files: tuple[Path, ...]
    projector: Path | None
    checksums: dict[str, str]
    revision: str | None = None
    licence: str | None = None
    stamp: str | None = None


def stamp(recipe: Recipe, names: Iterable[str]) -> str | None:
    """Changes whenever a source on disk is written to. None if the source is gone."""
    source = Path(recipe.source)
    if not source.exists():
        return None
    root = source if source.is_dir() else source.parent
    paths = [source, *(root / name for name in sorted(names)), Path(recipe.projector or source)]
    stats = [path.stat() for path in paths if path.exists()]
    facts = [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def from_disk(recipe: Recipe, progress: Progress, engine: str | None = None) -> SourceFiles:
    source = Path(recipe.source)
    if not source.exists():
        raise ModelError(f"{source} no longer exists. Add the same files from where they are now.")
    if source.is_dir():
        root, selection = source, _select(_walk(source), recipe.file, recipe, engine)
    else:
        beside = [path.name for path in source.parent.iterdir()]
        root, selection = source.parent, _select(beside, source.name, recipe, engine)
    paths = {name: root / name for name in selection.files}
    files = tuple(paths.values())
    projector = Path(recipe.projector) if recipe.projector else None
    if projector:
        if not projector.is_file():
            raise ModelError(f"The projector {projector} is not a file.")
        paths[projector.name] = projector
    before_reading = stamp(recipe, paths)
    advance = StepCounter(progress, "checking", sum(path.stat().st_size for path in paths.values()))
    checksums = {name: checksum(path, advance) for name, path in paths.items()}
    return SourceFiles(selection.engine, files, projector, checksums, stamp=before_reading)


def from_hub(
    recipe: Recipe, pin: Pin | None, folder: Path, progress: Progress, engine: str | None = None
) -> SourceFiles:
    """Download into `folder`, continuing whatever lies there."""
    from talkbooth.inference.store.download import download, place, received

    snapshot = _snapshot(recipe, pin)
    selection = _select(snapshot.files, recipe.file, recipe, engine)
    projector = select_projector(snapshot.files, recipe.projector) if recipe.projector else None
    wanted = [snapshot.files[path] for path in (*selection.files, projector) if path]
    for file in wanted:
        if set(file.path) & set("\\:") or PurePosixPath(file.path).name == "..":
            raise ModelError(f"The file name '{file.path}' cannot be stored on every platform.")
        if pin and file.sha256:
            _check_pin(pin, file.path, file.sha256)

    total = sum(file.size for file in wanted)
    done = sum(received(file, folder) for file in wanted)
    require_space(folder, total - done)
    advance = StepCounter(progress, f"downloading {size_in_words(total)}", total, done)
    weights = [file for file in wanted if file.path.endswith(".safetensors") and not selection.engine]
    checksums = {file.path: download(file, folder, advance) for file in wanted if file not in weights}
    paths = {file.path: place(file, folder) for file in wanted}
    files = tuple(paths[path] for path in selection.files)
    if weights:
        # A checkpoint that cannot be converted is refused before its gigabytes are fetched.
        engine, _ = plan_conversion(files, recipe.quantization)
        working_space = engine_named(engine).conversion_space * total
        require_space(folder, int(sum(file.size - received(file, folder) for file in wanted) + working_space))
        checksums |= {file.path: download(file, folder, advance) for file in weights}
    if pin:
        for path, sha256 in checksums.items():
            _check_pin(pin, path, sha256)
    projector_path = paths[projector] if projector else None
    return SourceFiles(
        selection.engine, files, projector_path, checksums, snapshot.revision, snapshot.licence
    )


def _snapshot(recipe: Recipe, pin: Pin | None) -> "Snapshot":
    from talkbooth.inference.store.hub import NotOnHubError, snapshot

    try:
        return snapshot(recipe.source, pin.revision if pin else recipe.revision)
    except NotOnHubError:
        if not pin:
            raise
    # Owners squash histories and mirrors keep only the newest commit. The checksums still pin the files.
    return snapshot(recipe.source, None)


def _check_pin(pin: Pin, path: str, sha256: str) -> None:
    if pin.checksums.get(path) != sha256:
        raise ModelError(
            f"{path} on the hub is not the file pinned at revision {pin.revision}. "
            "To take the hub's present version, add it under a free name with --revision main."
        )


def _select(paths: Collection[str], file: str | None, recipe: Recipe, engine: str | None) -> Selection:
    selection = select(paths, file, recipe.quantization, engine)
    if selection.engine:
        check_role(selection.engine, recipe)
    return selection


def check_role(engine: str, recipe: Recipe) -> None:
    if recipe.projector and engine_named(engine).role != "chat":
        raise ModelError("Only a chat model takes a projector.")


def _walk(root: Path, depth: int = 4) -> list[str]:
    """Relative paths of the files, as deep as a collection of voices goes."""
    found = []
    for parent, folders, names in os.walk(root):
        relative = Path(parent).relative_to(root)
        folders[:] = [name for name in folders if name[0] != "." and len(relative.parts) < depth]
        found += [(relative / name).as_posix() for name in names if name[0] != "."]
    return found
