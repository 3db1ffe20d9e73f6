"""Making every response to every item before anyone sits down."""

from dataclasses import dataclass

from talkbooth.inference.runtime.system_runtime import MachineLimits, SystemRuntime
from talkbooth.inference.store import Store
from talkbooth.resources.progress import Progress, StepCounter, no_progress
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.study import Study
from talkbooth.study.record import database
from talkbooth.study.responses.cache import GenerationError, ResponseCache
from talkbooth.study.responses.loading import line_up

UNLIMITED_GB = 1e6


@dataclass(frozen=True)
class Shortfall:
    system: str
    item: str
    error: str


def missing(study: Study, cache: ResponseCache) -> int:
    """The number of responses still to make."""
    return sum(cache.missing(*each) for each in _dialogues(study))


def generate_all(study: Study, cache: ResponseCache, progress: Progress = no_progress) -> list[Shortfall]:
    """A system at a time, so that each is loaded once. A failure does not stop the others."""
    shortfalls, on_turn = [], StepCounter(progress, "Responses", missing(study, cache))
    for block, item, system in _dialogues(study):
        for tries_left in reversed(range(study.settings.blinding.max_attempts)):
            try:
                cache.generate(block, item, system, on_turn)
                break
            except GenerationError as error:
                shortfalls += [] if tries_left else [Shortfall(system, item, str(error))]
    database.update(study.folder)
    return shortfalls


def complete(study: Study, store: Store, progress: Progress) -> int:
    """Make whatever is missing, and return how much that was. Models are loaded only if some is."""
    if not study.items:
        return 0
    # Planned for the CPU, so that a study for a GPU can be found complete on a computer without one.
    with SystemRuntime(study.systems_config, store, MachineLimits("cpu", memory_gb=UNLIMITED_GB)) as unloaded:
        wanted = missing(study, ResponseCache(study, unloaded))
    if not wanted:
        return 0
    with line_up(study, store) as runtime:
        shortfalls = generate_all(study, ResponseCache(study, runtime), progress)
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
