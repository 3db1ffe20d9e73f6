"""A whole pass over benchmarks: choosing the tasks, and loading the systems and any judge."""

import contextlib
from collections.abc import Callable, Collection, Sequence

from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.inference.store import Store
from talkbooth.resources.progress import Progress
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.study import Study
from talkbooth.study.evaluation.benchmarks import tasks
from talkbooth.study.evaluation.benchmarks.run import run_benchmarks, systems_config_of
from talkbooth.study.evaluation.judging import judge as judges
from talkbooth.study.responses.batch import BatchCounts
from talkbooth.study.responses.loading import runtime_for
from talkbooth.study.session.rehearsal.clips import any_voice


def usual_tasks(study: Study, store: Store) -> list[tasks.Task]:
    """The study's own, or else the synthetic sample."""
    if study.settings.benchmarks:
        return tasks.read_tasks(study.folder, study.settings.benchmarks)
    if study.settings.language != "en":
        raise StudyError("The sample set is in English. Name a folder of items, or add [[benchmarks]].")
    return tasks.samples(any_voice(study, store, "Name a folder of recorded items"))


def benchmark_study(
    study: Study,
    store: Store,
    wanted: Sequence[tasks.Task],
    progress: Progress,
    *,
    systems: Sequence[str] = (),
    judge_name: str | None = None,
    only: Collection[tuple[str, str]] | None = None,
    ran: Callable[[SystemRuntime], object] = lambda _: None,
) -> BatchCounts:
    with contextlib.ExitStack() as stack:
        runtime = stack.enter_context(runtime_for(study, store, systems_config_of(study, wanted, systems)))
        judge = None
        if any(each.spec.task == "open" for each in wanted):
            config = judges.systems_config_of(
                study.settings, judges.choose(study.settings, store, judge_name)[0]
            )
            judge = judges.Judge(stack.enter_context(runtime_for(study, store, config)), transcripts=True)
        counts = run_benchmarks(study, wanted, runtime, judge, only, progress)
        ran(runtime)
    if not counts.given and not counts.earlier:
        raise StudyError("\n".join(["No item got an answer.", *counts.problems()]))
    return counts
