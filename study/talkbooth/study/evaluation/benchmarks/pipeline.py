"""A whole pass over benchmarks: choosing the tasks, and loading the systems and any judge."""

import contextlib
import dataclasses
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.inference.store import Store
from talkbooth.inference.systems.config import SystemsConfig
from talkbooth.inference.systems.local import CONTEXT
from talkbooth.resources.progress import Progress
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import listed, pair_up
from talkbooth.study.design.study import Study
from talkbooth.study.evaluation.benchmarks import tasks
from talkbooth.study.evaluation.benchmarks.cases import Task
from talkbooth.study.evaluation.benchmarks.run import run_benchmarks, systems_config_of, systems_named
from talkbooth.study.evaluation.judging import judge as judges
from talkbooth.study.responses.batch import BatchCounts
from talkbooth.study.responses.loading import runtime_for
from talkbooth.study.session.rehearsal.clips import any_voice


def usual_tasks(study: Study, store: Store, names: Sequence[str] = ()) -> list[Task]:
    """The study's own, of these names if any are given, or else the synthetic sample."""
    specs = {each.title: each for each in study.settings.benchmarks}
    chosen = pair_up(names, specs)
    if unknown := [name for name in names if name not in chosen]:
        raise StudyError(f"The study has no benchmark {listed(unknown)}. It has: {listed(specs) or 'none'}.")
    if specs:
        return tasks.read_tasks(
            study.folder, [specs[x] for x in chosen.values()] or study.settings.benchmarks
        )
    if study.settings.language != "en":
        raise StudyError("The sample set is in English. Name a folder of items, or add [[benchmarks]].")
    return tasks.samples(any_voice(study, store, "Name a folder of recorded items"))


def benchmark_study(
    study: Study,
    store: Store,
    wanted: Sequence[Task],
    progress: Progress,
    *,
    systems: Sequence[str] = (),
    judge_name: str | None = None,
    only: Collection[tuple[str, str]] | None = None,
    ran: Callable[[SystemRuntime], object] = lambda _: None,
) -> BatchCounts:
    if (
        english := [x.name for x in wanted if "title" in (x.published or ())]
    ) and study.settings.language != "en":
        raise StudyError(
            f"{listed(english)}: the items are in English, and this study's systems hear and answer in another "
            "language. Import the set into a study in English."
        )
    chosen, counts = systems_named(study, wanted, systems), BatchCounts()
    judge_config = _judge_config(study, store, wanted, judge_name, counts.notes)
    # Speaking changes what a system is, and a set's recorded systems are in no other.
    passes: dict[object, list[Task]] = defaultdict(list)
    for task in wanted:
        passes[task.needs_sound, task.name if task.replies else None].append(task)
    voice = next((model.name for model in store.list() if model.kind == "voice"), None)
    for own in passes.values():
        if not (names := [name for name in systems_named(study, own, ()) if name in chosen]):
            continue
        with contextlib.ExitStack() as stack:
            runtime = stack.enter_context(
                runtime_for(study, store, systems_config_of(study, own, names, voice))
            )
            judge = None
            if judge_config and any(each.needs_judge for each in own):
                judge = judges.Judge(
                    stack.enter_context(runtime_for(study, store, judge_config)), transcripts=True
                )
            counts += run_benchmarks(study, own, runtime, judge, only, progress)
            ran(runtime)
    if not counts.given and not counts.earlier:
        raise StudyError("\n".join(["No item got an answer.", *counts.problems()]))
    return counts


def _judge_config(
    study: Study, store: Store, wanted: Sequence[Task], name: str | None, notes: list[str]
) -> SystemsConfig | None:
    """A published set has other items too, so it runs without a judge if the study has none."""
    if not (judged := [each for each in wanted if each.needs_judge]):
        return None
    try:
        config = judges.systems_config_of(study.settings, judges.choose(study.settings, store, name)[0])
    except StudyError as error:
        if name or not all(each.published for each in judged):
            raise
        notes.append(f"Some replies await a judge. {error}")
        return None
    return dataclasses.replace(config, spare_tokens=CONTEXT if any(x.published for x in judged) else 0)
