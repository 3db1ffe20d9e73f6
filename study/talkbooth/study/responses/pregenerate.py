"""Making every response to every item before anyone sits down."""

from typing import NamedTuple

from talkbooth.inference.runtime.system_runtime import MachineLimits, SystemRuntime
from talkbooth.inference.store import Store
from talkbooth.inference.systems.specs import SystemSpec
from talkbooth.resources.progress import Progress, no_progress
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.study import Study
from talkbooth.study.record import database
from talkbooth.study.responses.batch import BatchCounts, SkippedError, run_batch
from talkbooth.study.responses.cache import GenerationError, ResponseCache
from talkbooth.study.responses.loading import runtime_for

UNLIMITED_GB = 1e6


class _Turn(NamedTuple):
    block: int
    item: str
    number: int


def missing(study: Study, cache: ResponseCache) -> int:
    """The number of responses still to make."""
    return sum(cache.missing(*item, spec.name) for spec in study.settings.systems for item in _items(study))


def generate_all(study: Study, cache: ResponseCache, progress: Progress = no_progress) -> BatchCounts:
    """A system at a time, so that each is loaded once. A failure does not stop the others."""
    counts = sum((_generate(study, cache, spec, progress) for spec in study.settings.systems), BatchCounts())
    database.update(study.folder)
    return counts


def complete(study: Study, store: Store, progress: Progress) -> int:
    """Make whatever is missing, and return how much that was. Models are loaded only if some is."""
    if not study.items:
        return 0
    # Planned for the CPU, so that a study for a GPU can be found complete on a computer without one.
    with SystemRuntime(study.systems_config, store, MachineLimits("cpu", memory_gb=UNLIMITED_GB)) as unloaded:
        wanted = missing(study, ResponseCache(study, unloaded))
    if not wanted:
        return 0
    with runtime_for(study, store) as runtime:
        problems = generate_all(study, ResponseCache(study, runtime), progress).problems(most=None)
    if problems:
        raise StudyError(
            "\n".join([*problems, "The other responses are stored. A trial that still fails is skipped."])
        )
    return wanted


def _generate(study: Study, cache: ResponseCache, spec: SystemSpec, progress: Progress) -> BatchCounts:
    def turns_made(job: _Turn) -> int:
        return len(cache.dialogue(job.block, job.item, spec.name))

    def generate(job: _Turn) -> str | None:
        if turns_made(job) < job.number - 1:
            raise SkippedError
        for _ in range(study.settings.blinding.max_attempts):
            try:
                cache.generate(job.block, job.item, spec.name, job.number)
                return None
            except GenerationError as error:
                failure = f"Item {job.item}: {error}"
        return failure

    jobs = (
        _Turn(block, item, number)
        for block, item in _items(study)
        for number in range(1, len(study.items[block][item].turns) + 1)
    )
    return run_batch(
        spec.name,
        "responses",
        jobs,
        generate,
        is_done=lambda job: turns_made(job) >= job.number,
        has_failed=lambda job: cache.has_failed(job.block, job.item, spec.name),
        on_server=spec.destination() is not None,
        progress=progress,
    )


def _items(study: Study) -> list[tuple[int, str]]:
    blocks = study.settings.trial_blocks
    # Blocks that share a set and its voices share its responses.
    sets = {(blocks[number].items, blocks[number].item_voices): number for number in study.items}
    return [(number, item) for number in sets.values() for item in study.items[number]]
