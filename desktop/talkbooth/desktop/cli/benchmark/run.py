"""`talkbooth benchmark run` and `drop`: a study's systems over item sets."""

import contextlib
import itertools
import typing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson, StudyFolder
from talkbooth.desktop.cli.benchmark.estimate import estimate_cautions, print_estimates
from talkbooth.desktop.cli.benchmark.printing import paragraph, section, warn
from talkbooth.desktop.cli.judging.judge import JudgeName, progress
from talkbooth.desktop.cli.terminal import err, out, print_json, printable
from talkbooth.study.errors import StudyError

if TYPE_CHECKING:
    from talkbooth.inference.store import Store
    from talkbooth.study.benchmark.results import Result
    from talkbooth.study.benchmark.running.record import Tally
    from talkbooth.study.benchmark.running.tasks import Task
    from talkbooth.study.design.study import Study

_MOST_ERRORS = 5


def run(
    folder: StudyFolder,
    sets: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[ITEMS]...",
            help="Folders of items. By default [[benchmarks]], or else a synthetic sample.",
        ),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help="For ITEMS: transcription, classification, question_answering or open. By default, by the columns.",
        ),
    ] = None,
    answers: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="For ITEMS: the column of right answers.")
    ] = None,
    group: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For ITEMS: speaker_state, speaker_identity or content."),
    ] = None,
    systems: Annotated[
        list[str] | None, typer.Option("--system", metavar="NAME", help="Only this system. Repeatable.")
    ] = None,
    subset: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Only this subset's items, and estimate the full score."),
    ] = None,
    judge_name: JudgeName = None,
    as_json: AsJson = False,
) -> None:
    """Score a study's systems on item sets. It resumes, and a failed item is missing, never zero."""
    from talkbooth.inference.store import Store
    from talkbooth.study.benchmark import results as summary
    from talkbooth.study.benchmark.running.run import roster_of, run_benchmarks
    from talkbooth.study.benchmark.sources.score_tables import scores_of
    from talkbooth.study.benchmark.sources.study_scores import study_grid
    from talkbooth.study.benchmark.subset.file import estimate, items_among, read_subset
    from talkbooth.study.judging import judge as judges
    from talkbooth.study.opening import open_study
    from talkbooth.study.record import database
    from talkbooth.study.systems import line_up

    study, store = open_study(folder), Store()
    tasks = _tasks(study, store, sets or [], {"task": task, "answers": answers, "group": group})
    chosen, only = read_subset(subset) if subset else None, None
    if chosen:
        only = items_among(chosen, {each.name: {case.item.id for case in each.cases} for each in tasks})
        tasks = [each for each in tasks if any(name == each.name for name, _ in only)]
    with contextlib.ExitStack() as stack:
        lineup = stack.enter_context(line_up(study, store, roster_of(study, tasks, systems or ())))
        judge = None
        if any(each.spec.task == "open" for each in tasks):
            spec = judges.choose(study.settings, store, judge_name)[0]
            judge = judges.Judge(
                stack.enter_context(judges.line_up(study.settings, spec, store)), transcripts=True
            )
        tally = run_benchmarks(study, tasks, lineup, judge, only, lambda what, total: progress(what)(total))
        for line in (*lineup.device_report(), *(f"Warning: {text}" for text in lineup.warnings)):
            err.print(line)
    problems = _problems(tally)
    if not tally.given and not tally.earlier:
        raise StudyError("\n".join(map(printable, ["No item got an answer.", *problems])))
    with database.reading(study.folder) as db:
        results = summary.results_of(db, {each.name for each in tasks})
        scores = scores_of([study_grid(db, study.folder, results)]) if chosen else None
    estimates = estimate(chosen, scores) if chosen and scores else []
    warnings = [
        *summary.cautions(results),
        *problems,
        *(estimate_cautions(chosen, estimates) if chosen else ()),
    ]
    if as_json:
        counts = {"new": tally.given, "earlier": tally.earlier, "failed": tally.errors.total()}
        found = {"benchmarks": list(map(asdict, results)), "estimates": list(map(asdict, estimates))}
        print_json({**found, **counts, "warnings": warnings})
    else:
        _print(results)
        if chosen:
            print_estimates(chosen, estimates)
    warn(warnings)


def drop(folder: StudyFolder, name: Annotated[str, typer.Argument(metavar="BENCHMARK")]) -> None:
    """Take a benchmark out of a study's results. Nothing is deleted: running it again brings it back."""
    from talkbooth.study.benchmark.running import run as running
    from talkbooth.study.opening import open_folder

    running.drop(open_folder(folder), name)
    out.print(printable(f"{name} is out of the results."))


def _tasks(study: "Study", store: "Store", sets: list[Path], flags: dict[str, str | None]) -> "list[Task]":
    from talkbooth.study.benchmark.running import tasks
    from talkbooth.study.design.settings import Benchmark
    from talkbooth.study.rehearsal.clips import any_voice

    given = {key: value for key, value in flags.items() if value}
    if not sets:
        if given:
            raise StudyError(f"--{next(iter(given))} describes a folder of items. Name one after the study.")
        if study.settings.benchmarks:
            return tasks.read_tasks(study.folder, study.settings.benchmarks)
        if study.settings.language != "en":
            raise StudyError("The sample set is in English. Name a folder of items, or add [[benchmarks]].")
        err.print("The study has no [[benchmarks]], so the synthetic sample set runs.")
        return tasks.samples(any_voice(study, store, "Name a folder of recorded items"))
    for key in given.keys() & {"task", "group"}:
        choices = typing.get_args(Benchmark.model_fields[key].annotation)
        given[key] = given[key].lower().replace("-", "_")
        if given[key] not in choices:
            raise StudyError(f"There is no {key} {flags[key]!r}. Choose from: {', '.join(choices)}.")
    specs = [
        Benchmark.model_validate(
            {"items": str(each), "task": given.get("task") or tasks.kind_of(each, given.get("answers"))}
            | given
        )
        for each in sets
    ]
    found = tasks.read_tasks(Path(), specs)
    for each in found:
        column = f" of {each.spec.answers!r}" * bool(each.spec.answers)
        err.print(printable(f"{each.name} is taken as {each.spec.task.replace('_', ' ')}{column}."))
    return found


def _problems(tally: "Tally") -> list[str]:
    lines = [
        f"{who}: {count:,} failed. {error}" for (who, error), count in tally.errors.most_common(_MOST_ERRORS)
    ]
    return [*lines, *["The next run tries the failed ones again."] * bool(lines), *tally.notes]


def _print(results: "list[Result]") -> None:
    from talkbooth.study.benchmark.results import GROUPS
    from talkbooth.study.benchmark.sheets import NOTE, sheet_of

    for group, own in itertools.groupby(results, lambda each: each.group):
        out.print(f"\n{GROUPS[group].upper()}", style="bold")
        for sheet in map(sheet_of, own):
            section(printable(sheet.title), tuple(sheet.headings), sheet.rows)
    out.print()
    paragraph(NOTE, "dim")
