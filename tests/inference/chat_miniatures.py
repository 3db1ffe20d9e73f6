"""Chat models with no knowledge: one that recites with a real vocabulary, a recurrent one and a hybrid one."""

import itertools
import struct

import gguf
import numpy as np

from talkbooth.inference.engines.llama.header import QuickReader
from tests.inference import llama_source, miniatures
from tests.inference.miniatures import WIDTH, save_gguf

NARROW = 32


def reciting(path, vocabulary, template, chains):
    """Each token of a chain is followed by the next, and any other token by the first of the first chain.

    The chains are texts. With a grammar that forbids its next token, it takes any that is allowed.
    """
    import llama_cpp

    source = llama_source.vocabulary(vocabulary)
    words = llama_cpp.Llama(str(source), vocab_only=True, verbose=False)
    chains = [words.tokenize(chain.encode(), add_bos=False, special=True) for chain in chains]
    embedding, output = np.zeros((2, words.n_vocab(), NARROW), np.float32)
    words.close()
    embedding[:, 0], output[chains[0][0], 0] = 1, 10
    following = {token: after for chain in chains for token, after in itertools.pairwise(chain)}
    for place, (token, after) in enumerate(following.items(), start=1):
        embedding[token], output[after, place] = np.eye(NARROW)[place], 10
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(8192)
    writer.add_embedding_length(NARROW)
    writer.add_block_count(1)
    writer.add_feed_forward_length(NARROW)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_chat_template(template)
    tensors = {"token_embd.weight": embedding, "output.weight": output}
    tensors |= {f"{name}_norm.weight": np.ones(NARROW) for name in ("output", "blk.0.attn", "blk.0.ffn")}
    idle = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    save_gguf(writer, tensors | {f"blk.0.{name}.weight": np.zeros((NARROW, NARROW)) for name in idle})
    _add_entries(path, _tokenizer_entries(source))
    return path


def _tokenizer_entries(path):
    """As bytes, since gguf's own reader takes a minute over a vocabulary."""
    data, reader = path.read_bytes(), QuickReader(path)
    fields = list(reader.fields.values())
    last = fields[-1]
    value = last.offset + 12 + len(last.name)
    ends = [*(x.offset for x in fields[1:]), value + reader._get_field_parts(value, last.parts[2][0])[0]]
    entries = [(x.name, data[x.offset : end]) for x, end in zip(fields, ends, strict=True)]
    return [entry for name, entry in entries if name.startswith("tokenizer.ggml.")]


def _add_entries(path, entries):
    """With one more as padding, which keeps the tensors aligned."""
    spare = -(sum(map(len, entries)) + 23) % 32
    entries = [*entries, struct.pack("<Q3sIQ", 3, b"pad", gguf.GGUFValueType.STRING, spare) + b" " * spare]
    data = path.read_bytes()
    count = struct.pack("<Q", struct.unpack_from("<Q", data, 16)[0] + len(entries))
    path.write_bytes(b"".join([data[:16], count, *entries, data[24:]]))


def mamba(path):
    writer, inner = gguf.GGUFWriter(path, "mamba"), 2 * WIDTH
    writer.add_ssm_conv_kernel(4)
    writer.add_ssm_inner_size(inner)
    writer.add_ssm_state_size(16)
    writer.add_ssm_time_step_rank(8)
    writer.add_head_count(0)
    shapes = {
        "ssm_in.weight": (2 * inner, WIDTH),
        "ssm_conv1d.weight": (inner, 4),
        "ssm_conv1d.bias": (inner,),
    }
    shapes |= {"ssm_x.weight": (40, inner), "ssm_dt.weight": (inner, 8), "ssm_dt.bias": (inner,)}
    shapes |= {"ssm_d": (inner,), "ssm_out.weight": (WIDTH, inner)}
    slow = {f"blk.{layer}.ssm_a": np.full((inner, 16), -0.01) for layer in range(2)}
    return _save(writer, path, [shapes, shapes], slow)


def hybrid(path):
    """LFM2's layout: a layer of attention, then a recurrent one."""
    writer, square = gguf.GGUFWriter(path, "lfm2"), (WIDTH, WIDTH)
    writer.add_shortconv_l_cache(16)
    writer.add_head_count(2)
    writer.add_head_count_kv([2, 0])
    common = {f"ffn_{name}.weight": square for name in ("gate", "up", "down")}
    attention = {f"attn_{name}.weight": square for name in ("q", "k", "v", "output")}
    recurrent = {"conv": (WIDTH, 16), "in_proj": (3 * WIDTH, WIDTH), "out_proj": square}
    layers = [common | attention, common | {f"shortconv.{name}.weight": x for name, x in recurrent.items()}]
    norms = {f"blk.{layer}.ffn_norm.weight": np.ones(WIDTH) for layer in range(2)}
    norms |= {f"blk.0.attn_{name}_norm.weight": np.ones(WIDTH // 2) for name in "qk"}
    return _save(writer, path, layers, norms, last_norm="token_embd_norm")


def _save(writer, path, layers, fixed, last_norm="output_norm"):
    random = np.random.default_rng(0)
    tensors = miniatures.talker(writer, random, miniatures.CHATML)
    tensors[f"{last_norm}.weight"] = tensors.pop("output_norm.weight")
    for layer, shapes in enumerate(layers):
        tensors[f"blk.{layer}.attn_norm.weight"] = np.ones(WIDTH)
        tensors |= {
            f"blk.{layer}.{name}": random.normal(0, 2 / x[-1] ** 0.5, x) for name, x in shapes.items()
        }
    save_gguf(writer, tensors | fixed)
    return path
