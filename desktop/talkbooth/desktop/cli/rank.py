"""`talkbooth rank`: the ranking of a study or a vote file."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from talkbooth.desktop.cli import vote_source
from talkbooth.desktop.cli.arguments import AsJson, also_takes
from talkbooth.desktop.cli.result_printing import print_result, warn
from talkbooth.desktop.cli.terminal import err, print_json
from talkbooth.study.reporting.document import Paragraph, ResultTable, Shown

if TYPE_CHECKING:
    from talkbooth.study.analysis.findings import Standings


# By their keys in the JSON document.
_SECTIONS = {
    "scales": typer.Option("--scales", help="Show e^score, shares and the 1000/400 scale."),
    "differences": typer.Option("--differences", help="Show every pair's gap, corrected."),
    "matrix": typer.Option("--matrix", help="Show wins, ties and losses by pair."),
    "elo": typer.Option("--elo", help="Show Elo, which depends on the order of votes."),
    "controlled": typer.Option("--effects", help="Control for position, length and latency."),
    "transitivity": typer.Option("--cycles", help="Test whether preferences are transitive."),
    "attention": typer.Option("--attention", help="Show who failed attention checks."),
    "sensitivity": typer.Option("--sensitivity", help="Count failed and flagged trials too."),
    "all": typer.Option("--all", help="Show all of the above."),
}


@also_takes(
    {x: Annotated[bool, _SECTIONS[x]] for x in _SECTIONS} | vote_source.OPTIONS | vote_source.MORE_OPTIONS
)
def rank(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE",
            help="A study folder, or a vote file of up to 10,000,000 rows and 500 models: CSV, TSV or Parquet "
            "of up to 1 GB, or JSON, JSON Lines or xlsx of up to 250 MB.",
        ),
    ],
    as_json: AsJson = False,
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
    **flags: Any,
) -> None:
    """Rank the models in a study or a vote file, and score ratings and timing, with 95% intervals."""
    from talkbooth.study.analysis import diagnostics
    from talkbooth.study.analysis.standings import standings_of

    wanted = {name for name in _SECTIONS if flags[name] or flags["all"]}
    if flags["length"] or flags["latency"]:
        wanted.add("controlled")
    votes = vote_source.votes_from(source, flags, by or [], measures="controlled" in wanted)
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
        print_json({"simulated": votes.simulated, **own, **beside, **more, **notes})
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
