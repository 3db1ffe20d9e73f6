"""Small files in the formats that the store takes."""

import json

import gguf
import ml_dtypes
import numpy as np
from safetensors.numpy import save_file
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

TEXT = (
    "I'm sure that they'VE ordered 1234567 coffees, at 12:30 on 2024-01-05.\n\n"
    "  Don't  (re)order the café's naïve crème brûlée!\nThe other orders were theirs."
)
TEMPLATE = "{% for message in messages %}{{ message['content'] }}</s>{% endfor %}"
LLAMA_3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def chat_gguf(path, seed=0, file_type=gguf.LlamaFileType.MOSTLY_Q8_0, parts=1):
    """About 600 kB. With several parts, they are named after `path` as llama.cpp would."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = gguf.GGUFWriter(path, "llama", split_max_tensors=6 // parts if parts > 1 else 0)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(["a", "b"])
    writer.add_file_type(file_type)
    writer.add_license("cc0-1.0")
    for number, values in enumerate(np.random.default_rng(seed).random((6, 100, 256), np.float32)):
        writer.add_tensor(f"blk.{number}.ffn_up.weight", values)
    finish(writer)
    return path


def projector_gguf(path, hears=True):
    writer = gguf.GGUFWriter(path, "clip")
    writer.add_bool("clip.has_audio_encoder" if hears else "clip.has_vision_encoder", True)
    writer.add_tensor("mm.a.norm_pre.weight", np.ones(32, np.float32))
    finish(writer)
    return path


def voice(path):
    """An ONNX file with a version and a graph that holds only a name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"\x08\x08\x3a\x07\x12\x05voice")
    write_json(path.with_suffix(".onnx.json"), {"audio": {"sample_rate": 22050}, "phoneme_id_map": {}})
    return path


def write_json(path, document):
    path.write_text(json.dumps(document), encoding="utf-8")


def edit_json(path, **changes):
    """A value of None deletes its key."""
    document = json.loads(path.read_bytes()) | changes
    write_json(path, {key: value for key, value in document.items() if value is not None})


def flip_last_byte(path):
    with path.open("r+b") as file:
        file.seek(-1, 2)
        byte = file.read(1)[0]
        file.seek(-1, 2)
        file.write(bytes([byte ^ 0xFF]))


def tokenizer(family):
    """Trained on TEXT with no splitting at all, so that it has merges that only a wrong split would use."""
    special = ["<unk>", "<s>", "</s>", "<stop>"]
    result = Tokenizer(models.BPE())
    if family == "llama-2":
        result.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
        alphabet = []
    else:
        result.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=len(alphabet) + 150, special_tokens=special, initial_alphabet=alphabet, show_progress=False
    )
    result.train_from_iterator([TEXT, *TEXT.split(), "45 456 4567 123"], trainer)
    bytes_only = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    words = pre_tokenizers.ByteLevel(add_prefix_space=False)
    document = json.loads(result.to_str())
    if family == "llama-2":
        vocab = document["model"]["vocab"]
        vocab |= {f"<0x{byte:02X}>": len(vocab) + byte for byte in range(256)}
        document["model"] |= {"byte_fallback": True, "unk_token": "<unk>"}
    document["model"]["ignore_merges"] = family == "llama-3"
    result = Tokenizer.from_str(json.dumps(document))
    if family == "llama-3":
        split = pre_tokenizers.Split(Regex(LLAMA_3_PATTERN), "isolated")
        result.pre_tokenizer = pre_tokenizers.Sequence([split, bytes_only])
    elif family == "smollm":
        result.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Digits(individual_digits=True), words])
    elif family == "gpt-2":
        result.pre_tokenizer = words
    if family.startswith("llama"):
        start = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
        result.post_processor = processors.Sequence([processors.ByteLevel(), start])
    return result


def llama_checkpoint(folder, family="llama-3", shards=1, dtype=ml_dtypes.bfloat16, **settings):
    """A two-layer Llama with random weights, which are returned."""
    folder.mkdir(parents=True)
    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "vocab_size": 512,
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 32,
        "max_position_embeddings": 256,
        "rms_norm_eps": 1e-5,
        **settings,
    }
    write_json(folder / "config.json", config)
    tokenizer(family).save(str(folder / "tokenizer.json"))
    write_json(folder / "tokenizer_config.json", {"bos_token": "<s>", "eos_token": {"content": "</s>"}})
    (folder / "chat_template.jinja").write_text(TEMPLATE, encoding="utf-8")

    shapes = {"model.embed_tokens.weight": (512, 64), "model.norm.weight": (64,)}
    if not config.get("tie_word_embeddings"):
        shapes["lm_head.weight"] = (512, 64)
    for layer in range(2):
        for part, shape in {
            "input_layernorm": (64,),
            "self_attn.q_proj": (128, 64),
            "self_attn.k_proj": (64, 64),
            "self_attn.v_proj": (64, 64),
            "self_attn.o_proj": (64, 128),
            "post_attention_layernorm": (64,),
            "mlp.gate_proj": (96, 64),
            "mlp.up_proj": (96, 64),
            "mlp.down_proj": (64, 96),
        }.items():
            shapes[f"model.layers.{layer}.{part}.weight"] = shape
            if config.get("attention_bias") and part.startswith("self_attn"):
                shapes[f"model.layers.{layer}.{part}.bias"] = shape[:1]
    random = np.random.default_rng(0)
    weights = {
        name: random.normal("norm" in name, 0.15, shape).astype(dtype) for name, shape in shapes.items()
    }
    if shards == 1:
        save_file(weights, folder / "model.safetensors")
        return weights
    files = {name: f"model-{n % shards + 1:05}-of-{shards:05}.safetensors" for n, name in enumerate(weights)}
    for file in set(files.values()):
        save_file({name: weights[name] for name in weights if files[name] == file}, folder / file)
    write_json(folder / "model.safetensors.index.json", {"weight_map": files})
    return weights
