"""`talkbooth judge`."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson, Simulated, StudyFolder
from talkbooth.desktop.cli.publish import Unasked
from talkbooth.desktop.cli.terminal import counter, err, out, print_json, printable
from talkbooth.study.errors import StudyError

if TYPE_CHECKING:
    from talkbooth.study.judging.run import Tally

JudgeName = Annotated[
    str | None,
    typer.Option(
        "--judge",
        "--model",
        metavar="NAME",
        help="A judge, a system or a stored chat model. By default [[judges]], or else the largest local system.",
    ),
]
_MOST_ERRORS = 3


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
    from talkbooth.study.judging import cases, run
    from talkbooth.study.judging.judge import Judge, choose, line_up
    from talkbooth.study.opening import open_study
    from talkbooth.study.record import database

    study, store = open_study(folder), Store()
    specs = choose(study.settings, store, name)
    with database.reading(study.folder) as db:
        simulated = rehearsal or cases.is_only_rehearsed(db)
        found = cases.cases_of(db, study, simulated=simulated, pairwise=pairwise, by_rubric=by_rubric)
    if not found:
        raise StudyError(
            f"{folder} has nothing to judge in its {'simulated' if simulated else 'real'} sessions. A judge takes "
            "trials with a vote or with rubric answers that count. For others, write criteria under [rubric] "
            f'and add --rubric. To try it out: talkbooth rehearse "{folder}", then judge with --rehearsal.'
        )
    if name is None and not study.settings.judges:
        err.print(
            printable(f"The study has no [[judges]], so {specs[0].name} judges. --judge names another.")
        )
    tallies = {}
    for spec in specs:
        with line_up(study.settings, spec, store) as lineup:
            tallies[spec.name] = run.judge_cases(
                study,
                Judge(lineup, transcripts=transcripts),
                found,
                simulated=simulated,
                include_unasked=include_unasked,
                progress=progress(f"{spec.name}: verdict"),
            )
            for line in (*lineup.device_report(), *(f"Warning: {text}" for text in lineup.warnings)):
                err.print(line)
    problems = [printable(f"{who}: {line}") for who, tally in tallies.items() for line in _problems(tally)]
    if not any(tally.given or tally.earlier for tally in tallies.values()):
        raise StudyError("\n".join(["No verdict was given.", *problems]))
    for problem in problems:
        err.print(f"Warning: {problem}")
    if as_json:
        judges = [
            {
                "name": who,
                **dataclasses.asdict(tally),
                "errors": dict(tally.errors),
                "missing": tally.errors.total(),
            }
            for who, tally in tallies.items()
        ]
        print_json({"labelled_by": "model", "simulated": simulated, "cases": len(found), "judges": judges})
        return
    out.print("Model-labelled verdicts" + " on simulated sessions" * simulated, style="bold")
    for who, tally in tallies.items():
        stored = tally.given + tally.earlier
        out.print(printable(f"{who}: {stored:,} of {len(found):,} are stored, {tally.given:,} of them new."))
    out.print(f'See how far to trust them with: talkbooth agreement "{folder}"' + " --rehearsal" * simulated)


def progress(what: str) -> Callable[[int], Callable[[], None]]:
    def begin(total: int) -> Callable[[], None]:
        if total:
            err.print(f"To do: {total:,}. Ctrl-C is safe: the next run carries on.")
        return counter(printable(what), total)

    return begin


def _problems(tally: "Tally") -> list[str]:
    lines = [f"{count:,} missing. {error}" for error, count in tally.errors.most_common(_MOST_ERRORS)]
    if tally.errors:
        lines.append(
            f"{tally.errors.total():,} missing in all. None is a loss, and the next run tries them again."
        )
    if tally.not_tried:
        lines.append(f"{tally.not_tried:,} were not tried, as the server kept failing.")
    if refused := tally.withheld - tally.unasked:
        lines.append(f"{refused:,} were not sent, as those participants did not agree to a server.")
    if tally.unasked:
        lines.append(
            f"{tally.unasked:,} were not sent, as the study asked for no consent. "
            "If participants agreed another way, add --include-unasked."
        )
    return lines
