"""How much memory a model takes, and what to unload to make room."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace

from talkbooth.inference.base.machine import MB
from talkbooth.inference.engines.registry import engine_of
from talkbooth.inference.store import CatalogueEntry, StoredModel

# On a CPU, the interpreter and libraries of a worker. On a GPU, the CUDA context that each process gets.
PROCESS = {"cpu": 80 * MB, "metal": 80 * MB, "cuda": 500 * MB}


def need(
    model: StoredModel | CatalogueEntry, device: str, contexts: Iterable[int] = (), *, hears: bool = False
) -> int:
    """An estimate in bytes, for a worker with this model. One that `hears` loads its projector too."""
    engine = engine_of(model)
    sizes = model.sizes if isinstance(model, CatalogueEntry) else engine.sizes(model)
    return PROCESS[device] + engine.memory(sizes if hears else replace(sizes, projector=0), device, contexts)


def to_unload(loaded: Sequence[str], wanted: Set[str], needs: Mapping[str, int], budget: int) -> list[str]:
    """The first of `loaded` that must go for `wanted` to fit. Models of other devices are passed over."""
    excess = sum(needs.get(name, 0) for name in {*loaded, *wanted}) - budget
    leaving = []
    for name in loaded:
        if excess > 0 and name in needs and name not in wanted:
            leaving.append(name)
            excess -= needs[name]
    return leaving
