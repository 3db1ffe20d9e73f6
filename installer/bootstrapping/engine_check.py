"""Run by the new environment's Python, to prove that an engine's native code works on this computer.

The one argument is `speech`, or `llama-` and a backend. It is a process of its own because a library built
for another processor or card does not raise an error: it crashes, and often not until it computes.
"""

import importlib
import math
import os
import random
import runpy
import struct
import sys
import tempfile
from pathlib import Path
from typing import Any

CUDA = Path(__file__).resolve().parents[2] / "inference/talkbooth/inference/base/cuda.py"
"""The app's own knowledge of CUDA, which needs nothing installed."""

WIDTH = 256
"""Of the tiny model's layers and its vocabulary: one block of Q4_K."""
F32, Q8_0, Q4_K = 0, 8, 12


def tiny_model() -> bytes:
    """A GGUF file of one Llama layer, with random weights in the two quantizations that studies mostly use."""
    noise, scale = random.Random(0).randbytes, struct.pack("<e", 1e-4)
    rows = {
        F32: lambda: struct.pack("<f", 1) * WIDTH,
        Q8_0: lambda: b"".join(scale + noise(32) for _ in range(WIDTH // 32)),
        Q4_K: lambda: scale + scale + noise(140),
    }
    tensors = dict.fromkeys(("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"), F32)
    tensors |= dict.fromkeys(("token_embd", *(f"blk.0.attn_{x}" for x in ("q", "k", "v", "output"))), Q8_0)
    tensors |= dict.fromkeys(("output", *(f"blk.0.ffn_{x}" for x in ("gate", "up", "down"))), Q4_K)

    def text(value: str) -> bytes:
        return struct.pack("<Q", len(value)) + value.encode()

    counts = dict.fromkeys(("context_length", "embedding_length", "feed_forward_length", "vocab_size"), WIDTH)
    counts |= {"block_count": 1, "attention.head_count": 2}
    keys = {f"llama.{key}": struct.pack("<II", 4, count) for key, count in counts.items()}
    keys["llama.attention.layer_norm_rms_epsilon"] = struct.pack("<If", 6, 1e-5)
    keys["general.architecture"] = struct.pack("<I", 8) + text("llama")
    keys["tokenizer.ggml.model"] = struct.pack("<I", 8) + text("none")
    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(keys))
    header += b"".join(text(key) + value for key, value in keys.items())
    data = b""
    for name, kind in tensors.items():
        height = 1 if kind == F32 else WIDTH
        header += text(f"{name}.weight") + struct.pack("<IQQIQ", 2, WIDTH, height, kind, len(data))
        data += b"".join(rows[kind]() for _ in range(height))
    return header + bytes(-len(header) % 32) + data


def decode(llama: Any, path: Path, *, gpu: bool) -> None:
    """A prompt and then one token, since each has kernels of its own."""
    options = llama.llama_model_default_params()
    options.n_gpu_layers, options.split_mode = (-1 if gpu else 0), llama.LLAMA_SPLIT_MODE_NONE
    options.main_gpu = 0 if gpu else -1
    if not (model := llama.llama_model_load_from_file(os.fsencode(path), options)):
        sys.exit("This llama.cpp cannot load a model.")
    if not (context := llama.llama_init_from_model(model, llama.llama_context_default_params())):
        sys.exit("This llama.cpp cannot make a context.")
    for count in (32, 1):
        tokens = (llama.llama_token * count)(*range(count))
        if llama.llama_decode(context, llama.llama_batch_get_one(tokens, count)):
            sys.exit("This llama.cpp fails to decode.")
        logits = llama.llama_get_logits_ith(context, -1)[:WIDTH]
        if not all(map(math.isfinite, logits)) or len(set(logits)) == 1:
            sys.exit("This llama.cpp computes nonsense.")
    llama.llama_free(context)
    llama.llama_model_free(model)
    print(f"Decoded on the {'GPU' if gpu else 'CPU'}.")


def check_llama(backend: str) -> None:
    llama = importlib.import_module("llama_cpp")
    importlib.import_module("llama_cpp.mtmd_cpp")
    llama.llama_backend_init()
    if backend == "cuda" and not llama.llama_supports_gpu_offload():
        sys.exit("This llama.cpp finds no GPU.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        path = Path(scratch, "tiny.gguf")
        path.write_bytes(tiny_model())
        # A CUDA build has code for the processor too, and the makers compile it for their own.
        decode(llama, path, gpu=False)
        if backend == "cuda":
            decode(llama, path, gpu=True)


def check_speech() -> None:
    # ONNX Runtime reports to its maker from the import alone, unless this is set first.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    importlib.import_module("onnxruntime").get_available_providers()
    importlib.import_module("ctranslate2").get_supported_compute_types("cpu")


if __name__ == "__main__":
    # ggml starts a debugger when it aborts, which stalls the exit.
    os.environ["GGML_NO_BACKTRACE"] = "1"
    runpy.run_path(str(CUDA))["preload_libraries"]()
    if sys.argv[1] == "speech":
        check_speech()
    else:
        check_llama(sys.argv[1].removeprefix("llama-"))
