"""`talkbooth rank`: the ranking of a study or a vote file."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from talkbooth.desktop.cli.result_printing import print_result, warn
from talkbooth.desktop.cli.terminal import err, out, print_json, printable
from talkbooth.study.base.errors import StudyError
from talkbooth.study.reporting.document import Paragraph, ResultTable, Shown

if TYPE_CHECKING:
    from talkbooth.study.analysis.findings import Standings
    from talkbooth.study.analysis.importers.votes import ColumnOptions
    from talkbooth.study.analysis.votes import Votes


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
        "elo": votes.elo_ratings,
        "controlled": lambda: diagnostics.controlled(votes),
        "transitivity": votes.cycles,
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
        warn(ranking.warnings)
        notes = {"elo_note": diagnostics.ELO_NOTE} if "elo" in more else {}
        # Effects belong to the controlled ranking.
        own = {key: value for key, value in vars(ranking).items() if key != "effects"}
        print_json(_plain({"simulated": votes.simulated, **own, "ratings": ratings, **more, **notes}))
        return
    print_result(_described(found, wanted, more), simulated=votes.simulated, warn_on=out)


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
        from talkbooth.study.analysis.reading.counting import read_study

        return read_study(folder, rehearsal=rehearsal, by=by, measures=measures)
    if source.is_file() and source.stat().st_size > _SLOW_BYTES:
        err.print(printable(f"Reading {source.stat().st_size / 1e6:,.0f} MB from {source}."))
    votes = read_votes(source, choices, rehearsal=rehearsal, by=by, measures=measures)
    err.print(printable(f"Columns taken: {votes.taken}."))
    return votes


def _described(found: "Standings", wanted: set[str], more: dict[str, Any]) -> Iterator[Shown]:
    from talkbooth.study.reporting.result_tables import checks, ranking, ratings

    result = found.ranking
    sections: dict[str, Callable[[], Iterable[Shown]]] = {
        "scales": lambda: [ranking.other_scales(result)],
        "differences": lambda: [ranking.differences(result)],
        "matrix": lambda: [ranking.matrix(result)],
        "elo": lambda: [ranking.elo(more["elo"])],
        "controlled": lambda: checks.biases(more["controlled"], result.warnings),
        "transitivity": lambda: checks.cycles(more["transitivity"]),
        "attention": lambda: [checks.attention(more["attention"]), checks.inattentive(more["attention"])],
        "sensitivity": lambda: checks.sensitivity(more["sensitivity"]),
    }
    yield from ranking.findings(found)
    for name, describe in sections.items():
        if name in wanted and found.compares and (result.models or name in ("attention", "sensitivity")):
            yield from describe()
    for split in more.get("splits", ()):
        yield ranking.parts("", f"Ranking by {split.by}", ranking.parts_of(split), result.warnings)
    for block in ratings.findings(found):
        long = isinstance(block, ResultTable) and block.folded and "differences" not in wanted
        yield Paragraph("List every pair with --differences.", "note") if long else block
    for rated in found.ratings.splits if found.ratings else ():
        yield from (ratings.parts("", rated, of_rubric=of_rubric) for of_rubric in (False, True))


def _plain(value: Any) -> Any:
    """Results as dicts and lists. Unlike `dataclasses.asdict`, it also takes them inside a dict."""
    if dataclasses.is_dataclass(value) or isinstance(value, dict):
        return {
            key: _plain(part) for key, part in (value if isinstance(value, dict) else vars(value)).items()
        }
    return [_plain(part) for part in value] if isinstance(value, tuple | list) else value
