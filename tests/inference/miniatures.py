"""Models of a few megabytes that the real engines run, built from seeds with no download.

They show that an engine works and that its input reaches its output. They know nothing.
"""

import json
import string

import gguf
import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from talkbooth.inference.base.sound import SPEECH_RATE, Sound

WIDTH = 128
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant\n"
)
WORDS = "red blue green cold warm stone river cloud bird fish tree road lamp door salt rain"
BYTES = sorted(pre_tokenizers.ByteLevel.alphabet())
TRANSCRIPT = "miniature"


def save_gguf(writer, tensors):
    for name, values in tensors.items():
        # ggml's convolutions take only 16-bit kernels.
        writer.add_tensor(name, values.astype(np.float16 if values.ndim == 3 else np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def talker(writer, random, template):
    """The vocabulary and the outer tensors of a model of two layers that strings WORDS together."""
    said = [f"Ġ{word}{stop}" for word in WORDS.split() for stop in ("", ".")]
    tokens = ["<|im_start|>", "<|im_end|>", "ĠĠ", *BYTES, *said]
    writer.add_context_length(8192)
    writer.add_embedding_length(WIDTH)
    writer.add_block_count(2)
    writer.add_feed_forward_length(WIDTH)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL] * 2 + [gguf.TokenType.NORMAL] * (len(tokens) - 2))
    writer.add_token_merges(["Ġ Ġ"])
    writer.add_bos_token_id(0)
    writer.add_eos_token_id(1)
    writer.add_add_bos_token(False)
    if template:
        writer.add_chat_template(template)
    # Only the words have weights in the last layer, so one of them is always the likeliest.
    output = np.zeros((len(tokens), WIDTH))
    output[-len(said) :] = random.normal(0, 1, (len(said), WIDTH))
    return {
        "token_embd.weight": random.normal(0, 1, (len(tokens), WIDTH)),
        "output_norm.weight": np.ones(WIDTH),
        "output.weight": output,
    }


def llama(path, seed=0, template=CHATML):
    """Strings WORDS into short sentences for ever. Which ones depends on all of its prompt."""
    writer, random = gguf.GGUFWriter(path, "llama"), np.random.default_rng(seed)
    writer.add_head_count(2)
    writer.add_head_count_kv(2)
    tensors = talker(writer, random, template)

    def matrix(gain):
        return random.normal(0, gain / WIDTH**0.5, (WIDTH, WIDTH))

    gains = {
        "attn_q": 2,
        "attn_k": 2,
        "attn_v": 2,
        "attn_output": 2,
        "ffn_gate": 1,
        "ffn_up": 1,
        "ffn_down": 1,
    }
    for layer in range(2):
        tensors |= {f"blk.{layer}.{name}.weight": matrix(gain) for name, gain in gains.items()}
        tensors |= {f"blk.{layer}.{name}.weight": np.ones(WIDTH) for name in ("attn_norm", "ffn_norm")}
    save_gguf(writer, tensors)
    return path


