"""The systems on static benchmarks, how few of their items would do, and how well they foretell the votes."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from talkbooth.ranking.subsets.validation import FEWEST_SYSTEMS
from talkbooth.study.analysis.benchmark_scores import GROUPS, Result
from talkbooth.study.analysis.gap import measure_gap
from talkbooth.study.analysis.importers.scores.people import from_rated, from_votes
from talkbooth.study.analysis.published_scores import with_totals
from talkbooth.study.analysis.scorecard import scorecard_of
from talkbooth.study.analysis.subsets.choosing import SubsetRequest, choose_subset
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.wording import capital, listed, slug
from talkbooth.study.reporting.document import Block, Figure, Paragraph, sentences
from talkbooth.study.reporting.report import charts, panels
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.report.sections import figures
from talkbooth.study.reporting.result_tables import benchmarks, gap, scorecard, subsets

_LARGEST_SUBSET = 50


def side_by_side(data: ReportData) -> Iterator[Block]:
    return scorecard.findings(scorecard_of(data.analysis, data.benchmarks, data.totals))


def results(data: ReportData) -> Iterator[Block]:
    if found := data.benchmarks:
        real = (
            " These scores are their own, and only the votes are simulated."
            if data.analysis.simulated
            else ""
        )
        yield Paragraph(f"The systems were also scored on fixed items, with no participant.{real}")
        yield from benchmarks.findings(found, data.totals)
    for group, own in itertools.groupby(found, lambda each: each.group):
        chosen = list(own)
        failed = [
            f"{x.name} on {x.failure_rate:.1%} of {each.name}"
            for each in chosen
            for x in each.systems
            if x.failure_rate
        ]
        note = sentences(
            "Synthetic speech." if any(each.synthetic for each in chosen) else "",
            f"The points leave out replies that failed: {listed(failed)}." if failed else "",
        )
        title, drawn = f"Benchmarks: {GROUPS[group].lower()}", list(map(_panel, chosen))
        yield figures.in_panels(
            slug("benchmarks", group), title, note, drawn, "Percent, with its 95% interval"
        )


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
    yield from subsets.findings(dataclasses.replace(outcome, warnings=outcome.cautions))
    series: dict[str, dict[int, float]] = defaultdict(dict)
    for trial in outcome.comparison:
        if trial.r is not None:
            series[trial.method][trial.size] = trial.r
    if series:
        yield Figure(
            "subset-methods",
            "Held-out correlation with the full score, by method",
            subsets.how_tested(outcome),
            2.8,
            lambda canvas, label: charts.lines(canvas, label, series, "Items", "Held-out r"),
        )
    if outcome.prediction:
        points = {x.name: (x.people, x.held_out) for x in outcome.prediction.models}
        yield Figure(
            "subset-prediction",
            "People's scores as predicted from the subset",
            "Each system is predicted by a ridge regression, and from items, that were fitted without it. A perfect "
            "prediction would lie on the line.",
            3.0,
            lambda canvas, label: charts.against(canvas, label, points, "People's score", "Predicted score"),
        )


def against_votes(data: ReportData) -> Iterator[Block]:
    if data.item_scores is None or not data.analysis.ranking.votes:
        return
    try:
        found = measure_gap(with_totals(data.item_scores.by_task(), data.totals), data.analysis.votes)
    except StudyError:
        yield Paragraph("Comparing benchmarks with votes takes three systems that have both.")
        return
    yield Paragraph(
        "Higher is better on every benchmark: a transcription counts as the share of words it got right."
    )
    yield from gap.findings(dataclasses.replace(found, warnings=found.cautions))
    if tested := [
        (x.name, x.test.effect, x.test.low, x.test.high, False) for x in found.benchmarks if x.test
    ]:
        yield figures.effects(
            "gap",
            "Each benchmark's link to the votes",
            "From a mixed model with a lean for each participant, fitted for each benchmark alone. The verdict "
            "rests on the adjusted p-values, and not on these intervals.",
            tested,
            "Share of votes gained by leading by one standard deviation",
        )


def _panel(result: Result) -> panels.FigurePanel:
    errors = result.task == "transcription"
    return panels.FigurePanel(
        result.name,
        {
            x.name: (100 * x.value, x.low and 100 * x.low, x.high and 100 * x.high)
            for x in result.systems
            if x.value is not None
        },
        None if errors else (0, 100),
        {capital(x.name): 100 * x.value for x in result.baselines},
        capital(f"{result.metric}, lower is better" if errors else result.metric),
    )
