"""Turning a source's files into a model folder: check them, copy or convert them, write the manifest."""

from contextlib import suppress
from pathlib import Path

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.engines.engine import ModelFacts
from talkbooth.inference.engines.registry import DEFAULT_ENGINES, engine_named
from talkbooth.inference.store.disk import checksum, copy, require_space, sync
from talkbooth.inference.store.manifest import FORMAT, Manifest, Recipe, StoredFile, write_manifest
from talkbooth.inference.store.selection import plan_conversion
from talkbooth.inference.store.sizes import size_in_words
from talkbooth.inference.store.sources import SourceFiles, check_role
from talkbooth.resources.progress import Progress, StepCounter


def assemble(
    source_files: SourceFiles, recipe: Recipe, licence: str | None, folder: Path, progress: Progress
) -> None:
    """Fill the empty `folder`. Everything in it is on the disk when this returns."""
    extra = [source_files.projector] if source_files.projector else []
    for projector in extra:
        from talkbooth.inference.engines.llama.header import check_projector

        check_projector(projector)
    if name := source_files.engine:
        engine = engine_named(name)
        facts = engine.check(source_files.files)
        _check_quantization(source_files.files[0], facts.quantization, recipe)
        main = None if engine.opens_folder else source_files.files[0].name
        _bring([*source_files.files, *extra], folder, recipe, progress)
    else:
        from talkbooth.inference.engines.convert.checkpoint import settings_explained

        name, conversion = plan_conversion(source_files.files, recipe.quantization)
        check_role(name, recipe)
        engine, facts = engine_named(name), ModelFacts(conversion.quantization)
        require_space(
            folder, int(engine.conversion_space * sum(f.stat().st_size for f in source_files.files))
        )
        with settings_explained():
            main = conversion.write(folder, progress)
        _bring(extra, folder, recipe, progress)

    sizes = {path: path.stat().st_size for path in sorted(folder.iterdir())}
    advance = StepCounter(progress, "checking", sum(sizes.values()))
    files = {path.name: StoredFile(size=size, sha256=checksum(path, advance)) for path, size in sizes.items()}
    if source_files.engine and {f.sha256 for f in files.values()} != {*source_files.checksums.values()}:
        raise ModelError("Its files changed while they were copied. Try again once they are complete.")
    for path in sizes:
        sync(path)
    is_default = name == DEFAULT_ENGINES[engine.role]
    manifest = Manifest(
        format=1 if is_default else FORMAT,
        kind=engine.role,
        engine=None if is_default else name,
        recipe=recipe,
        revision=source_files.revision,
        licence=licence or source_files.licence or facts.licence,
        quantization=facts.quantization,
        inputs=source_files.checksums,
        stamp=source_files.stamp,
        files=files,
        main=main,
        projector=source_files.projector.name if source_files.projector else None,
    )
    write_manifest(folder, manifest)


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
        raise ModelError(
            "Two of its files, such as the model and its projector, have the same name. Rename one."
        )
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