def projector(path, model_width=WIDTH, kind="ultravox"):
    """Ultravox's layout: a Whisper encoder, then frames stacked by four and mapped to the model's width."""
    # llama.cpp counts Voxtral's frames right only at a width like its own, which is five times a power of two.
    width, mels, stack = 80 if kind == "voxtral" else 64, 80, 4
    writer = gguf.GGUFWriter(path, "clip")
    writer.add_bool("clip.has_audio_encoder", True)
    writer.add_string("clip.projector_type", kind)
    writer.add_float32("clip.audio.attention.layer_norm_epsilon", 1e-5)
    for key, value in {
        "embedding_length": width,
        "feed_forward_length": 2 * width,
        "block_count": 1,
        "attention.head_count": 1,
        "num_mel_bins": mels,
        "projection_dim": model_width,
        "projector.stack_factor": stack,
    }.items():
        writer.add_uint32(f"clip.audio.{key}", value)
    shapes = {
        "a.conv1d.1": (width, mels, 3),
        "a.conv1d.2": (width, width, 3),
        "a.position_embd": (1500, width),
        **{f"a.blk.0.attn_{part}": (width, width) for part in ("q", "k", "v", "out")},
        "a.blk.0.ffn_up": (2 * width, width),
        "a.blk.0.ffn_down": (width, 2 * width),
        "mm.a.mlp.1": (2 * width, stack * width),
        "mm.a.mlp.2": (model_width, width),
    }
    random = np.random.default_rng(0)
    tensors = {f"{name}.weight": random.normal(0, 0.1, shape) for name, shape in shapes.items()}
    tensors |= {f"a.conv1d.{n}.bias": np.zeros((width, 1)) for n in (1, 2)}
    tensors |= {f"a.blk.0.{n}.bias": np.zeros(width) for n in ("attn_q", "attn_v", "attn_out", "ffn_down")}
    tensors["a.blk.0.ffn_up.bias"] = np.zeros(2 * width)
    for name in ("a.post_ln", "a.blk.0.ln1", "a.blk.0.ln2"):
        tensors |= {f"{name}.weight": np.ones(width), f"{name}.bias": np.zeros(width)}
    if kind == "voxtral":
        tensors["mm.a.mlp.1.weight"] = tensors["mm.a.mlp.1.weight"][:width]
    else:
        tensors |= {"mm.a.norm_pre.weight": np.ones(stack * width), "mm.a.norm_mid.weight": np.ones(width)}
    save_gguf(writer, tensors)
    return path


