"""A few items that stand in for all: how they were chosen, how well they do, and the estimates that they give."""

from collections.abc import Iterator, Sequence

from talkbooth.ranking.subsets.ridge import Prediction
from talkbooth.study.analysis.subsets.choosing import SubsetOutcome
from talkbooth.study.analysis.subsets.file import Subset, SubsetEstimate
from talkbooth.study.base.wording import number, some
from talkbooth.study.reporting.document import (
    SIMULATED,
    Cells,
    Paragraph,
    ResultTable,
    Shown,
    cautions,
    table,
)
from talkbooth.study.reporting.result_tables.cells import figure

_SCALES = {"score": "Bradley–Terry score", "win_rate": "win rate", "rating": "rating"}


def findings(outcome: SubsetOutcome) -> Iterator[Shown]:
    chosen = outcome.subset
    if outcome.unsupported:
        yield Paragraph(outcome.unsupported, "caution")
    else:
        yield from _items(outcome)
    if outcome.comparison:
        yield Paragraph(
            f"Held-out r at size {len(chosen.items)} is {_figure(chosen.held_out_r)}, and "
            f"{_figure(chosen.random_r)} for random items. An estimated full score is typically off by "
            f"{_figure(chosen.held_out_error)}.",
            "verdict",
        )
        methods: dict[str, dict[str, str]] = {}
        for trial in outcome.comparison:
            methods.setdefault(trial.method, {"Method": trial.method})[some(trial.size, "item")] = _figure(
                trial.r
            )
        title = "Held-out r with the full score"
        yield table("subset-methods", title, methods.values(), how_tested(outcome), folded=True)
    if outcome.prediction and chosen.preference:
        yield from _prediction(outcome.prediction, _SCALES[chosen.preference.scale])
    yield from cautions(outcome.warnings)


def _items(outcome: SubsetOutcome) -> Iterator[Shown]:
    chosen = outcome.subset
    yield Paragraph(
        f"Of {chosen.chosen_from:,} items, {len(chosen.items):,} were chosen by the {chosen.method} method, from "
        f"the scores of {chosen.systems:,} systems."
    )
    rows: list[Cells] = [
        {"Item": label, "Weight": number(item.weight, 4), "Mean score": number(item.mean, 3)}
        for label, item in zip(outcome.labels, chosen.items, strict=True)
    ]
    yield table("subset-items", "The chosen items", rows, folded=True)


def how_tested(outcome: SubsetOutcome) -> str:
    how = "Each system was left out in turn."
    if outcome.splits:
        how = f"The mean of {outcome.splits} splits, each with a third of the systems held out."
    return f"{how} Items and weights came from the others."


def estimates(subset: Subset, found: Sequence[SubsetEstimate]) -> ResultTable:
    ridge = subset.preference
    scale = _SCALES[ridge.scale] if ridge else ""
    rows = (
        {
            "System": x.name,
            "Items": f"{x.answered} of {len(subset.items)}",
            "Full score": _figure(x.score),
            f"People's {scale}": figure(x.preference, 3),
        }
        for x in sorted(found, key=lambda each: (each.score is None, -(each.score or 0)))
    )
    more = f", and {_figure(ridge.held_out_error)} in the {scale}" if ridge else ""
    note = f"Typical error on held-out systems: {_figure(subset.held_out_error)} in the full score{more}."
    tested = subset.held_out_error is not None
    return table("estimates", "Estimates", rows, note if tested else "This subset was never tested.")


def about_estimates(subset: Subset, found: Sequence[SubsetEstimate]) -> Iterator[str]:
    if any(each.answered < len(subset.items) for each in found):
        yield "A system that lacks items has a rougher estimate, and none if it lacks over half."
    if subset.preference and subset.preference.simulated:
        yield f"Preference was fitted to {SIMULATED}"


def _prediction(prediction: Prediction, scale: str) -> Iterator[ResultTable]:
    skill = prediction.skill
    predictors = (
        ("Ridge on the subset", skill.held_out_r, skill.held_out_error),
        ("Plain mean of all items", skill.mean_r, skill.mean_error),
        ("Plain mean of the subset", skill.subset_mean_r, None),
        ("Guessing the average", None, skill.guess_error),
    )
    yield table(
        "subset-prediction",
        f"Predicting people's {scale}, with each system left out",
        (
            {"Predictor": name, "r": _figure(r), "Typical error": _figure(error)}
            for name, r, error in predictors
        ),
        "An error is a root mean square. A negative r means no skill.",
    )
    rows = (
        {"System": x.name, "People": _figure(x.people), "Predicted": _figure(x.held_out)}
        for x in prediction.models
    )
    yield table("subset-predicted", "Each system's prediction", rows, folded=True)


def _figure(value: float | None) -> str:
    return figure(value, 3) or "–"
