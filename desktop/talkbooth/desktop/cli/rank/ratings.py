"""Scores on scales and rubrics, as tables and sentences on standard output."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from talkbooth.desktop.cli.rank.layout import (
    separated,
    show_heading,
    show_paragraph,
    show_table,
    show_warnings,
)

if TYPE_CHECKING:
    from talkbooth.study.analysis import Ratings
    from talkbooth.study.analysis.failures import FailureRate
    from talkbooth.study.analysis.ratings import Mean, MeanDifference, RatingScores

Rates = Sequence["FailureRate"]
# With more pairs than this on a measure, they are listed only on request.
_MOST_PAIRS = 6


def print_ratings(
    ratings: "Ratings", *, simulated: bool, alone: Sequence[str] | None, differences: bool
) -> None:
    """`alone` has the study's warnings if no ranking came before, and is None if one did."""
    banner = simulated and alone is not None
    if banner:
        show_paragraph(
            "SIMULATED ratings from a rehearsal. They say nothing about what people think.", "bold", gap=False
        )
    gap = banner or alone is None
    if ratings.answers:
        trials = f"{ratings.trials:,} {'simulated ' * simulated}trial{'s' * (ratings.trials > 1)}"
        people = f"{ratings.participants:,} participant{'s' * (ratings.participants > 1)}"
        show_paragraph(f"Ratings of {trials} by {people}", "bold", gap=gap)
        _print_measures(ratings, differences)
    show_paragraph(ratings.verdict, "bold", gap=gap or bool(ratings.answers))
    show_warnings([*(alone or ()), *ratings.warnings])
    for split in ratings.splits:
        show_heading(f"Ratings by {split.by}")
        for name in dict.fromkeys(each.name for part in split.parts for each in part.scales):
            _print_parts(
                name,
                [(x.value, each, x.failures) for x in split.parts for each in x.scales if each.name == name],
            )
        _print_parts("Rubric", [(x.value, x.rubric, x.failures) for x in split.parts if x.rubric])
        show_paragraph(
            "Each part is scored alone. A gap found in one and not in another may still be chance.", "dim"
        )


def print_scores(scores: "RatingScores", failures: Rates = (), *, differences: bool = False) -> None:
    """One measure's means, its pairs if they are few or wanted, and its verdict."""
    from talkbooth.study.analysis.failures import failure_cells

    rows = (
        (
            x.name,
            *_figures(scores, x.mean, x),
            f"{x.trials:,}",
            f"{x.participants:,}",
            *failure_cells(failures, x.name),
        )
        for x in scores.systems
    )
    show_table(("Model", "Mean", "95% interval", "Trials", "Raters", *(["Failed"] if failures else [])), rows)
    if differences or len(scores.differences) <= _MOST_PAIRS:
        _print_gaps([("", scores)])
    show_paragraph(scores.verdict)


def _print_measures(ratings: "Ratings", differences: bool) -> None:
    measures = list(ratings.scales)
    for scale in ratings.scales:
        show_heading(f"{scale.name} ({scale.bottom} to {scale.top}): {scale.text}")
        print_scores(scale, ratings.failures, differences=differences)
        if scale.reliability.units:
            show_paragraph(scale.reliability.summary)
    if rubric := ratings.rubric:
        measures.append(rubric.overall)
        show_heading("Rubric: criteria met, out of 100")
        print_scores(rubric.overall, ratings.failures, differences=differences)
        show_paragraph(rubric.overall.reliability.summary)
        for title, parts in (("Level", rubric.levels), ("Dimension", rubric.dimensions)):
            named = [(each.name, each) for each in parts]
            _print_parts(title, [(name, each, ratings.failures) for name, each in named])
            if differences:
                _print_gaps(named, title)
    ways = " and ".join(dict.fromkeys(way for each in measures for way in each.clustered_by))
    if any(mean.low is not None for each in measures for mean in each.systems):
        show_paragraph(
            f"Each mean's interval is for one model, clustered by {ways}. Gaps and verdicts allow for comparing "
            f"every pair{' on every scale' * (len(ratings.scales) > 1)}, and pair the ratings of people who met both."
            + " List every gap with --differences."
            * (not differences and (bool(rubric) or any(len(x.differences) > _MOST_PAIRS for x in measures))),
            "dim",
        )


def _print_parts(title: str, parts: Sequence[tuple[str, "RatingScores", Rates]]) -> None:
    from talkbooth.study.analysis.failures import failure_cells

    rows = (
        (
            "" if place else name or "(none)",
            x.name,
            *_figures(scores, x.mean, x),
            f"{x.trials:,}",
            *failure_cells(failures, x.name),
        )
        for name, scores, failures in parts
        for place, x in enumerate(scores.systems)
    )
    show_table((title, "Model", "Mean", "95% interval", "Trials", "Failed"), rows, names=2)


def _print_gaps(parts: Sequence[tuple[str, "RatingScores"]], title: str = "") -> None:
    lead = bool(title)
    rows = (
        (*[name] * lead, x.first, x.second, *_figures(scores, x.estimate, x), separated(x, scores.contested))
        for name, scores in parts
        for x in scores.differences
    )
    show_table((*[title] * lead, "Model", "Less", "Gap", "Interval", "Separated"), rows, names=2 + lead)


def _figures(scores: "RatingScores", value: float, of: "Mean | MeanDifference") -> tuple[str, str]:
    digits = scores.digits
    return f"{value:.{digits}f}", "none" if of.low is None else f"{of.low:.{digits}f} to {of.high:.{digits}f}"
