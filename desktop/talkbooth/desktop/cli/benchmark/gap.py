"""`talkbooth benchmark gap`: benchmarks against what people prefer."""

from pathlib import Path
from typing import Annotated, Any

import typer

from talkbooth.desktop.cli import vote_source
from talkbooth.desktop.cli.arguments import AsJson, also_takes
from talkbooth.desktop.cli.benchmark import options
from talkbooth.desktop.cli.result_printing import print_result, warn
from talkbooth.desktop.cli.terminal import print_json


@also_takes(options.FILTERS | vote_source.OPTIONS)
def gap(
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
    seed: options.Seed = 0,
    **flags: Any,
) -> None:
    """Measure how well each benchmark, and all together, predict people's votes."""
    from talkbooth.study.analysis.gap import measure_gap
    from talkbooth.study.analysis.importers.scores.score_tables import read_benchmarks
    from talkbooth.study.reporting.result_tables.gap import findings

    table = read_benchmarks(scores, options.filters(flags), items=items)
    cast = vote_source.votes_from(votes, flags)
    found = measure_gap(table, cast, maps=maps or (), components=components, seed=seed)
    if as_json:
        print_json(found)
        warn(found.warnings)
    else:
        print_result(findings(found), simulated=found.simulated)
