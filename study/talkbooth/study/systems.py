"""Getting a study's systems ready for this machine."""

from talkbooth.inference.errors import ModelError
from talkbooth.inference.lineup import Limits, Lineup
from talkbooth.inference.store import Store
from talkbooth.inference.systems.roster import Roster
from talkbooth.study.design.study import Study


def line_up(study: Study, store: Store, roster: Roster | None = None) -> Lineup:
    """The study's systems, or another roster on the study's machine, not yet loaded."""
    roster = roster or study.roster
    if missing := [name for _, name in roster.wanted() if not store.has(name)]:
        try:
            roster.resolve(store)
        except ModelError as error:
            hint = f'\nTo fetch all that the study lacks: talkbooth models add "{study.folder}"' * (
                len(missing) > 1
            )
            raise ModelError(f"{error}{hint}") from error
    machine = study.settings.machine
    return Lineup(
        roster, store, Limits(machine.device, machine.memory_gb, machine.threads, machine.timeout_s)
    )
