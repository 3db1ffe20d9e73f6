"""How much memory a model takes, and what to unload to make room."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set

from talkbooth.inference.store import CatalogueEntry, StoredModel
from talkbooth.inference.store.catalogue import Sizes
from talkbooth.inference.store.headers import gguf_header

MB = 1_000_000
GB = 1_000_000_000
# On a CPU, the interpreter and libraries of a worker. On a GPU, the CUDA context that each process gets.
PROCESS = {"cpu": 80 * MB, "metal": 80 * MB, "cuda": 500 * MB}
# llama.cpp's scratch space for one context, or for a projector. On a CPU most of it is never touched.
SCRATCH = {"cpu": 40 * MB, "metal": 250 * MB, "cuda": 250 * MB}
# ONNX Runtime keeps the room that the longest phrase took: 280 MB for 40 words in a medium voice.
VOICE_SCRATCH = 350 * MB
WHISPER_SCRATCH = 250 * MB
# llama.cpp rounds a context up to a multiple of this many tokens.
CONTEXT_STEP = 256


def need(
    model: StoredModel | CatalogueEntry, device: str, contexts: Iterable[int] = (), *, hears: bool = False
) -> int:
    """An estimate in bytes, for a worker with this model. One that `hears` loads its projector too."""
    if model.kind == "whisper":
        return PROCESS[device] + WHISPER_SCRATCH + round(1.3 * model.size)
    if model.kind != "chat":
        return PROCESS[device] + model.size + VOICE_SCRATCH
    sizes = model.sizes if isinstance(model, CatalogueEntry) else sizes_of(model)
    weights = sizes.weights - (sizes.lookup if device == "cuda" else 0)
    projector = sizes.projector + SCRATCH[device] if hears else 0
    tokens = (math.ceil(size / CONTEXT_STEP) * CONTEXT_STEP for size in contexts)
    held = sum(SCRATCH[device] + sizes.state + sizes.token * count for count in tokens)
    return PROCESS[device] + weights + projector + held


def sizes_of(model: StoredModel) -> Sizes:
    """Of a chat model, from its header."""
    metadata, tensors = gguf_header(model.path)
    projector = model.projector.stat().st_size if model.projector else 0
    # Without an output matrix of its own, a model multiplies by its token embeddings, on the GPU.
    lookup = tensors.get("token_embd.weight", 0) if "output.weight" in tensors else 0
    lookup += tensors.get("per_layer_token_embd.weight", 0)
    token, state = _context_bytes(metadata)
    return Sizes(weights=model.size - projector, projector=projector, lookup=lookup, token=token, state=state)


def _context_bytes(metadata: Mapping[str, object]) -> tuple[int, int]:
    """For each token, and for each context. A layer with a sliding window keeps every token here too."""

    def number(key: str, layer: int = 0, default: int = 0) -> int:
        value = metadata.get(f"{metadata.get('general.architecture')}.{key}")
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


def to_unload(loaded: Sequence[str], wanted: Set[str], needs: Mapping[str, int], budget: int) -> list[str]:
    """The first of `loaded` that must go for `wanted` to fit. Models of other devices are passed over."""
    excess = sum(needs.get(name, 0) for name in {*loaded, *wanted}) - budget
    leaving = []
    for name in loaded:
        if excess > 0 and name in needs and name not in wanted:
            leaving.append(name)
            excess -= needs[name]
    return leaving
