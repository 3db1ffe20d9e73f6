"""Getting a study's systems ready for this machine."""

from collections.abc import Iterable

from talkbooth.inference.errors import ModelError
from talkbooth.inference.lineup import Limits, Lineup
from talkbooth.inference.store import Store, StoredModel, catalogue, home_folder
from talkbooth.inference.systems.roster import Roster
from talkbooth.resources.errors import Cause
from talkbooth.study.design.study import Study
from talkbooth.study.station import station_of
from talkbooth.study.watching import Watch, for_store


def models_of(study: Study) -> list[str]:
    """All that its sessions, judges and benchmarks need."""
    judges = [judge.model for judge in study.settings.judges if judge.kind != "server"]
    voices = [voice for benchmark in study.settings.benchmarks for voice in benchmark.voices]
    return list(dict.fromkeys([*(model for _, model in study.roster.wanted()), *judges, *voices]))


def fetch_missing(store: Store, names: Iterable[str], watch: Watch) -> list[StoredModel]:
    """Add those that are missing or damaged, and return them."""
    missing = [name for name in dict.fromkeys(names) if not store.has(name)]
    known = {*catalogue(), *store.names()}
    for name in missing:
        if name not in known:
            store.get(name)  # Raises, with near names, before anything is downloaded.
    return [store.add(name, progress=for_store(watch)) for name in missing]


def store_for(study: Study) -> Store:
    """A station's own models come first. It has some only where their names were taken by others."""
    station = station_of(study.folder)
    return Store(first=own_store(station.study) if station else None)


def own_store(study_id: str) -> Store:
    return Store(home_folder() / "kits" / study_id)


def line_up(study: Study, store: Store, roster: Roster | None = None) -> Lineup:
    """The study's systems, or another roster on the study's machine, not yet loaded."""
    roster = roster or study.roster
    if missing := [name for _, name in roster.wanted() if not store.has(name)]:
        try:
            roster.resolve(store)
        except ModelError as error:
            if len(missing) == 1:
                raise
            remedy = f'To fetch all that the study lacks: talkbooth models add "{study.folder}"'
            raise ModelError.of([error, ModelError("", Cause.MODELS_MISSING, remedy)]) from error
    machine = study.settings.machine
    return Lineup(
        roster, store, Limits(machine.device, machine.memory_gb, machine.threads, machine.timeout_s)
    )
