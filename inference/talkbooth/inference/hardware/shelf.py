"""Every model that this machine has or could download, and where each would fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from talkbooth.inference.errors import ModelError
from talkbooth.inference.hardware import memory
from talkbooth.inference.hardware.placement import Hardware, place
from talkbooth.inference.store import Kind, Store, catalogue

State = Literal["stored", "damaged", "unfinished", "catalogue"]
USUAL_CONTEXT = 4096
# Of the weights, for the context and the engine of a model that is not here to be looked at.
ROUGH_OVERHEAD = 1.25


@dataclass(frozen=True)
class Shelved:
    """`size` is on the disk or to download. `fits` is a device with room for this model alone, or "none"."""

    name: str
    state: State
    kind: Kind | None = None
    size: int | None = None
    rough: bool = False
    licence: str | None = None
    about: str = ""
    fits: str | None = None


def shelf(store: Store, hardware: Hardware) -> Iterator[Shelved]:
    entries, names, unfinished = catalogue(), store.names(), store.unfinished()
    for name in names:
        try:
            model = store.get(name)
            kind = model.kind
            need = (
                model.size
                if kind == "embedder"
                else memory.need(model, _device(kind, hardware), [USUAL_CONTEXT])
            )
        except ModelError as error:
            yield Shelved(name, "damaged", about=str(error).splitlines()[0])
            continue
        about = entries[name].description if name in entries else f"From {model.source}"
        yield Shelved(
            name, "stored", kind, model.size, False, model.licence, about, _fit(kind, need, hardware)
        )
    for name, entry in entries.items():
        if name not in names:
            size = entry.download_size or round((entry.rough_gb or 0) * memory.GB)
            need = round(size * ROUGH_OVERHEAD) + memory.PROCESS[_device(entry.kind, hardware)]
            state: State = "unfinished" if name in unfinished else "catalogue"
            fits = _fit(entry.kind, need, hardware)
            yield Shelved(
                name, state, entry.kind, size, not entry.download_size, entry.licence, entry.description, fits
            )
    yield from (
        Shelved(name, "unfinished") for name in unfinished if name not in entries and name not in names
    )


def names_by_kind(store: Store) -> dict[Kind, list[str]]:
    """What a study could name: first what is here, and then the catalogue."""
    kinds = {model.name: model.kind for model in store.list()} | {
        name: x.kind for name, x in catalogue().items()
    }
    return {kind: [name for name in kinds if kinds[name] == kind] for kind in kinds.values()}


def _device(kind: Kind, hardware: Hardware) -> str:
    return "cpu" if kind == "embedder" else place("auto", {kind}, hardware).devices[kind]


def _fit(kind: Kind, need: int, hardware: Hardware) -> str:
    device = _device(kind, hardware)
    if device == "cuda" and hardware.gpu and need <= hardware.gpu.free_bytes:
        return device
    return "none" if need > hardware.free_ram else "metal" if device == "metal" else "cpu"
