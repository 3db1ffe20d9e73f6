"""Planning memory: what each model needs, whether the study fits, and what to unload to make room."""

from collections.abc import Iterable, Mapping, Sequence, Set

from talkbooth.inference.errors import ModelError
from talkbooth.inference.store import StoredModel
from talkbooth.inference.store.headers import gguf_metadata
from talkbooth.resources.errors import Cause

MB = 1_000_000
GB = 1_000_000_000
# On a CPU, the interpreter and libraries of a worker. On a GPU, the CUDA context that each process gets.
PROCESS = {"cpu": 80 * MB, "metal": 80 * MB, "cuda": 500 * MB}
# llama.cpp's scratch space for one context. On a CPU most of it is never touched.
SCRATCH = {"cpu": 40 * MB, "metal": 300 * MB, "cuda": 300 * MB}
# ONNX Runtime keeps the room that the longest phrase took: 280 MB for 40 words in a medium voice.
VOICE_SCRATCH = 350 * MB
WHISPER_SCRATCH = 250 * MB


def need(model: StoredModel, device: str, contexts: Iterable[int] = ()) -> int:
    """An estimate in bytes, for a worker with this model and, for a chat model, these contexts."""
    if model.kind == "voice":
        return PROCESS[device] + model.size + VOICE_SCRATCH
    if model.kind == "whisper":
        return PROCESS[device] + WHISPER_SCRATCH + round(1.3 * model.size)
    per_token = cache_per_token(gguf_metadata(model.path))
    scratch = SCRATCH[device] * (2 if model.projector else 1)
    return PROCESS[device] + model.size + sum(scratch + per_token * size for size in contexts)


def cache_per_token(metadata: Mapping[str, object]) -> int:
    """The bytes of keys and values, in 16 bits, that one token of context takes."""

    def number(key: str, default: int) -> int:
        value = metadata.get(f"{metadata.get('general.architecture')}.{key}")
        return value if isinstance(value, int) and value > 0 else default

    heads = number("attention.head_count", 1)
    key = number("attention.key_length", number("embedding_length", 0) // heads)
    value = number("attention.value_length", key)
    return 2 * number("block_count", 0) * number("attention.head_count_kv", heads) * (key + value)


def describe_plan(needs: Mapping[str, int], trials: Iterable[Set[str]], budget: int, memory: str) -> str:
    """One sentence on how the models of one device will fit. `trials` holds the models of each pair.

    Raises `ModelError`, with the numbers, if some pair cannot fit.
    """
    total = sum(needs.values())
    if total <= budget:
        return f"The models stay loaded, in about {_gb(total)} of the {_gb(budget)} of {memory}."
    worst = max((sorted(models & needs.keys()) for models in trials), key=lambda m: sum(needs[n] for n in m))
    most = sum(needs[name] for name in worst)
    if most > budget:
        parts = ", ".join(f"{name} {_gb(needs[name])}" for name in worst)
        raise ModelError(
            f"One trial needs about {_gb(most)} at once ({parts}), but there is {_gb(budget)} of {memory}. "
            "Choose smaller models or quantizations, lower `context`, or free some memory.",
            Cause.MEMORY,
        )
    return (
        f"All models would take about {_gb(total)} of the {_gb(budget)} of {memory}, "
        f"so each pair (up to {_gb(most)}) is loaded during the vote before it."
    )


def to_unload(loaded: Sequence[str], wanted: Set[str], needs: Mapping[str, int], budget: int) -> list[str]:
    """The first of `loaded` that must go for `wanted` to fit. Models of other devices are passed over."""
    excess = sum(needs.get(name, 0) for name in {*loaded, *wanted}) - budget
    leaving = []
    for name in loaded:
        if excess > 0 and name in needs and name not in wanted:
            leaving.append(name)
            excess -= needs[name]
    return leaving


def _gb(size: int) -> str:
    return f"{size / GB:.2f} GB" if size < 10 * GB else f"{size / GB:.1f} GB"
