"""Turning a source's files into a model folder: check them, copy or convert them, write the manifest."""

from contextlib import suppress
from pathlib import Path

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store import headers
from talkbooth.inference.store.disk import copy, read_json, require_space, sha256_of, sync
from talkbooth.inference.store.manifest import Kind, Manifest, Recipe, StoredFile, write_manifest
from talkbooth.inference.store.selection import SPLIT
from talkbooth.inference.store.sizes import size_in_words
from talkbooth.inference.store.sources import SourceFiles
from talkbooth.resources.progress import Progress, StepCounter


def assemble(
    source_files: SourceFiles, recipe: Recipe, licence: str | None, folder: Path, progress: Progress
) -> None:
    """Fill the empty `folder`. Everything in it is on the disk when this returns."""
    extra = [source_files.projector] if source_files.projector else []
    for projector in extra:
        if not headers.gguf_metadata(projector).get("clip.has_audio_encoder"):
            raise ModelError(f"{projector.name} is not an audio projector (an mmproj file that hears).")
    quantization: str | None
    if source_files.layout == "checkpoint":
        from talkbooth.inference.store.convert import plan

        conversion = plan(source_files.files, recipe.quantization)
        if extra and conversion.kind != "chat":
            raise ModelError("Only a chat model takes a projector.")
        require_space(
            folder, int(conversion.space_factor * sum(f.stat().st_size for f in source_files.files))
        )
        kind, quantization, stated_licence = conversion.kind, conversion.quantization, None
        main = conversion.write(folder, progress)
        _bring(extra, folder, recipe, progress)
    else:
        kind, quantization, stated_licence = _identify(source_files, recipe)
        main = None if kind == "whisper" else source_files.files[0].name
        _bring([*source_files.files, *extra], folder, recipe, progress)

    sizes = {path: path.stat().st_size for path in sorted(folder.iterdir())}
    advance = StepCounter(progress, "checking", sum(sizes.values()))
    files = {
        path.name: StoredFile(size=size, sha256=sha256_of(path, advance)) for path, size in sizes.items()
    }
    if source_files.layout != "checkpoint" and {f.sha256 for f in files.values()} != {
        *source_files.checksums.values()
    }:
        raise ModelError("Its files changed while they were copied. Try again once they are complete.")
    for path in sizes:
        sync(path)
    manifest = Manifest(
        kind=kind,
        recipe=recipe,
        revision=source_files.revision,
        licence=licence or source_files.licence or stated_licence,
        quantization=quantization,
        inputs=source_files.checksums,
        stamp=source_files.stamp,
        files=files,
        main=main,
        projector=source_files.projector.name if source_files.projector else None,
    )
    write_manifest(folder, manifest)


def _identify(source_files: SourceFiles, recipe: Recipe) -> tuple[Kind, str | None, str | None]:
    """The kind, quantization and licence of files that need no conversion."""
    first = source_files.files[0]
    if source_files.layout == "piper":
        headers.check_voice(*source_files.files)
        return "voice", None, None
    if source_files.layout == "embedder":
        headers.check_embedder(*source_files.files)
        return "embedder", None, None
    if source_files.layout == "ctranslate2":
        quantization = headers.whisper_quantization(first)
        for path in source_files.files:
            if path.suffix == ".json" and path.name != "vocabulary.json":
                read_json(path)
        _check_quantization(first, quantization, recipe)
        return "whisper", quantization, None

    metadata, *_ = [headers.gguf_metadata(part) for part in source_files.files]
    if metadata.get("general.architecture") == "clip":
        raise ModelError(f"{first.name} is a projector. Add its chat model, and name this with --projector.")
    if "tokenizer.ggml.model" not in metadata:
        raise ModelError(f"{first.name} has no tokenizer, so it is not a chat model or not its first part.")
    if metadata.get("split.count") not in (None, 0, 1) and not SPLIT.search(first.name):
        raise ModelError(f"{first.name} is one part of a split GGUF. Give the parts their original names.")
    quantization = headers.gguf_quantization(metadata)
    _check_quantization(first, quantization, recipe)
    licence = metadata.get("general.license")
    return "chat", quantization, str(licence) if licence else None


def _check_quantization(file: Path, found: str | None, recipe: Recipe) -> None:
    # Publishers' labels such as Q4_K_L appear in a file's name but not in its header.
    wanted = (recipe.quantization or "").lower()
    if wanted not in file.name.lower() and wanted != (found or "").lower():
        raise ModelError(
            f"{file.name} is {found or 'of an unknown type'}, not {recipe.quantization}. Only a safetensors "
            "checkpoint is quantized when it is added; leave out --quantization to take this as it is."
        )


def _bring(files: list[Path], folder: Path, recipe: Recipe, progress: Progress) -> None:
    names = [file.name for file in (*files, *folder.iterdir())]
    if len(set(names)) < len(names):
        raise ModelError("The model and its projector have the same file name. Rename the projector.")
    if recipe.on_hub:
        # A link costs nothing and, unlike a move, leaves the download in place if the add is interrupted.
        for file in files:
            with suppress(OSError):
                (folder / file.name).hardlink_to(file)
    if files := [file for file in files if not (folder / file.name).exists()]:
        total = sum(file.stat().st_size for file in files)
        require_space(folder, total)
        advance = StepCounter(progress, f"copying {size_in_words(total)}", total)
        for file in files:
            copy(file, folder / file.name, advance)
