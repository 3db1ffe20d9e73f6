"""Arguments that the benchmark commands share, and reading the votes that they name."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from talkbooth.desktop.cli.terminal import err, printable
from talkbooth.study.base.errors import StudyError

if TYPE_CHECKING:
    from talkbooth.study.analysis.votes import Votes


def _votes(flag: str, metavar: str | None, description: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"Vote file: {description}")


ItemTables = Annotated[
    list[Path],
    typer.Argument(
        metavar="SCORES...",
        help="A study, or tables of systems by items, one for each task, or a folder of them.",
    ),
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE", help="Use only these rows of the scores. Repeatable."),
]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="A column that is no score. Repeatable.")
]
Metric = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column of scores, as in a file for each system.")
]
SystemsInColumns = Annotated[
    bool, typer.Option("--systems-in-columns", help="Each row is an item, and each column a system.")
]
Maps = Annotated[
    list[str] | None, typer.Option("--map", metavar="NAME=NAME", help="Two names for one system. Repeatable.")
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="The seed of all that is drawn by lot.")]
Rehearsal = Annotated[bool, typer.Option("--rehearsal", help="Count simulated votes.")]
ModelA = Annotated[str | None, _votes("--model-a", "COLUMN", "the first model.")]
ModelB = Annotated[str | None, _votes("--model-b", "COLUMN", "the second model.")]
Winner = Annotated[str | None, _votes("--winner", "COLUMN", "who won.")]
Participant = Annotated[str | None, _votes("--participant", "COLUMN", "who voted.")]
NoParticipant = Annotated[bool, _votes("--no-participant", None, "ignore who voted.")]
Count = Annotated[str | None, _votes("--count", "COLUMN", "how many votes a row is.")]
AWins = Annotated[list[str] | None, _votes("--a-wins", "LABEL", "means the first model won. Repeatable.")]
BWins = Annotated[list[str] | None, _votes("--b-wins", "LABEL", "means the second model won. Repeatable.")]
Tie = Annotated[list[str] | None, _votes("--tie", "LABEL", "means a tie. Repeatable.")]
ByName = Annotated[bool, _votes("--by-name", None, "winners are given by name.")]

_OF_VOTE_FILES = "model_a model_b winner participant no_participant count a_wins b_wins tie by_name"


def votes_from(source: Path, context: typer.Context) -> "Votes":
    """Read as `talkbooth rank` does, with the running command's flags."""
    from talkbooth.study.analysis.importers.votes import ColumnOptions, read_votes

    choices = ColumnOptions(
        **{name: given for name in _OF_VOTE_FILES.split() if (given := context.params[name])}
    )
    folder, rehearsal = (
        source.parent if source.name.lower() == "study.toml" else source,
        context.params["rehearsal"],
    )
    if not folder.is_dir():
        votes = read_votes(source, choices, rehearsal=rehearsal)
        err.print(printable(f"Columns of votes taken: {votes.taken}."))
        return votes
    if choices != ColumnOptions():
        raise StudyError(f"{source} is a study. Leave out the flags for a vote file's columns and labels.")
    from talkbooth.study.analysis.reading.counting import read_study

    return read_study(folder, rehearsal=rehearsal)
