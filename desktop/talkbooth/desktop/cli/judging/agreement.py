"""`talkbooth agreement`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from talkbooth.desktop.cli.arguments import AsJson, Simulated, also_takes
from talkbooth.desktop.cli.result_printing import print_result, warn
from talkbooth.desktop.cli.terminal import print_json
from talkbooth.study.base.errors import StudyError


def _column(flag: str, description: str) -> Any:
    return typer.Option(flag, metavar="COLUMN", help=f"File: {description}")


def _label(meaning: str) -> Any:
    return typer.Option(metavar="LABEL", help=f"File: its label for {meaning}. Repeatable.")


_COLUMNS = {
    "model_a": Annotated[str, _column("--model-a", "the model that came first.")],
    "model_b": Annotated[str, _column("--model-b", "the model that came second.")],
    "winner": Annotated[str, _column("--winner", "who won, where there is one column of verdicts.")],
    "participant": Annotated[str, _column("--participant", "who voted.")],
    "item": Annotated[str, _column("--item", "which question it was.")],
    "a_wins": Annotated[list[str], _label("the first")],
    "b_wins": Annotated[list[str], _label("the second")],
    "tie": Annotated[list[str], _label("a tie")],
}


@also_takes(_COLUMNS)
def agreement(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE",
            help="A study, or a table of verdicts in both orders, of two columns of labels, or of scores.",
        ),
    ],
    judge: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Only this judge of a study, or a file's column of a judge's labels."
        ),
    ] = None,
    rehearsal: Simulated = False,
    as_json: AsJson = False,
    human: Annotated[str | None, _column("--human", "people's labels.")] = None,
    ignore: Annotated[list[str] | None, _column("--ignore", "leave it out. Repeatable.")] = None,
    **flags: Any,
) -> None:
    """Show how far a judge agrees with people, how biased both are, and whether arena and rubric agree."""
    from talkbooth.ranking.agreement.results import as_document
    from talkbooth.study.analysis.importers.agreement import of_file
    from talkbooth.study.analysis.importers.votes import ColumnOptions
    from talkbooth.study.analysis.judge_agreement import of_study
    from talkbooth.study.design.study_file import FILE_NAME
    from talkbooth.study.reporting.result_tables.agreement import findings

    choices = ColumnOptions(**flags)
    if source.is_dir() or source.name == FILE_NAME:
        if choices != ColumnOptions() or human or ignore:
            raise StudyError(f"{source} is a study, so leave out the flags that describe a file.")
        found = of_study(source, rehearsal=rehearsal, judge=judge)
    else:
        found = of_file(source, choices, human=human, judge=judge, ignore=ignore or (), rehearsal=rehearsal)
    if as_json:
        print_json(as_document(found))
        warn(found.warnings)
    else:
        print_result(findings(found), simulated=found.simulated)
