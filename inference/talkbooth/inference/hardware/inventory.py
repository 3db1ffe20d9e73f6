"""Every model that this machine has or could download, and where each would fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.machine import Hardware
from talkbooth.inference.hardware import memory
from talkbooth.inference.hardware.placement import place
from talkbooth.inference.store import CatalogueEntry, Kind, Store, StoredModel, catalogue

State = Literal["stored", "damaged", "unfinished", "catalogue"]
USUAL_CONTEXT = 4096


@dataclass(frozen=True)
class InventoryEntry:
    """`size` is on the disk or to download. `fits` is a device with room for this model alone, or "none"."""

    name: str
    state: State
    kind: Kind | None = None
    size: int | None = None
    untested: bool = False
    licence: str | None = None
    about: str = ""
    fits: str | None = None


def inventory(store: Store, hardware: Hardware) -> Iterator[InventoryEntry]:
    entries, names, unfinished = catalogue(), store.names(), store.unfinished()
    for name in names:
        try:
            model = store.get(name)
            fits = _fit(model, hardware)
        except ModelError as error:
            yield InventoryEntry(name, "damaged", about=str(error).splitlines()[0])
            continue
        about = entries[name].description if name in entries else f"From {model.source}"
        yield InventoryEntry(name, "stored", model.kind, model.size, False, model.licence, about, fits)
    for name, entry in entries.items():
        if name not in names:
            state: State = "unfinished" if name in unfinished else "catalogue"
            fits = _fit(entry, hardware)
            yield InventoryEntry(
                name,
                state,
                entry.kind,
                entry.download,
                not entry.tested,
                entry.licence,
                entry.description,
                fits,
            )
    yield from (
        InventoryEntry(name, "unfinished") for name in unfinished if name not in entries and name not in names
    )


def names_by_kind(store: Store) -> dict[Kind, list[str]]:
    """What a study could name: first what is here, and then the catalogue."""
    kinds = {model.name: model.kind for model in store.list()} | {
        name: x.kind for name, x in catalogue().items()
    }
    return {kind: [name for name in kinds if kinds[name] == kind] for kind in kinds.values()}


def _fit(model: StoredModel | CatalogueEntry, hardware: Hardware) -> str:
    device = place("auto", {model.name: model}, hardware).devices[model.name]
    if device == "cuda" and hardware.gpu:
        if memory.need(model, device, [USUAL_CONTEXT]) <= hardware.gpu.free_bytes:
            return device
        device = "cpu"
    return device if memory.need(model, device, [USUAL_CONTEXT]) <= hardware.free_ram else "none"