def whisper(folder):
    """A checkpoint for English only. Its positions steer its decoder to TRANSCRIPT, whatever is said."""
    width = 64
    folder.mkdir()
    words = [*BYTES, f"Ġ{TRANSCRIPT}"]
    marks = "endoftext startoftranscript en translate transcribe startoflm startofprev nospeech notimestamps"
    tokenizer = Tokenizer(models.BPE({word: n for n, word in enumerate(words)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([f"<|{mark}|>" for mark in marks.split()])
    tokenizer.save(str(folder / "tokenizer.json"))
    first_time = tokenizer.get_vocab_size()
    config = {
        "architectures": ["WhisperForConditionalGeneration"],
        "model_type": "whisper",
        "vocab_size": first_time + 1501,
        "d_model": width,
        "num_mel_bins": 80,
        "max_source_positions": 1500,
        "max_target_positions": 448,
    }
    random = np.random.default_rng(0)
    tensors = {}

    def affine(name, *shape):
        is_norm = len(shape) == 1
        tensors[f"{name}.weight"] = np.ones(shape) if is_norm else random.normal(0, 0.02, shape)
        tensors[f"{name}.bias"] = np.zeros(shape[0])

    affine("encoder.conv1", width, 80, 3)
    affine("encoder.conv2", width, width, 3)
    for side, attentions in (("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])):
        config |= {f"{side}_layers": 1, f"{side}_attention_heads": 1, f"{side}_ffn_dim": width}
        layer = f"{side}.layers.0"
        for name in (f"{side}.layer_norm", f"{layer}.final_layer_norm"):
            affine(name, width)
        for name in ("fc1", "fc2", *(f"{a}.{p}_proj" for a in attentions for p in ("q", "k", "v", "out"))):
            affine(f"{layer}.{name}", width, width)
        for attention in attentions:
            affine(f"{layer}.{attention}_layer_norm", width)
    embeddings = random.normal(0, 1, (config["vocab_size"], width))
    script = [first_time, len(words) - 1, first_time + 50, *[len(words)] * 445]
    tensors["encoder.embed_positions.weight"] = random.normal(0, 0.02, (1500, width))
    tensors["decoder.embed_tokens.weight"] = embeddings
    tensors["decoder.embed_positions.weight"] = 10 * embeddings[script]
    save_file({f"model.{k}": v.astype(np.float32) for k, v in tensors.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    return folder


def _message(*fields):
    """A protocol buffer from (field number, value) pairs. ONNX files are these; see onnx.proto."""

    def varint(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    data = b""
    for number, value in fields:
        if isinstance(value, int):
            data += varint(number << 3) + varint(value)
        else:
            raw = value.encode() if isinstance(value, str) else value
            data += varint(number << 3 | 2) + varint(len(raw)) + raw
    return data


def voice(path, language="en_US", seed=0):
    """Piper's inputs and output around a matrix product and a convolution: a burst of noise per phoneme."""
    floats, integers = 1, 7
    phonemes = [*"_^$ .,!?æðŋθ", *string.ascii_lowercase, *map(chr, range(0x250, 0x330))]
    random = np.random.default_rng(seed)
    weights = {
        "table": random.normal(0, 1, (len(phonemes), 16)).astype("<f4"),
        "spread": random.normal(0, 0.1, (16, 256)).astype("<f4"),
        "kernel": np.full((1, 1, 5), 0.2, "<f4"),
        "shape": np.array([1, 1, -1], "<i8"),
    }
    steps = [
        ("Gather", ["table", "input"], "embedded"),
        ("MatMul", ["embedded", "spread"], "frames"),
        ("Reshape", ["frames", "shape"], "wave"),
        ("Conv", ["wave", "kernel"], "output"),
    ]

    def port(name, kind):
        return _message((1, name), (2, _message((1, _message((1, kind))))))

    def constant(name, values):
        kind = floats if values.dtype.kind == "f" else integers
        return _message(*((1, size) for size in values.shape), (2, kind), (8, name), (9, values.tobytes()))

    graph = _message(
        *((1, _message(*((1, name) for name in inputs), (2, out), (4, op))) for op, inputs, out in steps),
        (2, "voice"),
        *((5, constant(name, values)) for name, values in weights.items()),
        (11, port("input", integers)),
        (11, port("input_lengths", integers)),
        (11, port("scales", floats)),
        (12, port("output", floats)),
    )
    path.write_bytes(_message((1, 8), (7, graph), (8, _message((2, 15)))))
    config = {
        "audio": {"sample_rate": 16_000},
        "language": {"code": language},
        "espeak": {"voice": language[:2]},
        "num_symbols": len(phonemes),
        "num_speakers": 1,
        "phoneme_id_map": {phoneme: [n] for n, phoneme in enumerate(phonemes)},
    }
    path.with_suffix(".onnx.json").write_text(json.dumps(config), encoding="utf-8")
    return path


def vowels(seed=0, syllables=8):
    """Formant-synthesised babble, which a voice detector takes for speech."""
    random = np.random.default_rng(seed)
    formants = np.array([(730, 1090, 2440), (270, 2290, 3010), (530, 1840, 2480), (570, 840, 2410)])
    length = syllables * SPEECH_RATE // 4
    place = np.linspace(0, syllables, length)
    marks = np.arange(syllables + 1)
    pitch = np.interp(place, marks, random.uniform(100, 150, syllables + 1))
    tracks = [np.interp(place, marks, each) for each in random.choice(formants, syllables + 1).T]
    phase = 2 * np.pi * np.cumsum(pitch) / SPEECH_RATE
    samples = np.zeros(length)
    for harmonic in range(1, 36):
        gain = sum(1 / (1 + ((harmonic * pitch - track) / 80) ** 2) for track in tracks)
        samples += gain / harmonic**0.7 * np.sin(harmonic * phase)
    samples *= np.abs(np.sin(np.pi * place)) ** 0.7
    return Sound((0.5 * samples / np.abs(samples).max()).astype(np.float32), SPEECH_RATE)


def stock(store, folder):
    """Add one of each, through the store's own checks and conversion. `folder` takes the sources."""
    store.add(whisper(folder / "whisper"), name="mini-whisper")
    store.add(voice(folder / "voice.onnx"), name="mini-voice")
    for number in (1, 2, 3):
        store.add(llama(folder / f"{number}.gguf", seed=number), name=f"mini-llama-{number}")
    store.add(folder / "1.gguf", projector=projector(folder / "mmproj.gguf"), name="mini-audio")
    return store
