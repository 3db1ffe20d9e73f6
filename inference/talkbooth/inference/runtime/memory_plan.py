"""Where a study's models go, and whether they fit there. Models can be planned before they are downloaded."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.machine import GB, Hardware
from talkbooth.inference.hardware import memory
from talkbooth.inference.hardware.placement import Placement, place
from talkbooth.inference.store import CatalogueEntry, Kind, StoredModel
from talkbooth.inference.systems.config import SystemsConfig
from talkbooth.resources.errors import Cause

Models = Mapping[str, StoredModel | CatalogueEntry]

# What `auto` keeps off a card that is too small, from the least loss of speed to the most.
MOVES: dict[tuple[Kind, ...], str] = {
    ("voice",): "Voices",
    ("voice", "whisper"): "Voices and speech recognition",
    ("chat",): "Chat models",
    ("voice", "whisper", "chat"): "All models",
}


@dataclass(frozen=True)
class MemoryPlan:
    placement: Placement
    needs: Mapping[str, int]
    """By model."""
    budgets: Mapping[str, int]
    """By device."""
    sentences: tuple[str, ...]
    """One for each device, on how its models fit."""


def plan(
    systems_config: SystemsConfig, models: Models, hardware: Hardware, device: str, memory_gb: float | None
) -> MemoryPlan:
    """Raises `ModelError`, with the numbers, if the device cannot be had or some pair of systems cannot fit."""
    best = place(device, models, hardware)
    try:
        return _fitted(systems_config, models, best, hardware, memory_gb)
    except ModelError:
        if device != "auto" or "cuda" not in best.devices.values():
            raise
        for kinds, moved in MOVES.items():
            devices = best.devices | {name: "cpu" for name, model in models.items() if model.kind in kinds}
            note = f"{moved} run on the CPU, since the GPU has too little free memory for the whole study."
            try:
                return _fitted(
                    systems_config, models, Placement(devices, (*best.notes, note)), hardware, memory_gb
                )
            except ModelError:
                continue
        raise


def contexts_of(systems_config: SystemsConfig, model: str) -> dict[str, int]:
    """The tokens of room of each system that runs on this model."""
    return {x.name: x.chat_tokens(systems_config) for x in systems_config.specs if x.chat_model() == model}


def hears(systems_config: SystemsConfig, model: str) -> bool:
    return any(spec.hears() and spec.chat_model() == model for spec in systems_config.specs)


def least_and_most(systems_config: SystemsConfig, models: Models, device: str) -> tuple[int, int]:
    """The bytes for the most demanding trial, and for all models at once, with all on one device."""
    needs = {name: _need(systems_config, model, device) for name, model in models.items()}
    return sum(_largest_trial(systems_config, needs).values()), sum(needs.values())


def _need(systems_config: SystemsConfig, model: StoredModel | CatalogueEntry, device: str) -> int:
    return memory.need(
        model,
        device,
        contexts_of(systems_config, model.name).values(),
        hears=hears(systems_config, model.name),
    )


def _largest_trial(systems_config: SystemsConfig, needs: Mapping[str, int]) -> dict[str, int]:
    trials = (
        {systems_config.whisper, *systems_config.roles(a).values(), *systems_config.roles(b).values()}
        for a, b in itertools.combinations_with_replacement(systems_config.specs, 2)
    )
    shares = ({name: needs[name] for name in sorted(names & needs.keys())} for names in trials)
    return max(shares, key=lambda share: sum(share.values()))


def _fitted(
    systems_config: SystemsConfig,
    models: Models,
    placement: Placement,
    hardware: Hardware,
    memory_gb: float | None,
) -> MemoryPlan:
    where = placement.devices
    needs = {name: _need(systems_config, model, where[name]) for name, model in models.items()}
    devices = sorted(set(where.values()))
    main = next((where[name] for name, model in models.items() if model.kind == "chat"), devices[-1])
    budgets, sentences = {}, []
    for device in devices:
        if device == main and memory_gb:
            budgets[device], words = round(memory_gb * GB), "memory that `memory_gb` allows"
        elif device == "cuda" and hardware.gpu:
            budgets[device], words = hardware.gpu.free_bytes, "free GPU memory"
        else:
            budgets[device], words = hardware.free_ram, "free memory"
        here = {name: need for name, need in needs.items() if where[name] == device}
        sentences.append(
            _describe(sum(here.values()), _largest_trial(systems_config, here), budgets[device], words)
        )
    return MemoryPlan(placement, needs, budgets, tuple(sentences))


def _describe(total: int, trial: Mapping[str, int], budget: int, words: str) -> str:
    if total <= budget:
        return f"The models stay loaded, in about {_gb(total)} of the {_gb(budget)} of {words}."
    if (most := sum(trial.values())) > budget:
        parts = ", ".join(f"{name} {_gb(need)}" for name, need in trial.items())
        raise ModelError(
            f"One trial needs about {_gb(most)} at once ({parts}), but there is {_gb(budget)} of {words}. "
            "Choose smaller models or quantizations, lower `context`, or free some memory.",
            Cause.MEMORY,
        )
    return (
        f"All models would take about {_gb(total)} of the {_gb(budget)} of {words}, "
        f"so each pair (up to {_gb(most)}) is loaded during the vote before it."
    )


def _gb(size: int) -> str:
    return f"{size / GB:.2f} GB" if size < 10 * GB else f"{size / GB:.1f} GB"
