"""`talkbooth benchmark gap`: benchmarks against what people prefer."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from talkbooth.desktop.cli import vote_source
from talkbooth.desktop.cli.arguments import AsJson
from talkbooth.desktop.cli.benchmark import options
from talkbooth.desktop.cli.result_printing import print_result, warn
from talkbooth.desktop.cli.terminal import print_json


def gap(
    context: typer.Context,
    scores: Annotated[
        list[Path],
        typer.Argument(
            metavar="SCORES...", help="A study, or tables of systems by benchmarks, or a folder of them."
        ),
    ],
    votes: Annotated[Path, typer.Option(metavar="SOURCE", help="A study folder or a vote file.")],
    as_json: AsJson = False,
    maps: options.Maps = None,
    items: Annotated[
        bool, typer.Option("--items", help="The columns are items: average each table.")
    ] = False,
    components: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="How many to regress on. By default, one per three systems."),
    ] = None,
    where: options.Where = None,
    ignore: options.Ignore = None,
    metric: options.Metric = None,
    systems_in_columns: options.SystemsInColumns = False,
    seed: options.Seed = 0,
    rehearsal: vote_source.Rehearsal = False,
    model_a: vote_source.ModelA = None,
    model_b: vote_source.ModelB = None,
    winner: vote_source.Winner = None,
    participant: vote_source.Participant = None,
    no_participant: vote_source.NoParticipant = False,
    count: vote_source.Count = None,
    a_wins: vote_source.AWins = None,
    b_wins: vote_source.BWins = None,
    tie: vote_source.Tie = None,
    by_name: vote_source.ByName = False,
) -> None:
    """Measure how well each benchmark, and all together, predict people's votes."""
    from talkbooth.study.analysis.gap import measure_gap
    from talkbooth.study.analysis.importers.scores import Filters, read_benchmarks
    from talkbooth.study.reporting.result_tables.gap import findings

    table = read_benchmarks(
        scores, Filters(where or (), ignore or (), metric, systems_in_columns), items=items
    )
    cast = vote_source.votes_from(votes, context)
    found = measure_gap(table, cast, maps=maps or (), components=components, seed=seed)
    if as_json:
        print_json(asdict(found))
        warn(found.warnings)
    else:
        print_result(findings(found), simulated=found.simulated)
