"""`talkbooth rank`: the ranking of a study or a vote file."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from talkbooth.desktop.cli.terminal import err, out, print_json, printable
from talkbooth.study.errors import StudyError

if TYPE_CHECKING:
    from talkbooth.ranking import ModelScore, Ranking

_LEGEND = (
    "Scores are log-odds: a lead of 1 means winning 73% of votes, with a tie as half. "
    "Each interval is for one model; the verdict below allows for comparing every pair."
)


def _file_option(flag: str, metavar: str | None, description: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=description, rich_help_panel="Reading a vote file")


def rank(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE",
            help="A study folder, or a vote file: CSV, TSV, JSON, JSON Lines, Parquet or xlsx, "
            "of up to 250 MB, 2,000,000 rows and 500 models.",
        ),
    ],
    rehearsal: Annotated[bool, typer.Option("--rehearsal", help="Count simulated votes.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
    model_a: Annotated[str | None, _file_option("--model-a", "COLUMN", "The first model.")] = None,
    model_b: Annotated[str | None, _file_option("--model-b", "COLUMN", "The second model.")] = None,
    winner: Annotated[str | None, _file_option("--winner", "COLUMN", "Who won.")] = None,
    participant: Annotated[str | None, _file_option("--participant", "COLUMN", "Who voted.")] = None,
    no_participant: Annotated[bool, _file_option("--no-participant", None, "Ignore who voted.")] = False,
    count: Annotated[str | None, _file_option("--count", "COLUMN", "How many votes a row is.")] = None,
    a_wins: Annotated[str | None, _file_option("--a-wins", "LABEL", "Means the first model won.")] = None,
    b_wins: Annotated[str | None, _file_option("--b-wins", "LABEL", "Means the second model won.")] = None,
    tie: Annotated[str | None, _file_option("--tie", "LABEL", "Means a tie.")] = None,
    by_name: Annotated[bool, _file_option("--by-name", None, "Winners are given by name.")] = False,
) -> None:
    """Rank the models in a study or a vote file, with 95% intervals."""
    from talkbooth.study.vote_files import Choices, read_votes

    choices = Choices(
        model_a=model_a,
        model_b=model_b,
        winner=winner,
        participant=participant,
        no_participant=no_participant,
        count=count,
        a_wins=a_wins,
        b_wins=b_wins,
        tie=tie,
        by_name=by_name,
    )
    folder = source.parent if source.name.lower() == "study.toml" else source
    if folder.is_dir():
        if choices != Choices():
            raise StudyError(
                f"{source} is a study. Leave out the flags for a vote file's columns and labels."
            )
        from talkbooth.study.results import rank_study

        ranking, simulated = rank_study(folder, rehearsal=rehearsal), rehearsal
    else:
        votes = read_votes(source, choices, rehearsal=rehearsal)
        err.print(printable(f"Columns taken: {votes.taken}."))
        ranking, simulated = votes.rank(), votes.simulated

    if as_json:
        for warning in ranking.warnings:
            err.print(f"Warning: {printable(warning)}")
        print_json({"simulated": simulated, **dataclasses.asdict(ranking)})
    else:
        print_ranking(ranking, simulated=simulated)


def print_ranking(ranking: "Ranking", *, simulated: bool) -> None:
    """Print a table for each group, then the verdict and the warnings, on standard output."""
    if simulated:
        out.print(
            "SIMULATED votes from a rehearsal. They say nothing about what people prefer.", style="bold"
        )
    if ranking.models:
        people = f" by {_some(ranking.participants, 'participant')}" if ranking.participants else ""
        votes = _some(ranking.votes, "simulated vote" if simulated else "vote")
        out.print(f"Ranking from {votes}{people}", style="bold")
        groups = sorted({model.group for model in ranking.models})
        for group in groups:
            out.print()
            if len(groups) > 1:
                out.print(f"Group {group}", style="bold")
            out.print(_table([model for model in ranking.models if model.group == group]))
        out.print()
        if any(model.provisional for model in ranking.models):
            out.print("* Provisional.")
        _paragraph(_LEGEND, "dim")
        out.print()
    _paragraph(ranking.verdict, "bold")
    for warning in ranking.warnings:
        out.print()
        _paragraph(f"Warning: {warning}")


def _table(models: "list[ModelScore]") -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("Model", overflow="fold")
    for heading in ("Score", "95% interval", "Wins", "Ties", "Losses"):
        table.add_column(heading, justify="right", overflow="fold", no_wrap=out.width >= 70)
    for model in models:
        table.add_row(
            Text(printable(model.name) + (" *" if model.provisional else "")),
            f"{model.score:z.2f}",
            f"{model.low:z.2f} to {model.high:z5.2f}",
            *(f"{votes:,}" for votes in (model.wins, model.ties, model.losses)),
        )
    return table


def _paragraph(text: str, style: str | None = None) -> None:
    # Wrapped at words for a reader, and left whole for a program that searches it.
    out.print(printable(text), style=style, soft_wrap=not out.is_terminal)


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
