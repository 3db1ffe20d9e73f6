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


def write_tiny_model(path: Path) -> None:
    """One Llama layer, with random weights in the two quantizations that studies mostly use."""
    gguf, numpy = importlib.import_module("gguf"), importlib.import_module("numpy")
    writer = gguf.GGUFWriter(path, "llama")
    counts = dict.fromkeys(("context_length", "embedding_length", "feed_forward_length", "vocab_size"), WIDTH)
    for key, count in (counts | {"block_count": 1, "attention.head_count": 2}).items():
        writer.add_uint32(f"llama.{key}", count)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("none")
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", numpy.ones(WIDTH, "f4"))
    # A block of either kind starts with its scales, and any bytes will do for the rest.
    noise, scale = random.Random(0).randbytes, struct.pack("<e", 1e-4)
    for kind, blocks, scales, rest, names in (
        ("Q8_0", 8, 1, 32, ("token_embd", *(f"blk.0.attn_{x}" for x in ("q", "k", "v", "output")))),
        ("Q4_K", 1, 2, 140, ("output", *(f"blk.0.ffn_{x}" for x in ("gate", "up", "down")))),
    ):
        for name in names:
            data = b"".join(scale * scales + noise(rest) for _ in range(WIDTH * blocks))
            rows = numpy.frombuffer(data, "u1").reshape(WIDTH, -1)
            writer.add_tensor(f"{name}.weight", rows, raw_dtype=gguf.GGMLQuantizationType[kind])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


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
        write_tiny_model(path := Path(scratch, "tiny.gguf"))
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
