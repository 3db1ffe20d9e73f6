"""Reading the study or the vote file that a command names, and the flags that describe a file."""

import dataclasses
from collections.abc import Mapping, Sequence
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


OPTIONS = {
    "rehearsal": Annotated[bool, typer.Option("--rehearsal", help="Count simulated votes and ratings.")],
    "model_a": Annotated[str, _votes("--model-a", "COLUMN", "the first model.")],
    "model_b": Annotated[str, _votes("--model-b", "COLUMN", "the second model.")],
    "winner": Annotated[str, _votes("--winner", "COLUMN", "who won.")],
    "participant": Annotated[str, _votes("--participant", "COLUMN", "who voted.")],
    "no_participant": Annotated[bool, _votes("--no-participant", None, "ignore who voted.")],
    "count": Annotated[str, _votes("--count", "COLUMN", "how many votes a row is.")],
    "a_wins": Annotated[list[str], _votes("--a-wins", "LABEL", "means the first model won. Repeatable.")],
    "b_wins": Annotated[list[str], _votes("--b-wins", "LABEL", "means the second model won. Repeatable.")],
    "tie": Annotated[list[str], _votes("--tie", "LABEL", "means a tie. Repeatable.")],
    "by_name": Annotated[bool, _votes("--by-name", None, "winners are given by name.")],
}
MORE_OPTIONS = {
    "item": Annotated[str, _votes("--item", "COLUMN", "which question it was.")],
    "no_item": Annotated[bool, _votes("--no-item", None, "ignore which question it was.")],
    "length": Annotated[tuple[str, str], _votes("--length", "A B", "columns of lengths.")],
    "latency": Annotated[tuple[str, str], _votes("--latency", "A B", "columns of seconds.")],
}


def votes_from(
    source: Path, flags: Mapping[str, Any], by: Sequence[str] = (), *, measures: bool = False
) -> "Votes":
    """With those of the running command's flags that are named after a field of `ColumnOptions`."""
    from talkbooth.study.analysis.importers.votes import ColumnOptions, read_votes

    names = (field.name for field in dataclasses.fields(ColumnOptions))
    choices = ColumnOptions(**{name: flags[name] for name in names if flags.get(name)})
    folder = source.parent if source.name.lower() == "study.toml" else source
    rehearsal = bool(flags["rehearsal"])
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
