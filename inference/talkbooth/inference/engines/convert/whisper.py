"""A Whisper checkpoint as an int8 CTranslate2 folder, which faster-whisper loads."""

import json
import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from numpy.typing import NDArray

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.engines.convert.checkpoint import (
    Checkpoint,
    Conversion,
    choose_quantization,
    tokens_by_id,
)
from talkbooth.resources.progress import Progress, StepCounter


def prepare(checkpoint: Checkpoint, wanted: str | None) -> Conversion:
    quantization = choose_quantization(wanted, ("int8",))
    config = checkpoint.config
    if (activation := config.get("activation_function", "gelu")) != "gelu":
        raise ModelError(f"Its activation is {activation}, and CTranslate2's Whisper has only gelu.")
    known = tokens_by_id(checkpoint.settings("tokenizer.json"), config["vocab_size"])
    tokens = [known[number] for number in sorted(known)]
    if not {"<|startoftranscript|>", "<|translate|>", "<|notimestamps|>"} <= set(tokens):
        raise ModelError("tokenizer.json is not a Whisper tokenizer.")
    # Older tokenizers stop before the timestamps, which come last, one every 20 ms.
    tokens += [f"<|{step * 0.02:.2f}|>" for step in range(config["vocab_size"] - len(tokens))]
    return Conversion(quantization, partial(_write, checkpoint, tokens))


def _write(checkpoint: Checkpoint, tokens: list[str], folder: Path, progress: Progress) -> None:
    config = checkpoint.config
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    spec = WhisperSpec(config["encoder_layers"], config["encoder_attention_heads"], layers, heads)
    weights = _Weights(checkpoint, StepCounter(progress, "converting", len(checkpoint.tensors)))
    weights.fill_encoder(spec.encoder)
    weights.fill_decoder(spec.decoder)

    generation = config | checkpoint.settings("generation_config.json")
    spec.config.suppress_ids = generation.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens") or []
    spec.config.lang_ids = list(
        range(tokens.index("<|startoftranscript|>") + 1, tokens.index("<|translate|>"))
    )
    # A distilled model may inherit heads in layers that it lacks. Whisper's default is the upper half.
    aligned = generation.get("alignment_heads")
    if not aligned or any(layer >= layers for layer, _ in aligned):
        aligned = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
    spec.config.alignment_heads = aligned
    spec.register_vocabulary(tokens)
    spec.validate()
    spec.optimize(quantization="int8_float32")
    spec.save(str(folder))

    shutil.copyfile(checkpoint.files["tokenizer.json"], folder / "tokenizer.json")
    # Whisper's front ends differ only in this, and fine-tunes are often saved without the file.
    features = json.dumps({"feature_size": config["num_mel_bins"]})
    (folder / "preprocessor_config.json").write_text(features, encoding="utf-8")


class _Weights:
    """Copies tensors into CTranslate2's layer specifications, checking each shape."""

    def __init__(self, checkpoint: Checkpoint, advance: StepCounter) -> None:
        self._checkpoint, self._advance = checkpoint, advance
        self._config = checkpoint.config
        self._width: int = self._config["d_model"]

    def fill_encoder(self, spec: Any) -> None:
        self._affine(spec.conv1, "model.encoder.conv1", self._width, self._config["num_mel_bins"], 3)
        self._affine(spec.conv2, "model.encoder.conv2", self._width, self._width, 3)
        self._stack(spec, "encoder", self._config["max_source_positions"])

    def fill_decoder(self, spec: Any) -> None:
        shape = (self._config["vocab_size"], self._width)
        has_own_head = "proj_out.weight" in self._checkpoint.tensors
        spec.embeddings.weight = self._read("model.decoder.embed_tokens.weight", *shape)
        spec.projection.weight = (
            self._read("proj_out.weight", *shape) if has_own_head else spec.embeddings.weight
        )
        self._stack(spec, "decoder", self._config["max_target_positions"])
        for number, layer in enumerate(spec.layer):
            self._attention(layer.attention, f"model.decoder.layers.{number}.encoder_attn", "q", "kv")

    def _stack(self, spec: Any, side: str, positions: int) -> None:
        inner = self._config[f"{side}_ffn_dim"]
        encodings = self._read(f"model.{side}.embed_positions.weight", positions, self._width)
        spec.position_encodings.encodings = encodings
        self._norm(spec.layer_norm, f"model.{side}.layer_norm")
        for number, layer in enumerate(spec.layer):
            name = f"model.{side}.layers.{number}"
            self._attention(layer.self_attention, f"{name}.self_attn", "qkv")
            self._norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            self._affine(layer.ffn.linear_0, f"{name}.fc1", inner, self._width)
            self._affine(layer.ffn.linear_1, f"{name}.fc2", self._width, inner)

    def _attention(self, spec: Any, name: str, *groups: str) -> None:
        """Each group of projections becomes one matrix. Whisper's keys have no bias."""
        width = self._width
        for linear, group in zip(spec.linear[:-1], groups, strict=True):
            linear.weight = np.concatenate(
                [self._read(f"{name}.{p}_proj.weight", width, width) for p in group]
            )
            zeros = np.zeros(width, np.float32)
            biases = [zeros if p == "k" else self._read(f"{name}.{p}_proj.bias", width) for p in group]
            linear.bias = np.concatenate(biases)
        self._affine(spec.linear[-1], f"{name}.out_proj", width, width)
        self._norm(spec.layer_norm, f"{name}_layer_norm")

    def _affine(self, spec: Any, name: str, *shape: int) -> None:
        spec.weight = self._read(f"{name}.weight", *shape)
        spec.bias = self._read(f"{name}.bias", shape[0])

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma = self._read(f"{name}.weight", self._width)
        spec.beta = self._read(f"{name}.bias", self._width)

    def _read(self, name: str, *shape: int) -> NDArray[Any]:
        tensor = self._checkpoint.tensor(name, shape)
        self._advance(1)
        # CTranslate2 takes bfloat16 only from PyTorch.
        return tensor.read().astype(np.float16 if tensor.dtype == "F16" else np.float32)
