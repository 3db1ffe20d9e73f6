"""What a GGUF file says of its model, read without loading llama.cpp."""

import contextlib
import math
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf

from talkbooth.inference.base.errors import ModelError

# An array with a value for each layer is shorter than this, and a vocabulary is longer.
LONGEST_ARRAY = 1024


@dataclass(frozen=True)
class GgufHeader:
    metadata: dict[str, Any]
    """Without the vocabulary."""
    tensor_bytes: dict[str, int]

    @property
    def quantization(self) -> str | None:
        labels = {kind.value: kind.name.split("_", 1)[-1] for kind in gguf.LlamaFileType}
        file_type = self.metadata.get("general.file_type")
        return labels.get(file_type) if isinstance(file_type, int) else None

    @property
    def lookup_bytes(self) -> int:
        tensors = self.tensor_bytes
        # Without an output matrix of its own, a model multiplies by its token embeddings, on the GPU.
        embeddings = tensors.get("token_embd.weight", 0) if "output.weight" in tensors else 0
        return embeddings + tensors.get("per_layer_token_embd.weight", 0)

    def context_bytes(self) -> tuple[int, int]:
        """For each token, and for each context. A layer with a sliding window keeps every token here too."""

        def number(key: str, layer: int = 0, default: int = 0) -> int:
            value = self.metadata.get(f"{self.metadata.get('general.architecture')}.{key}")
            if isinstance(value, list):
                value = value[layer] if layer < len(value) else None
            return value if isinstance(value, int) else default

        inner, width = number("ssm.inner_size"), number("ssm.state_size")
        convolved = max(0, number("ssm.conv_kernel") - 1) * (inner + 2 * number("ssm.group_count") * width)
        interval = number("full_attention_interval") or 1
        token = state = 0
        # Gemma's last layers read the keys and values of earlier ones.
        for layer in range(number("block_count") - number("attention.shared_kv_layers")):
            heads = number("attention.head_count", layer)
            kept_heads = number("attention.head_count_kv", layer, heads)
            if not kept_heads or (layer + 1) % interval or number("attention.recurrent_layers", layer):
                state += 4 * (convolved + inner * width)
                continue
            key = number("attention.key_length", default=number("embedding_length") // (heads or 1))
            value = number("attention.value_length", default=key)
            if number("attention.sliding_window_pattern", layer):
                key = number("attention.key_length_swa", default=key)
                value = number("attention.value_length_swa", default=value)
            # Latent attention finds its values within its keys.
            token += 2 * kept_heads * (key if number("attention.key_length_mla") else key + value)
        return token, state


class QuickReader(gguf.GGUFReader):
    """gguf's own reader takes many seconds over a vocabulary, and refuses tensor types newer than itself."""

    def _get_field_parts(self, orig_offs: int, raw_type: int) -> tuple[int, list[Any], list[int], list[Any]]:
        if raw_type == gguf.GGUFValueType.ARRAY:
            data, end = self.data.data, orig_offs + 12
            item, count = struct.unpack_from("<IQ", data, orig_offs)
            if count > LONGEST_ARRAY:
                if item != gguf.GGUFValueType.STRING:
                    return 12 + count * self.gguf_scalar_to_np[item]().itemsize, [], [], []
                for _ in range(count):
                    end += 8 + struct.unpack_from("<Q", data, end)[0]
                return end - orig_offs, [], [], []
        return super()._get_field_parts(orig_offs, raw_type)

    def _build_tensors(self, start_offs: int, fields: list[gguf.ReaderField]) -> None:
        self.tensor_bytes = {}
        for field in fields:
            *_, shape, (kind,), (offset,) = (part.tolist() for part in field.parts)
            per_block, block_bytes = gguf.GGML_QUANT_SIZES.get(kind, (1, 0))
            size = self.tensor_bytes[field.name] = math.prod(shape) // per_block * block_bytes
            if int(start_offs) + offset + size > len(self.data):
                raise IndexError


def read_header(path: Path) -> GgufHeader:
    """Raises `ModelError` unless the whole file is there."""
    try:
        reader = QuickReader(path)
    except (ValueError, LookupError, struct.error):
        # Raised below, so that no traceback keeps the file mapped: Windows could then not delete it.
        reader = None
    if reader is None:
        raise ModelError(f"{path.name} is truncated, or is not a GGUF file. Copy or download it again.")
    metadata = {}
    for key, field in reader.fields.items():
        # llama.cpp takes text that is not UTF-8, and nothing that is needed here would be such.
        with contextlib.suppress(UnicodeDecodeError):
            metadata[key] = field.contents()
    return GgufHeader(metadata, reader.tensor_bytes)


def check_projector(path: Path) -> None:
    if not read_header(path).metadata.get("clip.has_audio_encoder"):
        raise ModelError(f"{path.name} is not an audio projector (an mmproj file that hears).")
