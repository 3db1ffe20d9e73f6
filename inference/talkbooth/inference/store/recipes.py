"""From what a person typed to a model's name and a recipe for fetching it."""

import difflib
import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path, PurePath

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.engines.llama.selection import SPLIT
from talkbooth.inference.store.catalogue import CatalogueEntry
from talkbooth.inference.store.manifest import Manifest, Recipe
from talkbooth.inference.store.selection import MODEL_FILES

NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,94}[A-Za-z0-9])?")
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
HUB_ID = re.compile(r"(?:https://huggingface\.co/)?([A-Za-z0-9][\w.-]*/\w[\w.-]*)/?", re.ASCII)


def is_name(name: str) -> bool:
    """Whether it can be a folder's name on every platform."""
    return bool(NAME.fullmatch(name)) and not WINDOWS_DEVICE.fullmatch(name)


def suggestion(name: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(name.lower(), sorted(set(known)), n=3)
    return f" Did you mean {' or '.join(near)}?" if near else ""


def with_entry(asked: Recipe, entry: CatalogueEntry) -> tuple[str, Recipe]:
    """Fill in what the catalogue knows. Another quantization gets a name of its own."""
    other = asked.quantization and asked.quantization.lower() != (entry.quantization or "").lower()
    recipe = Recipe(
        source=entry.repo,
        on_hub=True,
        file=asked.file or entry.file,
        revision=asked.revision,
        quantization=asked.quantization or (None if asked.file else entry.quantization),
        projector=asked.projector or entry.projector,
    )
    return _tidy(f"{entry.name}-{asked.quantization}") if other else entry.name, recipe


def located(asked: Recipe, known: Iterable[str]) -> tuple[str, Recipe]:
    """Decide between a path and a hub id, without the network, and choose a name."""
    path = Path(asked.source).expanduser()
    if asked.source and path.exists():
        if asked.revision:
            raise ModelError(f"{asked.source} is on disk, and --revision applies only to the hub.")
        projector = asked.projector and str(_absolute(Path(asked.projector).expanduser()))
        source = str(_absolute(path))
        recipe = asked.model_copy(update={"source": source, "on_hub": False, "projector": projector})
    elif (match := HUB_ID.fullmatch(asked.source)) and not asked.source.endswith((*MODEL_FILES, ".json")):
        recipe = asked.model_copy(update={"source": match[1], "on_hub": True})
    else:
        raise ModelError(
            f"'{asked.source}' is not a catalogue name, a hub id (owner/name), or a file or folder that "
            f"exists.{suggestion(asked.source, known)}\nSee the catalogue with: talkbooth models list"
        )
    names_a_file = recipe.file and recipe.file.endswith(MODEL_FILES) and "*" not in recipe.file
    stem = PurePath(recipe.file if recipe.file and names_a_file else recipe.source).name
    stem = re.sub(r"[.-](gguf|onnx|bin)$", "", SPLIT.sub("", stem), flags=re.IGNORECASE)
    if stem == "model":
        stem = PurePath(recipe.source).parent.name if path.is_file() else PurePath(recipe.source).name
    if recipe.quantization and recipe.quantization.lower() not in stem.lower():
        stem += f"-{recipe.quantization}"
    return _tidy(stem), recipe


def asks_for(recipe: Recipe, manifest: Manifest) -> bool:
    """Whether the stored model came from this source, and has every option that the recipe states."""
    stored = manifest.recipe
    quantizations = {(stored.quantization or "").lower(), (manifest.quantization or "").lower()}
    return (
        recipe.source == stored.source
        and recipe.file in (None, stored.file, *manifest.inputs)
        and recipe.revision in (None, stored.revision, manifest.revision)
        and recipe.projector in (None, stored.projector, *manifest.inputs)
        and (recipe.quantization is None or recipe.quantization.lower() in quantizations)
    )


def quoted(argument: str) -> str:
    """An argument as it must be typed in this platform's shell."""
    return f'"{argument}"' if os.name == "nt" else shlex.quote(argument)


def _absolute(path: Path) -> Path:
    # The last part is not followed: in the hub's cache it is a link to a file without a usable name.
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _tidy(text: str) -> str:
    return re.sub(r"[^a-z0-9._-]+", "-", text.lower())[:96].strip("._-")
