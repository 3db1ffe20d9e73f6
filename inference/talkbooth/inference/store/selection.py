"""Finding the engine for a hub repository or a folder, and with it one model's files."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.engines.listing import Listing, choices, require
from talkbooth.inference.engines.llama.selection import is_projector
from talkbooth.inference.engines.registry import usable_engines

if TYPE_CHECKING:
    from talkbooth.inference.engines.convert.checkpoint import Conversion

MODEL_FILES = (".gguf", ".onnx", ".safetensors", ".bin")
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
    engine: str | None
    """None for a checkpoint, whose settings must be read to know which engine converts it."""
    files: tuple[str, ...]


def select(
    paths: Collection[str], file: str | None, quantization: str | None, expected: str | None = None
) -> Selection:
    """The `expected` engine is asked first, so that a package installed later never takes a known model."""
    listing = Listing(paths, file, quantization)
    if file and not listing.candidates:
        weights = (path for path in paths if path.endswith(MODEL_FILES))
        raise ModelError(f"No file matches '{file}'.{choices('It holds', weights)}")
    engines, problems = usable_engines()
    for name in sorted(engines, key=lambda name: name != expected):
        if files := engines[name].select(listing):
            return Selection(name, tuple(files))
    if listing.checkpoint_weights:
        require(listing.inside, "config.json", "Save the model with save_pretrained().")
        require(listing.inside, "tokenizer.json", "Copy it from the model that was fine-tuned.")
        names = [name for name in CHECKPOINT_FILES if name in listing.inside] + listing.checkpoint_weights
        return Selection(None, tuple(listing.prefix + name for name in names))
    sources = "".join(f"\n  {engine.source}" for engine in engines.values())
    reason = _near_miss(listing) or f"It is none of the things that can be added:{sources}"
    raise ModelError.of([ModelError(reason), *problems])


def plan_conversion(files: Sequence[Path], quantization: str | None) -> tuple[str, "Conversion"]:
    """With the engine's name. Checks all that can be checked without the weights, which need not be there yet."""
    from talkbooth.inference.engines.convert.checkpoint import Checkpoint, settings_explained

    checkpoint = Checkpoint(files)
    if "quantization_config" in checkpoint.config:
        raise ModelError("Its weights are already quantized for another engine. Add the 16-bit checkpoint.")
    with settings_explained():
        # Talkbooth's own come first here, so that a repair gives the same bytes whatever is installed.
        for name, engine in reversed(usable_engines()[0].items()):
            if conversion := engine.conversion(checkpoint, quantization):
                return name, conversion
        architectures = ", ".join(checkpoint.config.get("architectures") or [checkpoint.model_type])
    raise ModelError(
        f"Its architecture is {architectures}, which no engine converts. For a chat model, add a GGUF file of it."
    )


def _near_miss(listing: Listing) -> str | None:
    names = {PurePosixPath(path).name for path in listing.candidates}
    if "adapter_config.json" in names:
        return "It is a LoRA adapter. Merge it into its base model (merge_and_unload), and add the result."
    if any(name.startswith("pytorch_model") for name in names):
        return "Its weights are PyTorch pickles. Save them as safetensors, and add the result."
    if any(name.endswith((".safetensors", "model.bin")) for name in names):
        return "Name the folder that holds the model's config.json and weights; on the hub, with --file."
    if any(map(is_projector, names)):
        return "It is a projector. Add the chat model that it belongs to, and name this with --projector."
    return None
