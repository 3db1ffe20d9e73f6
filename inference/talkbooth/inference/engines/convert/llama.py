"""A Llama checkpoint as a quantized GGUF file, written one tensor at a time."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.engines.convert.checkpoint import (
    DTYPES,
    Checkpoint,
    Conversion,
    Tensor,
    choose_quantization,
)
from talkbooth.inference.engines.convert.quantizer import quantize
from talkbooth.inference.engines.convert.vocabulary import Vocabulary, read_vocabulary
from talkbooth.resources.progress import Progress, StepCounter

MODEL_FILE = "model.gguf"


@dataclass(frozen=True)
class _Shape:
    vocabulary: int
    layers: int
    width: int
    inner: int
    heads: int
    kv_heads: int
    head_width: int
    context: int
    epsilon: float


@dataclass(frozen=True)
class _Rope:
    base: float
    linear_factor: float | None = None
    divisors: NDArray[np.float32] | None = None


def prepare(checkpoint: Checkpoint, wanted: str | None) -> Conversion:
    quantization = choose_quantization(wanted, ("Q8_0", "Q4_K_M"))
    config = checkpoint.config
    for architecture in config.get("architectures") or ():
        if architecture.lower() != "llamaforcausallm":
            raise ModelError(f"Its architecture is {architecture}; a chat model is a LlamaForCausalLM.")
    if (activation := config.get("hidden_act", "silu")) != "silu":
        raise ModelError(f"Its activation is {activation}, and llama.cpp's Llama has only silu.")
    width, heads = int(config["hidden_size"]), int(config["num_attention_heads"])
    shape = _Shape(
        vocabulary=int(config["vocab_size"]),
        layers=int(config["num_hidden_layers"]),
        width=width,
        inner=int(config["intermediate_size"]),
        heads=heads,
        kv_heads=int(config.get("num_key_value_heads") or heads),
        head_width=int(config.get("head_dim") or width // heads),
        context=int(config["max_position_embeddings"]),
        epsilon=float(config["rms_norm_eps"]),
    )
    rope = _read_rope(config, shape.head_width)
    vocabulary = read_vocabulary(checkpoint)
    return Conversion(quantization, partial(_write, checkpoint, shape, rope, vocabulary, quantization))


def _read_rope(config: dict[str, Any], head_width: int) -> _Rope:
    # Transformers 5 gathers rope_theta and rope_scaling under rope_parameters.
    rope = {**(config.get("rope_scaling") or {}), **(config.get("rope_parameters") or {})}
    base = float(rope.get("rope_theta") or config.get("rope_theta") or 10_000)
    kind = rope.get("rope_type") or rope.get("type") or "default"
    if kind == "default":
        return _Rope(base)
    if kind == "linear":
        return _Rope(base, linear_factor=float(rope["factor"]))
    if kind != "llama3":
        raise ModelError(f"Its rope scaling is {kind}; only linear and llama3 are converted.")
    # Llama 3.1 slows the rotations that turn rarely within its original context, keeps the fast ones,
    # and blends between the two. llama.cpp takes the result as one divisor for each frequency.
    frequencies = base ** (-np.arange(0, head_width, 2) / head_width)
    turns = rope["original_max_position_embeddings"] * frequencies / (2 * math.pi)
    kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    return _Rope(base, divisors=(1 / (kept + (1 - kept) / rope["factor"])).astype(np.float32))


def _write(
    checkpoint: Checkpoint,
    shape: _Shape,
    rope: _Rope,
    vocabulary: Vocabulary,
    quantization: str,
    folder: Path,
    progress: Progress,
) -> str:
    tensors = _gather(checkpoint, shape)
    unquantized = folder / "unquantized.gguf"
    writer = gguf.GGUFWriter(unquantized, "llama")
    _describe(writer, shape, rope)
    vocabulary.add_to(writer)
    if rope.divisors is not None:
        writer.add_tensor_info("rope_freqs.weight", rope.divisors.shape, DTYPES["F32"], rope.divisors.nbytes)
    for name, tensor in tensors.items():
        dtype = _stored_type(tensor)
        size = math.prod(tensor.shape) * DTYPES[dtype].itemsize
        writer.add_tensor_info(name, tensor.shape, DTYPES[dtype], size, gguf.GGMLQuantizationType[dtype])
    advance = StepCounter(progress, "converting", len(tensors))
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        if rope.divisors is not None:
            writer.write_tensor_data(rope.divisors)
        for name, tensor in tensors.items():
            values = tensor.read().astype(DTYPES[_stored_type(tensor)], copy=False)
            if ".attn_q." in name or ".attn_k." in name:
                values = _interleaved(values, shape.head_width)
            writer.write_tensor_data(values)
            advance(1)
    finally:
        writer.close()
    quantize(unquantized, folder / MODEL_FILE, quantization, progress)
    unquantized.unlink()
    return MODEL_FILE


def _describe(writer: gguf.GGUFWriter, shape: _Shape, rope: _Rope) -> None:
    writer.add_vocab_size(shape.vocabulary)
    writer.add_block_count(shape.layers)
    writer.add_context_length(shape.context)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.inner)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_key_length(shape.head_width)
    writer.add_value_length(shape.head_width)
    writer.add_layer_norm_rms_eps(shape.epsilon)
    writer.add_rope_dimension_count(shape.head_width)
    writer.add_rope_freq_base(rope.base)
    if rope.linear_factor:
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(rope.linear_factor)


def _gather(checkpoint: Checkpoint, shape: _Shape) -> dict[str, Tensor]:
    """The tensors under llama.cpp's names. A missing, misshapen or unknown one is an error."""
    queries, keys = shape.heads * shape.head_width, shape.kv_heads * shape.head_width
    layer = {
        "input_layernorm": (shape.width,),
        "self_attn.q_proj": (queries, shape.width),
        "self_attn.k_proj": (keys, shape.width),
        "self_attn.v_proj": (keys, shape.width),
        "self_attn.o_proj": (shape.width, queries),
        "post_attention_layernorm": (shape.width,),
        "mlp.gate_proj": (shape.inner, shape.width),
        "mlp.up_proj": (shape.inner, shape.width),
        "mlp.down_proj": (shape.width, shape.inner),
    }
    expected: dict[str, tuple[int, ...]] = {
        "model.embed_tokens.weight": (shape.vocabulary, shape.width),
        "model.norm.weight": (shape.width,),
    }
    if "lm_head.weight" in checkpoint.tensors or not checkpoint.config.get("tie_word_embeddings"):
        expected["lm_head.weight"] = (shape.vocabulary, shape.width)
    for number in range(shape.layers):
        for part, size in layer.items():
            name = f"model.layers.{number}.{part}"
            expected[f"{name}.weight"] = size
            if part.endswith("_proj") and f"{name}.bias" in checkpoint.tensors:
                expected[f"{name}.bias"] = size[:1]
    for name in checkpoint.tensors:
        # Old checkpoints save the rotary frequencies, which follow from the settings.
        if name not in expected and not name.endswith(".inv_freq"):
            raise ModelError(f"The tensor {name} is not part of the Llama that config.json describes.")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape.layers)
    return {
        str(names.get_name(name, try_suffixes=(".weight", ".bias"))): checkpoint.tensor(name, size)
        for name, size in expected.items()
    }


def _stored_type(tensor: Tensor) -> str:
    return tensor.dtype if len(tensor.shape) > 1 else "F32"


def _interleaved(values: NDArray[Any], head_width: int) -> NDArray[Any]:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbouring rows."""
    halves = values.reshape(-1, 2, head_width // 2, *values.shape[1:])
    return halves.swapaxes(1, 2).reshape(values.shape)
