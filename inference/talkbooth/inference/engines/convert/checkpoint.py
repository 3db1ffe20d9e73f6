"""Reading a Transformers checkpoint: its settings, and its tensors one at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.engines.listing import read_json
from talkbooth.resources.progress import Progress

DTYPES: dict[str, np.dtype[Any]] = {
    "F32": np.dtype(np.float32),
    "F16": np.dtype(np.float16),
    "BF16": np.dtype(ml_dtypes.bfloat16),
}


@dataclass(frozen=True)
class Conversion:
    quantization: str
    write: Callable[[Path, Progress], str | None]
    """Fills a folder, and returns the name of the file that the engine opens, or None if it opens the folder."""


@dataclass(frozen=True)
class Tensor:
    file: Path
    key: str
    shape: tuple[int, ...]
    dtype: str

    def read(self) -> NDArray[Any]:
        # Opened for each tensor, so that the pages of a mapped shard do not pile up in memory.
        with safe_open(self.file, framework="numpy") as shard:
            values: NDArray[Any] = shard.get_tensor(self.key)
        return values


class Checkpoint:
    def __init__(self, files: Sequence[Path]) -> None:
        self.files = {path.name: path for path in files}
        self.config = self.settings("config.json")
        self.model_type = self.config.get("model_type") or "not stated"

    def settings(self, name: str) -> dict[str, Any]:
        """A JSON file's content; empty if the checkpoint has no such file."""
        return read_json(self.files[name]) if name in self.files else {}

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        shards = [name for name in self.files if name.endswith(".safetensors")]
        if shards != ["model.safetensors"] and (index := self.settings("model.safetensors.index.json")):
            # The index, and not the folder, says which shards count: an earlier save may have left others.
            shards = sorted(set(index["weight_map"].values()))
        tensors = {}
        for name in shards:
            if name not in self.files:
                raise ModelError(f"The shard {name} is missing.")
            try:
                with safe_open(self.files[name], framework="numpy") as shard:
                    for key in shard.keys():  # noqa: SIM118 - it is not a mapping
                        view = shard.get_slice(key)
                        tensor = Tensor(self.files[name], key, tuple(view.get_shape()), view.get_dtype())
                        # torch.compile leaves this prefix on a model that is saved while compiled.
                        tensors[key.removeprefix("_orig_mod.")] = tensor
            except SafetensorError as error:
                raise ModelError(f"{name} is truncated or damaged ({error}).") from error
        return tensors

    def tensor(self, name: str, shape: tuple[int, ...]) -> Tensor:
        if not (tensor := self.tensors.get(name)):
            raise ModelError(f"The tensor {name} is missing.")
        if tensor.shape != shape:
            raise ModelError(f"The tensor {name} has shape {tensor.shape}, but config.json implies {shape}.")
        if tensor.dtype not in DTYPES:
            raise ModelError(f"The tensor {name} is {tensor.dtype}; only {', '.join(DTYPES)} are converted.")
        return tensor


def tokens_by_id(tokenizer: dict[str, Any], size: int) -> dict[int, str]:
    """Every token of a tokenizer.json, for a model with `size` embeddings."""
    tokens = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    tokens |= {token["id"]: token["content"] for token in tokenizer.get("added_tokens") or ()}
    if max(tokens) >= size:
        raise ModelError(
            f"tokenizer.json has {max(tokens) + 1} tokens, but the model has only {size}. "
            "Use the tokenizer that the model was trained with."
        )
    return tokens


def choose_quantization(wanted: str | None, offered: Sequence[str]) -> str:
    for label in offered:
        if wanted is None or wanted.lower() == label.lower():
            return label
    raise ModelError(f"This checkpoint converts to {' or '.join(offered)}, not to {wanted}.")


@contextmanager
def settings_explained() -> Iterator[None]:
    """The settings are users' JSON, in which any key may be missing or of the wrong type."""
    try:
        yield
    except KeyError as error:
        raise ModelError(f"Its configuration or tokenizer lacks the setting {error}.") from error
    except (TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        raise ModelError(f"Its configuration or tokenizer holds an unusable setting ({error}).") from error
