"""Making every response to every item before anyone sits down."""

from collections.abc import Callable
from dataclasses import dataclass

from talkbooth.inference.lineup import Limits, Lineup
from talkbooth.inference.store import Store
from talkbooth.study.design.study import Study
from talkbooth.study.errors import StudyError
from talkbooth.study.record import database
from talkbooth.study.scripted.library import GenerationError, Library
from talkbooth.study.systems import line_up
from talkbooth.study.watching import Counting

UNLIMITED_GB = 1e6


@dataclass(frozen=True)
class Shortfall:
    system: str
    item: str
    error: str


def missing(study: Study, library: Library) -> int:
    """The number of responses still to make."""
    return sum(library.missing(*each) for each in _dialogues(study))


def generate_all(study: Study, library: Library, on_turn: Callable[[], None]) -> list[Shortfall]:
    """A system at a time, so that each is loaded once. A failure does not stop the others."""
    shortfalls = []
    for block, item, system in _dialogues(study):
        for tries_left in reversed(range(study.settings.blinding.max_attempts)):
            try:
                library.generate(block, item, system, on_turn)
                break
            except GenerationError as error:
                shortfalls += [] if tries_left else [Shortfall(system, item, str(error))]
    database.update(study.folder)
    return shortfalls


def complete(study: Study, store: Store, counting: Counting) -> int:
    """Make whatever is missing, and return how much that was. Models are loaded only if some is."""
    if not study.items:
        return 0
    # Planned for the CPU, so that a study for a GPU can be found complete on a computer without one.
    with Lineup(study.roster, store, Limits("cpu", memory_gb=UNLIMITED_GB)) as unloaded:
        wanted = missing(study, Library(study, unloaded))
    if not wanted:
        return 0
    with line_up(study, store) as lineup:
        shortfalls = generate_all(study, Library(study, lineup), counting("Response", wanted))
    if shortfalls:
        lines = [f"{each.system}, item {each.item}: {each.error}" for each in shortfalls]
        advice = (
            "The other responses are stored. Run this again to retry. A trial that still fails is skipped."
        )
        raise StudyError("\n".join([*lines, advice]))
    return wanted


def _dialogues(study: Study) -> list[tuple[int, str, str]]:
    blocks = study.settings.trial_blocks
    # Blocks that share a set and its voices share its responses.
    sets = {(blocks[number].items, blocks[number].item_voices): number for number in study.items}
    return [
        (number, item, system.name)
        for system in study.settings.systems
        for number in sets.values()
        for item in study.items[number]
    ]
