"""Choosing one model, and its projector, among a source's GGUF files."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.engines.listing import Listing, choices, matching, require

SPLIT = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")
# Published beside a model, under its name and labels: drafters for speculative decoding, and calibration data.
COMPANION = re.compile(r"(mtp|dflash|dspark|eagle3|imatrix)[-_.]", re.IGNORECASE)
# After a quantization, these say how the embeddings alone are stored, as in Q8_0-f16.
EMBEDDING_TAG = re.compile(r"(q\d_\w+)[-.](b?f16|fp16|f32|q8)\b", re.IGNORECASE)
# The first that a source offers is taken, unless one is asked for.
USUAL = ("Q4_K_M", "Q8_0", "Q4_K", "Q4_K_XL", "Q4_0", "MXFP4", "Q4", "Q5_K_M", "Q6_K", "F16", "BF16")


def select_gguf(listing: Listing) -> tuple[str, ...] | None:
    """All the parts of one model. A checkpoint comes before its exports in sub-folders."""
    ggufs = [path for path in listing.ending(".gguf") if not is_projector(path)]
    if listing.checkpoint_weights and all("/" in path.removeprefix(listing.prefix) for path in ggufs):
        return None
    return _parts(_one_gguf(ggufs, listing.quantization), listing.paths) if ggufs else None


def is_projector(path: str) -> bool:
    return "mmproj" in PurePosixPath(path).name.lower()


def select_projector(listing: Collection[str], wanted: str) -> str:
    """`wanted` is a path, a pattern or a quantization. Among several, the smallest good one is taken."""
    projectors = [path for path in listing if path.endswith(".gguf") and is_projector(path)]
    found = [wanted] if wanted in listing else matching(projectors, wanted) or _labelled(projectors, wanted)
    found = _preferred(found, ("Q8_0", "F16", "BF16", "F32"))
    if len(found) != 1:
        raise ModelError(f"No single projector matches '{wanted}'.{choices('It holds', projectors)}")
    return found[0]


def _one_gguf(paths: Iterable[str], quantization: str | None) -> str:
    models = sorted({SPLIT.sub(r"-00001-of-\2.gguf", path) for path in paths})
    models = [path for path in models if not COMPANION.match(PurePosixPath(path).name)] or models
    label = quantization or next((each for each in USUAL if _labelled(models, each)), None)
    found = _plainest(_labelled(models, label), label) if label else []
    if not found and quantization and len(models) > 1:
        raise ModelError(f"It has no {quantization} file.{choices('It holds', models)}")
    # A lone file's name may say nothing; its header is checked later.
    found = found or models
    # Some repositories offer the same model both whole and split, or again in a sub-folder.
    if len({SPLIT.sub(".gguf", PurePosixPath(path).name) for path in found}) == 1:
        found = [path for path in found if "/" not in path] or found
        found = [path for path in found if not SPLIT.search(path)] or found
    if len(found) > 1:
        raise ModelError(f"Several files fit.{choices('Choose one with --file', found)}")
    return found[0]


def _plainest(paths: list[str], label: str) -> list[str]:
    """Without other builds of a file that is there too: M-Q4_K_M-fp16 and M-UD-Q4_K_M beside M-Q4_K_M."""
    tagged = re.compile(rf"(?:\b(?:ud|i1)-)?({re.escape(label.lower())})\b.*")
    names = {path: SPLIT.sub("", PurePosixPath(path).name).removesuffix(".gguf").lower() for path in paths}
    plain = {path: tagged.sub(r"\1", name) for path, name in names.items()}
    return [path for path in paths if plain[path] == names[path] or plain[path] not in names.values()]


def _parts(first: str, listing: Collection[str]) -> tuple[str, ...]:
    if not (match := SPLIT.search(first)):
        return (first,)
    numbers = range(1, int(match[2]) + 1)
    parts = tuple(f"{first[: match.start()]}-{number:05}-of-{match[2]}.gguf" for number in numbers)
    for part in parts:
        require(listing, part, "A split GGUF needs all its parts in one folder.")
    return parts


def _preferred(paths: list[str], quantizations: Sequence[str]) -> list[str]:
    return next(filter(None, (_labelled(paths, label) for label in quantizations)), paths)


def _labelled(paths: Iterable[str], quantization: str) -> list[str]:
    """Those whose name has this very label: Q4_K is not in Q4_K_M, nor F16 in BF16 or in Q8_0-f16."""
    label = re.compile(rf"(?<![a-z0-9]){re.escape(quantization)}(?![a-z0-9_])", re.IGNORECASE)
    tag = r"\g<0>" if EMBEDDING_TAG.search(quantization) else r"\1"
    return [path for path in paths if label.search(EMBEDDING_TAG.sub(tag, PurePosixPath(path).name))]
