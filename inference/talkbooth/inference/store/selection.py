"""Choosing one model's files from the listing of a hub repository or a folder."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Literal

from talkbooth.inference.errors import ModelError

Layout = Literal["gguf", "piper", "ctranslate2", "checkpoint", "embedder"]

SPLIT = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")
SHARD = re.compile(r"model-\d+-of-(\d+)\.safetensors")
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
    if not quantization:
        found = _preferred(models, ("Q4_K_M", "Q8_0"))
    elif not (found := _labelled(models, quantization)):
        if len(models) > 1:
            raise ModelError(f"It has no {quantization} file.{_choices('It holds', models)}")
        found = models  # A lone file's name may say nothing; its header is checked later.
    # Some repositories offer the same model both whole and split.
    whole = [path for path in found if not SPLIT.search(path)]
    if len(whole) == 1 and {SPLIT.sub(".gguf", path) for path in found} == set(whole):
        return whole[0]
    if len(found) > 1:
        raise ModelError(f"Several files fit.{_choices('Choose one with --file', found)}")
    return found[0]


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
    """Those whose name has this very label: Q4_K is not in Q4_K_M, nor F16 in BF16."""
    label = re.compile(rf"(?<![a-z0-9]){re.escape(quantization)}(?![a-z0-9_])", re.IGNORECASE)
    return [path for path in paths if label.search(PurePosixPath(path).name)]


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
