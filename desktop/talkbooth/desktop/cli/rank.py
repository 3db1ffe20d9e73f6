"""`talkbooth rank`: the ranking of a study or a vote file."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from talkbooth.desktop.cli import vote_source
from talkbooth.desktop.cli.arguments import AsJson
from talkbooth.desktop.cli.result_printing import print_result, warn
from talkbooth.desktop.cli.terminal import err, print_json
from talkbooth.study.reporting.document import Paragraph, ResultTable, Shown

if TYPE_CHECKING:
    from talkbooth.study.analysis.findings import Standings


def _more(flag: str, description: str) -> Any:
    return typer.Option(flag, help=description)


def rank(
    context: typer.Context,
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE",
            help="A study folder, or a vote file of up to 10,000,000 rows and 500 models: CSV, TSV or Parquet "
            "of up to 1 GB, or JSON, JSON Lines or xlsx of up to 250 MB.",
        ),
    ],
    rehearsal: vote_source.Rehearsal = False,
    as_json: AsJson = False,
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
    model_a: vote_source.ModelA = None,
    model_b: vote_source.ModelB = None,
    winner: vote_source.Winner = None,
    participant: vote_source.Participant = None,
    no_participant: vote_source.NoParticipant = False,
    item: vote_source.Item = None,
    no_item: vote_source.NoItem = False,
    count: vote_source.Count = None,
    length: vote_source.Length = None,
    latency: vote_source.Latency = None,
    a_wins: vote_source.AWins = None,
    b_wins: vote_source.BWins = None,
    tie: vote_source.Tie = None,
    by_name: vote_source.ByName = False,
) -> None:
    """Rank the models in a study or a vote file, and score ratings and timing, with 95% intervals."""
    from talkbooth.study.analysis import diagnostics
    from talkbooth.study.analysis.standings import standings_of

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
    votes = vote_source.votes_from(source, context, by or [], measures="controlled" in wanted)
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
    if votes.labels and votes.conversations:
        more["timing_parts"] = [part for name in votes.labels for part in votes.conversations.timing_by(name)]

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
        beside = {"ratings": ratings, "timing": found.timing}
        print_json(_plain({"simulated": votes.simulated, **own, **beside, **more, **notes}))
        return
    print_result(_described(found, wanted, more), simulated=votes.simulated, inline_warnings=True)


def _described(found: "Standings", wanted: set[str], more: dict[str, Any]) -> Iterator[Shown]:
    from talkbooth.study.reporting.result_tables import checks, ranking, ratings, timing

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
    yield from timing.findings(found.timing)
    yield from map(timing.part, more.get("timing_parts", ()))


def _plain(value: Any) -> Any:
    """Results as dicts and lists. Unlike `dataclasses.asdict`, it also takes them inside a dict."""
    if dataclasses.is_dataclass(value) or isinstance(value, dict):
        return {
            key: _plain(part) for key, part in (value if isinstance(value, dict) else vars(value)).items()
        }
    return [_plain(part) for part in value] if isinstance(value, tuple | list) else value
