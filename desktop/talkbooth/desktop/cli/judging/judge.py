"""`talkbooth judge`."""

from typing import Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson, Simulated, StudyFolder
from talkbooth.desktop.cli.rehearse import report_devices
from talkbooth.desktop.cli.result_printing import warn
from talkbooth.desktop.cli.results.publish import Unasked
from talkbooth.desktop.cli.terminal import err, out, print_json, printable, showing_progress

JudgeName = Annotated[
    str | None,
    typer.Option(
        "--judge",
        "--model",
        metavar="NAME",
        help="A judge, a system or a stored chat model. By default [[judges]], or else the largest local system.",
    ),
]


def judge(
    folder: StudyFolder,
    name: JudgeName = None,
    pairwise: Annotated[
        bool, typer.Option("--pairwise", help="Compare the pairs that were voted on.")
    ] = False,
    by_rubric: Annotated[
        bool, typer.Option("--rubric", help="Hold every dialogue to the rubric, each side of a pair too.")
    ] = False,
    transcripts: Annotated[
        bool, typer.Option("--transcripts", help="Give an audio model only text.")
    ] = False,
    rehearsal: Simulated = False,
    include_unasked: Unasked = False,
    as_json: AsJson = False,
) -> None:
    """Have a model judge the stored trials, by default as people did. This shows no standings."""
    from talkbooth.inference.store import Store
    from talkbooth.study.evaluation.judging.judge import choose
    from talkbooth.study.evaluation.judging.pipeline import JudgeRequest, judge_study
    from talkbooth.study.lifecycle.study_folder import open_study

    study, store = open_study(folder), Store()
    if name is None and not study.settings.judges:
        chosen = choose(study.settings, store, None)[0].name
        err.print(printable(f"The study has no [[judges]], so {chosen} judges. --judge names another."))
    request = JudgeRequest(name, pairwise, by_rubric, transcripts, rehearsal, include_unasked)
    with showing_progress() as progress:
        done = judge_study(study, store, request, progress, report_devices)
    simulated = done.simulated
    warn(each.as_warning() for each in done.problems)
    if as_json:
        judges = [
            {
                "name": who,
                "earlier": each.counts.earlier,
                "given": each.counts.given,
                "withheld": each.withheld,
                "unasked": each.unasked,
                "not_tried": each.counts.not_tried.total(),
                "errors": {error: count for (_, error), count in each.counts.errors.items()},
                "missing": each.counts.errors.total(),
            }
            for who, each in done.outcomes.items()
        ]
        print_json({"labelled_by": "model", "simulated": simulated, "cases": done.cases, "judges": judges})
        return
    out.print(f"Model-labelled verdicts{' on simulated sessions' if simulated else ''}", style="bold")
    for line in done.lines():
        out.print(printable(line))
    flag = " --rehearsal" if simulated else ""
    out.print(f'See how far to trust them with: talkbooth agreement "{folder}"{flag}')
