"""Choosing one model's files from the listing of a hub repository or a folder."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Literal

from talkbooth.inference.base.errors import ModelError

Layout = Literal["gguf", "piper", "ctranslate2", "checkpoint", "embedder"]

SPLIT = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")
SHARD = re.compile(r"model-\d+-of-(\d+)\.safetensors")
# Published beside a model, under its name and labels: drafters for speculative decoding, and calibration data.
COMPANION = re.compile(r"(mtp|dflash|dspark|eagle3|imatrix)[-_.]", re.IGNORECASE)
# After a quantization, these say how the embeddings alone are stored, as in Q8_0-f16.
EMBEDDING_TAG = re.compile(r"(q\d_\w+)[-.](b?f16|fp16|f32|q8)\b", re.IGNORECASE)
# The first that a source offers is taken, unless one is asked for.
USUAL = ("Q4_K_M", "Q8_0", "Q4_K", "Q4_K_XL", "Q4_0", "MXFP4", "Q4", "Q5_K_M", "Q6_K", "F16", "BF16")
CTRANSLATE2_FILES = (
    "model.bin",
    "config.json",
    "tokenizer.json",
    "preprocessor_config.json",
    "vocabulary.json",
    "vocabulary.txt",
)
CHECKPOINT_FILES = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
    "chat_template.json",
    "model.safetensors.index.json",
)


@dataclass(frozen=True)
class Selection:
    """Paths from the listing. For GGUF and ONNX, the first is the one that an engine opens."""

    layout: Layout
    files: tuple[str, ...]


def select(listing: Collection[str], file: str | None, quantization: str | None) -> Selection:
    """`file` is a path, a pattern or a sub-folder; without it, a model at the top level comes first."""
    folder = (file or "").strip("/")
    prefix = f"{folder}/" if folder else ""
    inside = {path.removeprefix(prefix) for path in listing if path.startswith(prefix)}
    candidates = [prefix + path for path in inside] if inside else _matching(listing, file or "*")
    if not candidates and file:
        raise ModelError(f"No file matches '{file}'.{_choices('It holds', filter(_is_weights, listing))}")

    if "model.bin" in inside:
        _require(inside, "tokenizer.json", "Copy it from the Whisper checkpoint that was converted.")
        _require(inside, "config.json", "Convert the model again.")
        if "vocabulary.txt" not in inside:
            _require(inside, "vocabulary.json", "Convert the model again.")
        return Selection("ctranslate2", tuple(prefix + name for name in CTRANSLATE2_FILES if name in inside))
    ggufs = [path for path in candidates if path.endswith(".gguf") and not _is_projector(path)]
    weights = [name for name in sorted(inside) if name == "model.safetensors" or SHARD.fullmatch(name)]
    if weights and not any("/" not in path.removeprefix(prefix) for path in ggufs):
        _require(inside, "config.json", "Save the model with save_pretrained().")
        _require(inside, "tokenizer.json", "Copy it from the model that was fine-tuned.")
        weights = ["model.safetensors"] if "model.safetensors" in weights else weights
        names = [name for name in CHECKPOINT_FILES if name in inside] + weights
        return Selection("checkpoint", tuple(prefix + name for name in names))
    if ggufs:
        return Selection("gguf", _parts(_one_gguf(ggufs, quantization), listing))
    graphs = sorted(path for path in candidates if path.endswith(".onnx"))
    if voices := [path for path in graphs if f"{path}.json" in listing]:
        if len(voices) > 1:
            raise ModelError(f"It holds {len(voices)} voices.{_choices('Choose one with --file', voices)}")
        return Selection("piper", (voices[0], f"{voices[0]}.json"))
    graph = [path for path in graphs if PurePosixPath(path).name == "model.onnx"] or graphs
    if len(graph) == 1 and "tokenizer.json" in listing:
        _require(listing, "config.json", "Copy it from the model that was exported.")
        return Selection("embedder", (graph[0], "tokenizer.json", "config.json"))
    raise ModelError(_why_nothing_fits(candidates, graphs))


def select_projector(listing: Collection[str], wanted: str) -> str:
    """`wanted` is a path, a pattern or a quantization. Among several, the smallest good one is taken."""
    projectors = [path for path in listing if path.endswith(".gguf") and _is_projector(path)]
    found = [wanted] if wanted in listing else _matching(projectors, wanted) or _labelled(projectors, wanted)
    found = _preferred(found, ("Q8_0", "F16", "BF16", "F32"))
    if len(found) != 1:
        raise ModelError(f"No single projector matches '{wanted}'.{_choices('It holds', projectors)}")
    return found[0]


def _one_gguf(paths: Iterable[str], quantization: str | None) -> str:
    models = sorted({SPLIT.sub(r"-00001-of-\2.gguf", path) for path in paths})
    models = [path for path in models if not COMPANION.match(PurePosixPath(path).name)] or models
    label = quantization or next((each for each in USUAL if _labelled(models, each)), None)
    found = _plainest(_labelled(models, label), label) if label else []
    if not found and quantization and len(models) > 1:
        raise ModelError(f"It has no {quantization} file.{_choices('It holds', models)}")
    # A lone file's name may say nothing; its header is checked later.
    found = found or models
    # Some repositories offer the same model both whole and split, or again in a sub-folder.
    if len({SPLIT.sub(".gguf", PurePosixPath(path).name) for path in found}) == 1:
        found = [path for path in found if "/" not in path] or found
        found = [path for path in found if not SPLIT.search(path)] or found
    if len(found) > 1:
        raise ModelError(f"Several files fit.{_choices('Choose one with --file', found)}")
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
        _require(listing, part, "A split GGUF needs all its parts in one folder.")
    return parts


def _preferred(paths: list[str], quantizations: Sequence[str]) -> list[str]:
    return next(filter(None, (_labelled(paths, label) for label in quantizations)), paths)


def _labelled(paths: Iterable[str], quantization: str) -> list[str]:
    """Those whose name has this very label: Q4_K is not in Q4_K_M, nor F16 in BF16 or in Q8_0-f16."""
    label = re.compile(rf"(?<![a-z0-9]){re.escape(quantization)}(?![a-z0-9_])", re.IGNORECASE)
    tag = r"\g<0>" if EMBEDDING_TAG.search(quantization) else r"\1"
    return [path for path in paths if label.search(EMBEDDING_TAG.sub(tag, PurePosixPath(path).name))]


def _matching(paths: Collection[str], pattern: str) -> list[str]:
    if pattern in paths:
        return [pattern]
    return [p for p in paths if fnmatchcase(p, pattern) or fnmatchcase(PurePosixPath(p).name, pattern)]


def _is_projector(path: str) -> bool:
    return "mmproj" in PurePosixPath(path).name.lower()


def _is_weights(path: str) -> bool:
    return path.endswith((".gguf", ".onnx", ".safetensors", ".bin"))


def _require(names: Collection[str], name: str, advice: str) -> None:
    if name not in names:
        raise ModelError(f"{name} is missing. {advice}")


def _choices(heading: str, paths: Iterable[str], most: int = 12) -> str:
    lines = sorted(paths)
    if len(lines) > most:
        lines[most:] = [f"and {len(lines) - most} more"]
    return f" {heading}:" + "".join(f"\n  {line}" for line in lines) if lines else ""


def _why_nothing_fits(paths: Sequence[str], graphs: Sequence[str]) -> str:
    names = {PurePosixPath(path).name for path in paths}
    if "adapter_config.json" in names:
        return "It is a LoRA adapter. Merge it into its base model (merge_and_unload), and add the result."
    if any(name.startswith("pytorch_model") for name in names):
        return "Its weights are PyTorch pickles. Save them as safetensors, and add the result."
    if any(name.endswith((".safetensors", "model.bin")) for name in names):
        return "Name the folder that holds the model's config.json and weights; on the hub, with --file."
    if graphs:
        return f"A Piper voice needs {PurePosixPath(graphs[0]).name}.json beside it."
    if any(map(_is_projector, names)):
        return "It is a projector. Add the chat model that it belongs to, and name this with --projector."
    return "It is not a GGUF file, a Piper voice, a CTranslate2 folder or a safetensors checkpoint."
