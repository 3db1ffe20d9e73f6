"""`talkbooth benchmark run` and `drop`: a study's systems over item sets."""

import typing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson, StudyFolder
from talkbooth.desktop.cli.judging.judge import JudgeName
from talkbooth.desktop.cli.rehearse import report_devices
from talkbooth.desktop.cli.result_printing import print_result, warn
from talkbooth.desktop.cli.terminal import err, out, print_json, printable, showing_progress
from talkbooth.study.base.errors import StudyError

if TYPE_CHECKING:
    from talkbooth.inference.store import Store
    from talkbooth.study.design.study import Study
    from talkbooth.study.evaluation.benchmarks.cases import Task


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
    names: Annotated[
        list[str] | None, typer.Option("--only", metavar="NAME", help="Only this benchmark. Repeatable.")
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
    from talkbooth.study.analysis import benchmark_scores as summary
    from talkbooth.study.analysis.importers.scores.score_tables import scores_of
    from talkbooth.study.analysis.importers.scores.study_scores import study_grid
    from talkbooth.study.analysis.published_scores import published_scores
    from talkbooth.study.analysis.subsets.file import estimate, items_among, read_subset
    from talkbooth.study.evaluation.benchmarks.pipeline import benchmark_study
    from talkbooth.study.lifecycle.study_folder import open_study
    from talkbooth.study.record import database
    from talkbooth.study.reporting.result_tables import benchmarks, subsets

    study, store = open_study(folder), Store()
    tasks = _tasks(study, store, sets or [], names or [], {"task": task, "answers": answers, "group": group})
    chosen, only = read_subset(subset) if subset else None, None
    if chosen:
        only = items_among(chosen, {each.name: each.item_ids for each in tasks})
        tasks = [each for each in tasks if any(name == each.name for name, _ in only)]
    with showing_progress() as progress:
        done = benchmark_study(
            study,
            store,
            tasks,
            progress,
            systems=systems or (),
            judge_name=judge_name,
            only=only,
            ran=report_devices,
        )
    with database.reading(study.folder) as db:
        results = summary.results_of(db, {each.name for each in tasks})
        totals = published_scores(db, results)
        scores = scores_of([study_grid(db, study.folder, results)]) if chosen else None
    estimates = estimate(chosen, scores) if chosen and scores else []
    warnings = [*done.problems(), *(subsets.about_estimates(chosen, estimates) if chosen else ())]
    if as_json:
        warnings = [*summary.cautions(results), *warnings]
        counts = {"new": done.given, "earlier": done.earlier, "failed": done.errors.total()}
        print_json(
            {
                "benchmarks": results,
                "published": totals,
                "estimates": estimates,
                **counts,
                "warnings": warnings,
            }
        )
    else:
        print_result(
            [
                *benchmarks.findings(results, totals),
                *([subsets.estimates(chosen, estimates)] if chosen else []),
            ]
        )
    warn(warnings)


def drop(folder: StudyFolder, name: Annotated[str, typer.Argument(metavar="BENCHMARK")]) -> None:
    """Take a benchmark out of a study's results. Nothing is deleted: running it again brings it back."""
    from talkbooth.study.evaluation.benchmarks import run as running
    from talkbooth.study.lifecycle.study_folder import open_folder

    running.drop(open_folder(folder), name)
    out.print(printable(f"{name} is out of the results."))


def _tasks(
    study: "Study", store: "Store", sets: list[Path], names: list[str], flags: dict[str, str | None]
) -> "list[Task]":
    from talkbooth.study.design.settings import Benchmark
    from talkbooth.study.evaluation.benchmarks import tasks
    from talkbooth.study.evaluation.benchmarks.pipeline import usual_tasks

    given = {key: value for key, value in flags.items() if value}
    if not sets:
        if given:
            raise StudyError(f"--{next(iter(given))} describes a folder of items. Name one after the study.")
        found = usual_tasks(study, store, names)
        if not study.settings.benchmarks:
            err.print("The study has no [[benchmarks]], so the synthetic sample set runs.")
        return found
    if names:
        raise StudyError("--only chooses among the study's [[benchmarks]]. Leave it out, or the folders.")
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
        column = f" of {each.spec.answers!r}" if each.spec.answers else ""
        err.print(printable(f"{each.name} is taken as {each.spec.task.replace('_', ' ')}{column}."))
    return found
