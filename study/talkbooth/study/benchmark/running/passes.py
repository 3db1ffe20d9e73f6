"""A whole pass over benchmarks: choosing the tasks, and loading the systems and any judge."""

import contextlib
from collections.abc import Callable, Collection, Sequence

from talkbooth.inference.lineup import Lineup
from talkbooth.inference.store import Store
from talkbooth.study.benchmark.running import tasks
from talkbooth.study.benchmark.running.record import Tally
from talkbooth.study.benchmark.running.run import roster_of, run_benchmarks
from talkbooth.study.design.study import Study
from talkbooth.study.errors import StudyError
from talkbooth.study.judging import judge as judges
from talkbooth.study.rehearsal.clips import any_voice
from talkbooth.study.systems import line_up
from talkbooth.study.watching import Counting

MOST_ERRORS = 5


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
    counting: Counting,
    *,
    systems: Sequence[str] = (),
    judge_name: str | None = None,
    only: Collection[tuple[str, str]] | None = None,
    ran: Callable[[Lineup], object] = lambda _: None,
) -> Tally:
    with contextlib.ExitStack() as stack:
        lineup, judge = stack.enter_context(line_up(study, store, roster_of(study, wanted, systems))), None
        if any(each.spec.task == "open" for each in wanted):
            spec = judges.choose(study.settings, store, judge_name)[0]
            judge = judges.Judge(
                stack.enter_context(judges.line_up(study.settings, spec, store)), transcripts=True
            )
        tally = run_benchmarks(study, wanted, lineup, judge, only, counting)
        ran(lineup)
    if not tally.given and not tally.earlier:
        raise StudyError("\n".join(["No item got an answer.", *problems_of(tally)]))
    return tally


def problems_of(tally: Tally) -> list[str]:
    lines = [
        f"{who}: {count:,} failed. {error}" for (who, error), count in tally.errors.most_common(MOST_ERRORS)
    ]
    return [*lines, *["The next run tries the failed ones again."] * bool(lines), *tally.notes]
