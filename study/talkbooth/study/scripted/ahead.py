"""Making every response to every item before anyone sits down."""

from collections.abc import Callable
from dataclasses import dataclass

from talkbooth.study.design.study import Study
from talkbooth.study.record import database
from talkbooth.study.scripted.library import GenerationError, Library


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
