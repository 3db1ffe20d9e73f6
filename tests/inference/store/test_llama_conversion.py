"""Small random Llamas, converted and then compared in llama.cpp with a plain NumPy Llama."""

import math
import os
from contextlib import closing

import gguf
import numpy as np
import psutil
import pytest
from llama_cpp import Llama
from safetensors.numpy import save_file

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.engines.convert.checkpoint import Checkpoint
from talkbooth.inference.engines.convert.vocabulary import read_vocabulary
from tests.inference.store import samples

LLAMA_3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}


def frequencies(base):
    return base ** (-np.arange(16) / 16)


def llama_3_frequencies(base):
    def scaled(frequency):
        wavelength = 2 * math.pi / frequency
        if wavelength < 64 / 4:
            return frequency
        if wavelength > 64 / 1:
            return frequency / 8
        blend = (64 / wavelength - 1) / (4 - 1)
        return (1 - blend) * frequency / 8 + blend * frequency

    return np.array([scaled(frequency) for frequency in frequencies(base)])


def reference_logits(weights, tokens, rope):
    weights = {name: values.astype(float) for name, values in weights.items()}
    angles = np.tile(np.outer(np.arange(len(tokens)), rope), 2)

    def norm(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5) * weights[f"{name}.weight"]

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def heads(x):
        split = x.reshape(len(tokens), -1, 32).swapaxes(0, 1)
        return np.repeat(split, 4 // len(split), axis=0)

    def rotate(x):
        return x * np.cos(angles) + np.concatenate([-x[..., 16:], x[..., :16]], -1) * np.sin(angles)

    x = weights["model.embed_tokens.weight"][tokens]
    for layer in ("model.layers.0", "model.layers.1"):
        normed = norm(x, f"{layer}.input_layernorm")
        q, k, v = (heads(linear(normed, f"{layer}.self_attn.{part}_proj")) for part in "qkv")
        attention = np.tril(np.exp(rotate(q) @ rotate(k).swapaxes(1, 2) / math.sqrt(32)))
        mixed = (attention / attention.sum(-1, keepdims=True)) @ v
        x = x + linear(mixed.swapaxes(0, 1).reshape(len(tokens), -1), f"{layer}.self_attn.o_proj")
        normed = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = linear(normed, f"{layer}.mlp.gate_proj"), linear(normed, f"{layer}.mlp.up_proj")
        x = x + linear(gate / (1 + np.exp(-gate)) * up, f"{layer}.mlp.down_proj")
    return norm(x, "model.norm") @ weights.get("lm_head.weight", weights["model.embed_tokens.weight"]).T


@pytest.mark.parametrize(
    ("settings", "rope"),
    [
        pytest.param(
            {"rope_theta": 500.0, "rope_scaling": LLAMA_3_ROPE, "shards": 3},
            llama_3_frequencies(500),
            id="llama 3.1, sharded",
        ),
        pytest.param(
            {"rope_parameters": LLAMA_3_ROPE | {"rope_theta": 500.0}, "tie_word_embeddings": True},
            llama_3_frequencies(500),
            id="saved by transformers 5, tied",
        ),
        pytest.param(
            {"rope_scaling": {"type": "linear", "factor": 4}, "attention_bias": True, "dtype": np.float16},
            frequencies(10_000) / 4,
            id="linear scaling, biases, float16",
        ),
    ],
)
def test_a_converted_llama_computes_what_its_checkpoint_does(store, tmp_path, settings, rope):
    weights = samples.llama_checkpoint(tmp_path / "tuned", **settings)
    model = store.add(tmp_path / "tuned")
    tokens = np.random.default_rng(0).integers(512, size=100).tolist()
    with closing(
        Llama(str(model.path), n_ctx=256, n_threads_batch=1, logits_all=True, verbose=False)
    ) as llama:
        llama.eval(tokens)
        logits = llama.scores[: len(tokens)].copy()
        assert llama.metadata["tokenizer.chat_template"] == samples.TEMPLATE

    def error(rope):
        expected = reference_logits(weights, tokens, rope)
        return np.linalg.norm(logits - expected) / np.linalg.norm(expected)

    assert error(rope) < 0.06
    assert min(error(frequencies(500)), error(frequencies(10_000))) > 0.3


@pytest.mark.parametrize("family", ["llama-2", "llama-3", "smollm", "gpt-2"])
def test_llama_cpp_splits_text_as_the_checkpoints_tokenizer_does(tmp_path, family):
    samples.llama_checkpoint(tmp_path / "tuned", family)
    writer = gguf.GGUFWriter(tmp_path / "vocabulary.gguf", "llama")
    read_vocabulary(Checkpoint(list((tmp_path / "tuned").iterdir()))).add_to(writer)
    samples.finish(writer)
    text = samples.TEXT + " Unseen: 日本 🙂</s>"
    with closing(Llama(str(tmp_path / "vocabulary.gguf"), vocab_only=True, verbose=False)) as llama:
        assert llama.tokenize(text.encode(), special=True) == samples.tokenizer(family).encode(text).ids


def test_every_stop_token_and_the_default_of_named_templates_are_kept(tmp_path):
    folder = tmp_path / "tuned"
    samples.llama_checkpoint(folder, eos_token_id=0)
    samples.write_json(folder / "generation_config.json", {"eos_token_id": [3, 2]})
    (folder / "chat_template.jinja").unlink()
    named = [{"name": "tool_use", "template": "tools"}, {"name": "default", "template": "plain"}]
    samples.edit_json(folder / "tokenizer_config.json", chat_template=named)
    vocabulary = read_vocabulary(Checkpoint(list(folder.iterdir())))
    assert (vocabulary.stops, vocabulary.template) == ([2, 3, 0], "plain")


@pytest.mark.parametrize(
    ("file", "changes", "cause"),
    [
        ("config.json", {"model_type": "gemma2", "architectures": None}, "architecture is gemma2"),
        ("config.json", {"architectures": ["LlamaForSequenceClassification"]}, "SequenceClassification"),
        ("config.json", {"quantization_config": {"bits": 4}}, "already quantized"),
        ("config.json", {"rope_scaling": {"rope_type": "yarn"}}, "rope scaling is yarn"),
        ("config.json", {"hidden_size": None}, "lacks the setting 'hidden_size'"),
        ("config.json", {"hidden_size": "wide"}, "unusable setting"),
        ("config.json", {"num_hidden_layers": 3}, r"layers\.2\..* is missing"),
        ("config.json", {"num_hidden_layers": 1}, r"layers\.1\..* is not part of"),
        ("config.json", {"intermediate_size": 128}, r"has shape \(96, 64\)"),
        ("config.json", {"vocab_size": 300}, "the model has only 300"),
        ("tokenizer.json", {"pre_tokenizer": {"type": "Whitespace"}}, r"tokenizer \(BPE; Whitespace\)"),
        ("tokenizer.json", {"normalizer": {"type": "Lowercase"}}, "Lowercase"),
        ("tokenizer_config.json", {"eos_token": None}, "no token that ends a reply"),
    ],
)
def test_what_cannot_be_converted_faithfully_is_refused_by_name(store, tmp_path, file, changes, cause):
    samples.llama_checkpoint(tmp_path / "tuned")
    samples.edit_json(tmp_path / "tuned" / file, **changes)
    with pytest.raises(ModelError, match=cause):
        store.add(tmp_path / "tuned")
    assert store.names() == store.unfinished() == []


@pytest.mark.parametrize(
    ("file", "size", "cause"),
    [
        ("model-00002-of-00002.safetensors", None, "shard model-00002-of-00002.safetensors is missing"),
        ("model-00002-of-00002.safetensors", 9000, "truncated or damaged"),
        ("chat_template.jinja", None, "no chat template"),
        ("tokenizer.json", 100, "tokenizer.json is not valid JSON"),
    ],
)
def test_an_incomplete_checkpoint_is_refused(store, tmp_path, file, size, cause):
    samples.llama_checkpoint(tmp_path / "tuned", shards=2)
    os.truncate(tmp_path / "tuned" / file, size) if size else (tmp_path / "tuned" / file).unlink()
    with pytest.raises(ModelError, match=cause):
        store.add(tmp_path / "tuned")


def test_a_diverged_fine_tune_is_refused(store, tmp_path):
    weights = samples.llama_checkpoint(tmp_path / "tuned")
    weights["model.layers.1.mlp.up_proj.weight"][3, 3] = np.nan
    save_file(weights, tmp_path / "tuned" / "model.safetensors")
    with pytest.raises(ModelError, match=r"(?s)could not quantize.*blk\.1\.ffn_up"):
        store.add(tmp_path / "tuned")


def test_only_the_offered_quantizations_are_made(store, tmp_path):
    samples.llama_checkpoint(tmp_path / "tuned")
    with pytest.raises(ModelError, match="Q8_0 or Q4_K_M, not to int8"):
        store.add(tmp_path / "tuned", quantization="int8")


def test_ctrl_c_while_quantizing_ends_the_quantizer_and_stores_nothing(store, tmp_path):
    def interrupt(step, done, total):
        if "quantizing" in step:
            raise KeyboardInterrupt

    samples.llama_checkpoint(tmp_path / "tuned")
    before = set(psutil.Process().children())
    with pytest.raises(KeyboardInterrupt):
        store.add(tmp_path / "tuned", progress=interrupt)
    assert set(psutil.Process().children()) <= before
    assert store.names() == store.unfinished() == []
