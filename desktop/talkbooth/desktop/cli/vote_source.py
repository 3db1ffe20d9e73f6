"""Reading the study or the vote file that a command names, and the flags that describe a file."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from talkbooth.desktop.cli.terminal import err, printable
from talkbooth.study.base.errors import StudyError

if TYPE_CHECKING:
    from talkbooth.study.analysis.votes import Votes

# A file this large takes long enough to read that the user is told.
_SLOW_BYTES = 30_000_000


def _votes(flag: str, metavar: str | None, description: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"Vote file: {description}")


Rehearsal = Annotated[bool, typer.Option("--rehearsal", help="Count simulated votes and ratings.")]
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
Item = Annotated[str | None, _votes("--item", "COLUMN", "which question it was.")]
NoItem = Annotated[bool, _votes("--no-item", None, "ignore which question it was.")]
Length = Annotated[tuple[str, str] | None, _votes("--length", "A B", "columns of lengths.")]
Latency = Annotated[tuple[str, str] | None, _votes("--latency", "A B", "columns of seconds.")]


def votes_from(
    source: Path, context: typer.Context, by: Sequence[str] = (), *, measures: bool = False
) -> "Votes":
    """With those of the running command's flags that are named after a field of `ColumnOptions`."""
    from talkbooth.study.analysis.importers.votes import ColumnOptions, read_votes

    names = (field.name for field in dataclasses.fields(ColumnOptions))
    choices = ColumnOptions(**{name: given for name in names if (given := context.params.get(name))})
    folder = source.parent if source.name.lower() == "study.toml" else source
    rehearsal = context.params["rehearsal"]
    if folder.is_dir():
        if choices != ColumnOptions():
            raise StudyError(
                f"{source} is a study. Leave out the flags for a vote file's columns and labels."
            )
        from talkbooth.study.analysis.reading.counting import read_study

        return read_study(folder, rehearsal=rehearsal, by=by, measures=measures)
    if source.is_file() and source.stat().st_size > _SLOW_BYTES:
        err.print(printable(f"Reading {source.stat().st_size / 1e6:,.0f} MB from {source}."))
    votes = read_votes(source, choices, rehearsal=rehearsal, by=by, measures=measures)
    err.print(printable(f"Columns taken: {votes.taken}."))
    return votes
