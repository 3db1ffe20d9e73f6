"""What a study needs of this machine, worked out before anything is downloaded."""

from collections.abc import Mapping
from dataclasses import dataclass

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.machine import Hardware
from talkbooth.inference.base.stored_model import Sizes
from talkbooth.inference.runtime.memory_plan import Models, least_and_most, plan
from talkbooth.inference.store import CatalogueEntry, Store, StoredModel, catalogue, size_in_words
from talkbooth.inference.store.disk import free_space
from talkbooth.inference.store.manifest import read_manifest
from talkbooth.inference.store.workspace import Workspace
from talkbooth.inference.systems.config import SystemsConfig
from talkbooth.resources.errors import Cause, Problem
from talkbooth.study.design.settings import Machine
from talkbooth.study.design.study import Study
from talkbooth.study.evaluation.judging.judge import systems_config_of
from talkbooth.study.responses.loading import models_of


@dataclass(frozen=True)
class Needs:
    missing: tuple[str, ...]
    facts: Mapping[str, str]
    """Sentences, by topic."""
    obstacles: tuple[Problem, ...]
    """Why this machine could not hold the models or run a session, even with every other program closed."""


def needs_of(study: Study, store: Store, hardware: Hardware) -> Needs:
    """Raises `ModelError` for a model that is neither here nor in the catalogue."""
    names, machine = models_of(study), study.settings.machine
    missing = tuple(name for name in names if not store.has(name))
    models = {name: _known(store, name) for name in names}
    facts, obstacles = _downloads(
        store, [model for model in models.values() if isinstance(model, CatalogueEntry)]
    )
    facts["Memory"], unmet = _memory(study.systems_config, models, machine, hardware)
    for number, judge in enumerate(study.settings.judges, start=1):
        if judge.chat_model():
            # Sessions can run without their judges, so these are no obstacle.
            text, problems = _memory(systems_config_of(study.settings, judge), models, machine, hardware)
            facts[f"Judge {number}"] = " ".join([text, *(problem.text for problem in problems)])
    return Needs(missing, facts, (*obstacles, *unmet))


def _known(store: Store, name: str) -> StoredModel | CatalogueEntry:
    """A model of the user's own that is damaged is planned as it will be once repaired."""
    try:
        return store.get(name)
    except ModelError:
        if entry := catalogue().get(name):
            return entry
        if name in store.names() and (manifest := read_manifest(store.folder / name)):
            size = manifest.model_in(store.folder / name).size
            return CatalogueEntry(
                name=name,
                kind=manifest.kind,
                engine=manifest.engine_name,
                description="",
                licence="",
                repo="",
                sizes=Sizes(weights=size),
            )
        raise


def _downloads(store: Store, entries: list[CatalogueEntry]) -> tuple[dict[str, str], tuple[Problem, ...]]:
    if not entries:
        return {"Download": "Nothing."}, ()
    left, kept, peak = {}, 0, 0
    # They are added in this order, and a checkpoint is deleted once it is converted.
    for entry in entries:
        files = Workspace(store.folder, entry.name).downloads.rglob("*")
        received = min(entry.download, sum(path.stat().st_size for path in files if path.is_file()))
        left[entry.name] = entry.download - received
        peak = max(peak, kept + entry.working_space - received)
        kept += entry.size - received
    free = free_space(store.folder)
    parts = ", ".join(f"{name} {size_in_words(size)}" for name, size in left.items())
    facts = {
        "Download": f"About {size_in_words(sum(left.values()))} ({parts}).",
        "Disk": f"Up to {size_in_words(peak)} while they are added, of the {size_in_words(free)} that is free.",
    }
    if untested := [entry.name for entry in entries if not entry.tested and entry.repo]:
        facts["Untested"] = f"Not yet run with Talkbooth: {', '.join(untested)}."
    text = "The disk has too little room. Make some, or set TALKBOOTH_HOME to a folder on a larger disk."
    return facts, (Problem(text, Cause.DISK_FULL),) if peak > free else ()


def _memory(
    systems_config: SystemsConfig, known: Models, machine: Machine, hardware: Hardware
) -> tuple[str, tuple[Problem, ...]]:
    models = {name: known[name] for _, name in systems_config.wanted()}
    try:
        found = plan(systems_config, models, hardware, machine.device, machine.memory_gb)
    except ModelError:
        on_gpu = machine.device == "cuda" or (machine.device == "auto" and hardware.gpu is not None)
        least, most = map(size_in_words, least_and_most(systems_config, models, "cuda" if on_gpu else "cpu"))
        text = f"About {least} of {'GPU memory' if on_gpu else 'memory'}"
        text += "." if least == most else f", or {most} to keep every model loaded."
        try:
            plan(systems_config, models, hardware.idle(), machine.device, machine.memory_gb)
        except ModelError as error:
            return text, error.problems
        return f"{text} Less is free just now, so close other programs first.", ()
    return " ".join([*found.sentences, *found.placement.notes]), ()
