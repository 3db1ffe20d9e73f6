"""`talkbooth rank`: the ranking of a study or a vote file."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from talkbooth.desktop.cli.rank import printing
from talkbooth.desktop.cli.rank.printing import print_ranking
from talkbooth.desktop.cli.rank.ratings import print_ratings
from talkbooth.desktop.cli.terminal import err, print_json, printable
from talkbooth.study.base.errors import StudyError

if TYPE_CHECKING:
    from talkbooth.study.analysis.findings import WeighedRanking
    from talkbooth.study.analysis.importers.votes import ColumnOptions
    from talkbooth.study.analysis.votes import Votes

__all__ = ["print_ranking", "rank"]

# A file this large takes long enough to read that the user is told.
_SLOW_BYTES = 30_000_000


def _more(flag: str, description: str) -> Any:
    return typer.Option(flag, help=description)


def _file(flag: str, metavar: str | None, description: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"File: {description}")


def rank(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE",
            help="A study folder, or a vote file of up to 10,000,000 rows and 500 models: CSV, TSV or Parquet "
            "of up to 1 GB, or JSON, JSON Lines or xlsx of up to 250 MB.",
        ),
    ],
    rehearsal: Annotated[
        bool, typer.Option("--rehearsal", help="Count simulated votes and ratings.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
    scales: Annotated[bool, _more("--scales", "Show e^score, shares and the 1000/400 scale.")] = False,
    differences: Annotated[bool, _more("--differences", "Show every pair's gap, corrected.")] = False,
    matrix: Annotated[bool, _more("--matrix", "Show wins, ties and losses by pair.")] = False,
    elo: Annotated[bool, _more("--elo", "Show Elo, which depends on the order of votes.")] = False,
    effects: Annotated[bool, _more("--effects", "Control for position, length and latency.")] = False,
    cycles: Annotated[bool, _more("--cycles", "Test whether preferences are transitive.")] = False,
    attention: Annotated[bool, _more("--attention", "Show who failed attention checks.")] = False,
    sensitivity: Annotated[bool, _more("--sensitivity", "Count failed and flagged trials too.")] = False,
    everything: Annotated[bool, _more("--all", "Show all of the above.")] = False,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Also rank by block, task, tag, site, amendment, dimension, scenario, capability, turn or a "
            "screening question, or by a file's column. Repeatable.",
        ),
    ] = None,
    bootstrap: Annotated[
        int | None,
        typer.Option(metavar="ROUNDS", min=100, max=100_000, help="Get errors by resampling participants."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The bootstrap's seed.")] = 0,
    model_a: Annotated[str | None, _file("--model-a", "COLUMN", "the first model.")] = None,
    model_b: Annotated[str | None, _file("--model-b", "COLUMN", "the second model.")] = None,
    winner: Annotated[str | None, _file("--winner", "COLUMN", "who won.")] = None,
    participant: Annotated[str | None, _file("--participant", "COLUMN", "who voted.")] = None,
    no_participant: Annotated[bool, _file("--no-participant", None, "ignore who voted.")] = False,
    item: Annotated[str | None, _file("--item", "COLUMN", "which question it was.")] = None,
    no_item: Annotated[bool, _file("--no-item", None, "ignore which question it was.")] = False,
    count: Annotated[str | None, _file("--count", "COLUMN", "how many votes a row is.")] = None,
    length: Annotated[tuple[str, str] | None, _file("--length", "A B", "columns of lengths.")] = None,
    latency: Annotated[tuple[str, str] | None, _file("--latency", "A B", "columns of seconds.")] = None,
    a_wins: Annotated[
        list[str] | None, _file("--a-wins", "LABEL", "means the first model won. Repeatable.")
    ] = None,
    b_wins: Annotated[
        list[str] | None, _file("--b-wins", "LABEL", "means the second model won. Repeatable.")
    ] = None,
    tie: Annotated[list[str] | None, _file("--tie", "LABEL", "means a tie. Repeatable.")] = None,
    by_name: Annotated[bool, _file("--by-name", None, "winners are given by name.")] = False,
) -> None:
    """Rank the models in a study or a vote file, and score ratings, with 95% intervals."""
    from talkbooth.study.analysis import diagnostics
    from talkbooth.study.analysis.importers.votes import ColumnOptions
    from talkbooth.study.analysis.standings import standings_of

    choices = ColumnOptions(
        model_a=model_a,
        model_b=model_b,
        winner=winner,
        participant=participant,
        no_participant=no_participant,
        item=item,
        no_item=no_item,
        count=count,
        a_wins=a_wins,
        b_wins=b_wins,
        tie=tie,
        by_name=by_name,
        length=length,
        latency=latency,
    )
    flags = {
        "scales": scales,
        "differences": differences,
        "matrix": matrix,
        "elo": elo,
        "controlled": effects or length or latency,
        "transitivity": cycles,
        "attention": attention,
        "sensitivity": sensitivity,
    }
    wanted = {name for name, given in flags.items() if given or everything}
    votes = _read(source, choices, rehearsal, by or [], measures="controlled" in wanted)
    if bootstrap and votes.compares:
        err.print(f"Fitting {bootstrap:,} bootstrap rounds.")
    found = standings_of(votes, by=list(votes.labels), bootstrap=bootstrap or 0, seed=seed)
    ranking, ratings = found.ranking, found.ratings
    makers: dict[str, Callable[[], object]] = {
        "elo": lambda: diagnostics.elo_ratings(votes),
        "controlled": lambda: diagnostics.controlled(votes),
        "transitivity": lambda: diagnostics.cycles(votes),
        "attention": lambda: votes.attention,
        "sensitivity": lambda: found.sensitivity,
    }
    more: dict[str, Any] = {name: make() for name, make in makers.items() if name in wanted}
    if votes.labels:
        more["splits"] = [diagnostics.split(votes, name) for name in votes.labels]

    if as_json:
        if ratings:
            verdict = ranking.verdict if votes.compares else ratings.verdict
            ranking = dataclasses.replace(
                ranking, verdict=verdict, warnings=ranking.warnings + ratings.warnings
            )
        for warning in ranking.warnings:
            err.print(f"Warning: {printable(warning)}")
        notes = {"elo_note": diagnostics.ELO_NOTE} if "elo" in more else {}
        # Effects belong to the controlled ranking.
        own = {key: value for key, value in vars(ranking).items() if key != "effects"}
        print_json(_plain({"simulated": votes.simulated, **own, "ratings": ratings, **more, **notes}))
        return
    if votes.compares:
        print_ranking(ranking, simulated=votes.simulated)
        _print_more(ranking, wanted, more)
    if ratings:
        others = None if votes.compares else ranking.warnings
        print_ratings(ratings, simulated=votes.simulated, alone=others, differences="differences" in wanted)


def _read(
    source: Path, choices: "ColumnOptions", rehearsal: bool, by: list[str], *, measures: bool
) -> "Votes":
    from talkbooth.study.analysis.importers.votes import ColumnOptions, read_votes

    folder = source.parent if source.name.lower() == "study.toml" else source
    if folder.is_dir():
        if choices != ColumnOptions():
            raise StudyError(
                f"{source} is a study. Leave out the flags for a vote file's columns and labels."
            )
        from talkbooth.study.analysis.study_votes import read_study

        return read_study(folder, rehearsal=rehearsal, by=by, measures=measures)
    if source.is_file() and source.stat().st_size > _SLOW_BYTES:
        err.print(printable(f"Reading {source.stat().st_size / 1e6:,.0f} MB from {source}."))
    votes = read_votes(source, choices, rehearsal=rehearsal, by=by, measures=measures)
    err.print(printable(f"Columns taken: {votes.taken}."))
    return votes


def _print_more(ranking: "WeighedRanking", wanted: set[str], more: dict[str, Any]) -> None:
    from talkbooth.study.analysis.diagnostics import EFFECT_UNITS, ELO_NOTE

    sections: dict[str, Callable[[], None]] = {
        "scales": lambda: printing.print_scales(ranking),
        "differences": lambda: printing.print_differences(ranking),
        "matrix": lambda: printing.print_matrix(ranking),
        "elo": lambda: printing.print_elo(more["elo"], ELO_NOTE),
        "controlled": lambda: printing.print_controlled(more["controlled"], EFFECT_UNITS, ranking.warnings),
        "transitivity": lambda: printing.print_cycles(more["transitivity"]),
        "attention": lambda: printing.print_attention(more["attention"]),
        "sensitivity": lambda: printing.print_sensitivity(more["sensitivity"]),
    }
    for name, show in sections.items():
        if name in wanted and (ranking.models or name in ("attention", "sensitivity")):
            show()
    for split in more.get("splits", ()):
        printing.print_split(split, ranking.warnings)


def _plain(value: Any) -> Any:
    """Results as dicts and lists. Unlike `dataclasses.asdict`, it also takes them inside a dict."""
    if dataclasses.is_dataclass(value) or isinstance(value, dict):
        return {
            key: _plain(part) for key, part in (value if isinstance(value, dict) else vars(value)).items()
        }
    return [_plain(part) for part in value] if isinstance(value, tuple | list) else value
