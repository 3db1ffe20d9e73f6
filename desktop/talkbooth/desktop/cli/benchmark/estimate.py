"""`talkbooth benchmark estimate`: full scores from a subset's items."""

from pathlib import Path
from typing import Annotated, Any

import typer

from talkbooth.desktop.cli.arguments import AsJson, also_takes
from talkbooth.desktop.cli.benchmark import options
from talkbooth.desktop.cli.result_printing import print_result, warn
from talkbooth.desktop.cli.terminal import print_json


@also_takes(options.FILTERS)
def estimate(
    file: Annotated[Path, typer.Argument(metavar="SUBSET", help="A file saved by `benchmark subset --out`.")],
    scores: options.ItemTables,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Estimate systems' full scores, and people's preference, from their scores on a subset."""
    from talkbooth.study.analysis.importers.scores.score_tables import read_scores
    from talkbooth.study.analysis.subsets import file as subsets
    from talkbooth.study.reporting.result_tables import subsets as described

    subset = subsets.read_subset(file)
    table = read_scores(scores, options.filters(flags))
    found, ridge = subsets.estimate(subset, table), subset.preference
    warnings = [*table.warnings, *described.about_estimates(subset, found)]
    if as_json:
        errors = {"score_error": subset.held_out_error, "preference_error": ridge and ridge.held_out_error}
        print_json({"models": found, **errors, "warnings": warnings})
    else:
        print_result([described.estimates(subset, found)])
    warn(warnings)
