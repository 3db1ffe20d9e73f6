"""One measure's means by system, their differences, and what can be said of them."""

import itertools
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from talkbooth.ranking.arrays import numbered
from talkbooth.ranking.ratings.alpha import reliability
from talkbooth.ranking.ratings.intervals import Jackknife, SystemMean, gap_interval, mean_interval
from talkbooth.ranking.ratings.results import Mean, MeanDifference, RatingScores
from talkbooth.ranking.wording import MOST_NAMED

_FEW = 5


class RatedValue(NamedTuple):
    """`item` is None for a participant's own question. Raters with the same `response` judged the same thing."""

    system: str
    rater: Hashable
    item: Hashable | None
    trial: Hashable
    response: Hashable
    question: Hashable
    value: int


@dataclass(frozen=True)
class Measure:
    """A scale from 1 to `points`, or with None, criteria whose values are 0 and 1 and whose mean is out of 100."""

    name: str
    text: str
    points: int | None
    answers: Sequence[RatedValue]


def score_together(measures: Sequence[Measure]) -> tuple[RatingScores, ...]:
    """The differences on all the measures are corrected as one family."""
    sizes = (len({answer.system for answer in measure.answers}) for measure in measures)
    comparisons = sum(size * (size - 1) // 2 for size in sizes)
    return tuple(_score(measure, comparisons) for measure in measures)


def _score(measure: Measure, comparisons: int) -> RatingScores:
    answers = measure.answers
    bottom, top = (1, measure.points) if measure.points else (0, 100)
    span = top - bottom
    values = np.array([answer.value for answer in answers], np.int64) - bottom
    steps = span if measure.points else 1
    raters, trials = numbered(x.rater for x in answers), numbered(x.trial for x in answers)
    items = numbered((x.item, x.trial if x.item is None else None) for x in answers)
    offered = {"participant": raters} | ({"item": items} if any(x.item is not None for x in answers) else {})
    ways = {name: codes for name, codes in offered.items() if codes.max() > 0}
    cells = numbered(zip(raters.tolist(), items.tolist(), strict=True)) if len(ways) == 2 else None

    systems, names = numbered(x.system for x in answers), dict.fromkeys(x.system for x in answers)
    rows = {name: np.flatnonzero(systems == code) for code, name in enumerate(names)}
    exact = {name: Fraction(int(values[own].sum()), len(own) * steps) for name, own in rows.items()}
    means, samples, people = [], {}, {name: set(raters[own].tolist()) for name, own in rows.items()}
    for name in sorted(rows, key=lambda name: (-exact[name], name)):
        own, mean = rows[name], float(exact[name])
        residuals, rated = values[own] / steps - mean, len(np.unique(trials[own]))
        knives = [Jackknife.of(residuals, codes[own], codes.max() + 1) for codes in ways.values()]
        # A dissenter is a participant or an item that is one point or one criterion off in each of its trials.
        least = rated / len(own) / steps / min((knife.clusters for knife in knives), default=1)
        if not measure.points:
            # Criteria fail together: a poor response misses many at once.
            least = max(least, 0.5 / rated)
        both = None if cells is None else Jackknife.of(residuals, cells[own], cells.max() + 1)
        sample = samples[name] = SystemMean(mean, least, knives, both)
        se, low, high = mean_interval(sample) if sample.has_error else (None, None, None)
        means.append(
            Mean(
                name=name,
                mean=float(bottom + span * exact[name]),
                se=_scaled(se, span),
                low=_scaled(low, span, bottom),
                high=_scaled(high, span, bottom),
                answers=len(own),
                trials=rated,
                participants=len(people[name]),
            )
        )
    gaps = []
    for (first, a), (second, b) in itertools.combinations(samples.items(), 2):
        se, low, high = gap_interval(a, b, comparisons) if a.has_error and b.has_error else (None, None, None)
        gaps.append(
            MeanDifference(
                first=first,
                second=second,
                estimate=float(span * (exact[first] - exact[second])),
                se=_scaled(se, span),
                low=_scaled(low, span),
                high=_scaled(high, span),
                separated=low is not None and low > 0,
                paired=len(people[first] & people[second]),
            )
        )
    participants = int(raters.max()) + 1
    return RatingScores(
        name=measure.name,
        text=measure.text,
        bottom=bottom,
        top=top,
        answers=len(answers),
        trials=int(trials.max()) + 1,
        participants=participants,
        clustered_by=tuple(ways),
        systems=tuple(means),
        differences=tuple(gaps),
        comparisons=comparisons,
        reliability=reliability(((x.response, x.question), x.rater, x.value) for x in answers),
        verdict=_verdict(means, gaps, participants),
        warnings=tuple(_warnings(means, participants, one_item="item" in offered and "item" not in ways)),
    )


def _scaled(value: float | None, span: int, bottom: int = 0) -> float | None:
    return None if value is None else float(bottom + span * value)


def _verdict(means: Sequence[Mean], gaps: Sequence[MeanDifference], raters: int) -> str:
    found = [gap for gap in gaps if gap.separated]
    if not gaps:
        return f"Only {means[0].name} has been rated."
    if not found:
        who = f"{means[0].name} and {means[1].name}" if len(gaps) == 1 else "The systems"
        return f"{who} cannot be separated."
    if len(found) > MOST_NAMED:
        ahead = sum(gap.first == means[0].name for gap in found) == len(means) - 1
        said = f"{means[0].name} is above all the others. " if ahead else ""
        said += f"Pairs told apart: {len(found):,} of {len(gaps):,}."
    else:
        leads = itertools.groupby(found, lambda gap: gap.first)
        said = (
            "; ".join(f"{name} is above {' and '.join(x.second for x in own)}" for name, own in leads) + "."
        )
    if len(found) == len(gaps) - 1:
        (rest,) = (gap for gap in gaps if not gap.separated)
        said += f" {rest.first} and {rest.second} cannot be separated."
    elif len(found) < len(gaps):
        said += " The other pairs cannot be separated."
    return f"For this one rater, {said}" if raters == 1 else said


def _warnings(means: Sequence[Mean], raters: int, *, one_item: bool) -> Iterable[str]:
    without = sorted(mean.name for mean in means if mean.low is None)
    if raters == 1:
        yield "All the ratings are one rater's, so " + (
            "there are no intervals."
            if len(without) == len(means)
            else "the intervals allow for other items, and say nothing of other raters."
        )
    elif raters < _FEW:
        yield f"With only {raters} raters, little is known of how raters differ."
    if without and (raters > 1 or len(without) < len(means)):
        yield f"No interval where a system has only one rater or one item: {', '.join(without)}."
    if one_item and len(without) < len(means):
        yield "All the ratings are of one item, so the intervals say nothing of other items."
