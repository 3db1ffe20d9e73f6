"""`talkbooth benchmark estimate`: full scores from a subset's items."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson
from talkbooth.desktop.cli.benchmark import options
from talkbooth.desktop.cli.benchmark.printing import SCALES, SIMULATED, figure, section, warn
from talkbooth.desktop.cli.terminal import print_json

if TYPE_CHECKING:
    from talkbooth.study.analysis.benchmarks.subset.file import Subset, SubsetEstimate


def estimate(
    file: Annotated[Path, typer.Argument(metavar="SUBSET", help="A file saved by `benchmark subset --out`.")],
    scores: options.ItemTables,
    as_json: AsJson = False,
    where: options.Where = None,
    ignore: options.Ignore = None,
    metric: options.Metric = None,
    systems_in_columns: options.SystemsInColumns = False,
) -> None:
    """Estimate systems' full scores, and people's preference, from their scores on a subset."""
    from talkbooth.study.analysis.benchmarks.subset import file as subsets
    from talkbooth.study.analysis.importers.scores import Filters, read_scores

    subset = subsets.read_subset(file)
    table = read_scores(scores, Filters(where or (), ignore or (), metric, systems_in_columns))
    found, ridge = subsets.estimate(subset, table), subset.preference
    warnings = [*table.warnings, *estimate_cautions(subset, found)]
    if as_json:
        errors = {"score_error": subset.held_out_error, "preference_error": ridge and ridge.held_out_error}
        print_json({"models": list(map(asdict, found)), **errors, "warnings": warnings})
    else:
        print_estimates(subset, found)
    warn(warnings)


def estimate_cautions(subset: "Subset", found: "list[SubsetEstimate]") -> list[str]:
    said = []
    if any(each.answered < len(subset.items) for each in found):
        said.append("A system that lacks items has a rougher estimate, and none if it lacks over half.")
    if subset.preference and subset.preference.simulated:
        said.append(f"Preference was fitted to {SIMULATED}")
    return said


def print_estimates(subset: "Subset", found: "list[SubsetEstimate]") -> None:
    size, headings = len(subset.items), ["System", "Items", "Full score"]
    note = f"Typical error on held-out systems: {figure(subset.held_out_error)} in the full score"
    if ridge := subset.preference:
        headings.append(f"People's {SCALES[ridge.scale]}")
        note += f", and {figure(ridge.held_out_error)} in the {SCALES[ridge.scale]}"
    found = sorted(found, key=lambda each: (each.score is None, -(each.score or 0)))
    rows = ((x.name, f"{x.answered} of {size}", figure(x.score), figure(x.preference)) for x in found)
    note = "This subset was never tested." if subset.held_out_error is None else f"{note}."
    section("Estimates", tuple(headings), (row[: len(headings)] for row in rows), note)
