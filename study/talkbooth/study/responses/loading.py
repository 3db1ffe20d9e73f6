"""Getting a study's systems ready for this machine."""

from collections.abc import Iterable

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.runtime.system_runtime import MachineLimits, SystemRuntime
from talkbooth.inference.store import Store, StoredModel, catalogue, home_folder
from talkbooth.inference.systems.config import SystemsConfig
from talkbooth.resources.errors import Cause
from talkbooth.resources.progress import Progress
from talkbooth.study.design.study import Study
from talkbooth.study.lifecycle.station import station_of


def models_of(study: Study) -> list[str]:
    """All that its sessions, judges and benchmarks need."""
    judges = filter(None, (judge.chat_model() for judge in study.settings.judges))
    voices = [voice for benchmark in study.settings.benchmarks for voice in benchmark.voices]
    return list(dict.fromkeys([*(model for _, model in study.systems_config.wanted()), *judges, *voices]))


def fetch_missing(store: Store, names: Iterable[str], progress: Progress) -> list[StoredModel]:
    """Add those that are missing or damaged, and return them."""
    missing = [name for name in dict.fromkeys(names) if not store.has(name)]
    known = {*catalogue(), *store.names()}
    for name in missing:
        if name not in known:
            store.get(name)  # Raises, with near names, before anything is downloaded.
    return [store.add(name, progress=progress) for name in missing]


def store_for(study: Study) -> Store:
    """A station's own models come first. It has some only where their names were taken by others."""
    station = station_of(study.folder)
    return Store(first=own_store(station.study) if station else None)


def own_store(study_id: str) -> Store:
    return Store(home_folder() / "kits" / study_id)


def runtime_for(study: Study, store: Store, systems_config: SystemsConfig | None = None) -> SystemRuntime:
    """The study's systems, or others on the study's machine, not yet loaded."""
    systems_config = systems_config or study.systems_config
    if missing := [name for _, name in systems_config.wanted() if not store.has(name)]:
        try:
            systems_config.resolve(store)
        except ModelError as error:
            if len(missing) == 1:
                raise
            remedy = f'To fetch all that the study lacks: talkbooth models add "{study.folder}"'
            raise ModelError.of([error, ModelError("", Cause.MODELS_MISSING, remedy)]) from error
    machine = study.settings.machine
    return SystemRuntime(
        systems_config,
        store,
        MachineLimits(machine.device, machine.memory_gb, machine.threads, machine.timeout_s),
    )
