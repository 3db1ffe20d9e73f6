"""The systems on static benchmarks, and how few of their items would do."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from talkbooth.ranking.subsets.validation import FEWEST_SYSTEMS
from talkbooth.study.analysis.benchmarks.results import GROUPS, Result, cautions
from talkbooth.study.analysis.benchmarks.subset.choosing import (
    Prediction,
    SubsetOutcome,
    SubsetRequest,
    choose_subset,
)
from talkbooth.study.analysis.importers.scores import from_rated, from_votes
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.wording import capital, number, number_or_dash, slug
from talkbooth.study.reporting.document import Block, Figure, Paragraph, ResultTable
from talkbooth.study.reporting.report import charts, panels
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.result_tables.benchmarks import NOTE, sheet_of

_LARGEST_SUBSET = 50


def results(data: ReportData) -> Iterator[Block]:
    found = data.benchmarks
    if not found:
        return
    real = "These scores are the systems' own, and only the votes are simulated. " * data.analysis.simulated
    yield Paragraph(f"The systems were also scored on fixed items, with no participant. {real}{NOTE}")
    yield from (Paragraph(caution, "caution") for caution in cautions(found))
    for group, own in itertools.groupby(found, lambda each: each.group):
        yield _figure(group, list(own))
    for place, sheet in enumerate(map(sheet_of, found), start=1):
        yield ResultTable.of(dataclasses.replace(sheet, name=slug("benchmark", str(place), sheet.name)))


def subset(data: ReportData) -> Iterator[Block]:
    scores, votes = data.item_scores, data.analysis.votes
    if scores is None or np.isfinite(scores.full()).sum() < FEWEST_SYSTEMS or len(scores.items) < 2:
        return
    size = min(_LARGEST_SUBSET, len(scores.items) // 2)
    request = SubsetRequest(size=size, sizes=sorted({max(1, size // 5), max(1, 2 * size // 5)}))
    try:
        liked = from_votes(votes, scores.systems) if votes.winner else from_rated(votes, None, scores.systems)
        outcome = choose_subset(scores, request, liked)
    except StudyError:
        # Too few of the systems were judged to predict that.
        outcome = choose_subset(scores, request)
    chosen = outcome.subset
    yield Paragraph(
        f"Of {chosen.chosen_from:,} items, {size:,} were chosen under a factor model. For systems that took no "
        f"part in the choice, their estimate correlates {number_or_dash(chosen.held_out_r)} with the full score. "
        f"As many random items give {number_or_dash(chosen.random_r)}."
    )
    if outcome.cautions:
        yield Paragraph(" ".join(outcome.cautions), "caution")
    yield from _comparison(outcome)
    if outcome.prediction:
        yield from _prediction(outcome.prediction)


def _figure(group: str, found: list[Result]) -> Figure:
    def percent(value: float | None) -> float | None:
        return None if value is None else 100 * value

    drawn = [
        panels.FigurePanel(
            each.name,
            {
                x.name: (100 * x.value, percent(x.low), percent(x.high))
                for x in each.systems
                if x.value is not None
            },
            None if each.task == "transcription" else (0, 100),
            {capital(x.name): 100 * x.value for x in each.baselines},
            capital(each.metric) + ", lower is better" * (each.task == "transcription"),
        )
        for each in found
    ]
    return Figure(
        slug("benchmarks", group),
        f"Benchmarks: {GROUPS[group].lower()}",
        "Synthetic speech." * any(each.synthetic for each in found),
        panels.height_for(drawn),
        lambda canvas, label: panels.draw(canvas, label, drawn, "Percent, with its 95% interval"),
    )


def _comparison(outcome: SubsetOutcome) -> Iterator[Block]:
    series: dict[str, dict[int, float]] = defaultdict(dict)
    for trial in outcome.comparison:
        if trial.r is not None:
            series[trial.method][trial.size] = trial.r
    sizes = sorted({trial.size for trial in outcome.comparison})
    how = f"The mean of {outcome.splits} splits." if outcome.splits else "Each system was left out in turn."
    if series:
        yield Figure(
            "subset-methods",
            "Held-out correlation with the full score, by method",
            how,
            2.8,
            lambda canvas, label: charts.lines(canvas, label, series, "Items", "Held-out r"),
        )
        rows = [(name, *(number_or_dash(rs.get(size)) for size in sizes)) for name, rs in series.items()]
        headings = ("Method", *(f"{size:,} items" for size in sizes))
        yield ResultTable(
            "subset-methods", "Held-out r", how, "l" + "r" * len(sizes), headings, rows, folded=True
        )


def _prediction(prediction: Prediction) -> Iterator[Block]:
    skill, points = prediction.skill, {x.name: (x.people, x.held_out) for x in prediction.models}
    yield Figure(
        "subset-prediction",
        "People's scores as predicted from the subset",
        "Each system is predicted by a ridge regression, and from items, that were fitted without it. A perfect "
        "prediction would lie on the line.",
        3.0,
        lambda canvas, label: charts.against(canvas, label, points, "People's score", "Predicted score"),
    )
    yield ResultTable(
        "subset-prediction",
        "Predicting preference, with each system left out",
        "An error is a root mean square. A negative r means no skill.",
        "lrr",
        ("Predictor", "r", "Typical error"),
        [
            ("Ridge on the subset", number_or_dash(skill.held_out_r), number(skill.held_out_error)),
            ("Plain mean of all items", number_or_dash(skill.mean_r), number(skill.mean_error)),
            ("Guessing the average", "–", number(skill.guess_error)),
        ],
    )
