"""One measure's means by system, their differences, and what can be said of them."""

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from talkbooth.ranking.arrays import numbered
from talkbooth.ranking.ratings.alpha import reliability
from talkbooth.ranking.ratings.intervals import SystemMean, gap_interval, mean_interval
from talkbooth.ranking.ratings.results import Mean, MeanDifference, RatingScores
from talkbooth.ranking.wording import MOST_NAMED

_FEW = 5
# On a finer scale, a dissenter is still this far off.
_MOST_STEPS = 8


class RatedValue(NamedTuple):
    """`item` is None for a participant's own question. Raters with the same `response` judged the same thing."""

    system: str
    rater: Hashable
    item: Hashable | None
    trial: Hashable
    response: Hashable
    question: Hashable
    value: float


@dataclass(frozen=True)
class Measure:
    """A scale with these `ends`, or with None, criteria whose values are 0 and 1 and whose mean is out of 100."""

    name: str
    text: str
    ends: tuple[float, float] | None
    answers: Sequence[RatedValue]


def score_together(measures: Sequence[Measure]) -> tuple[RatingScores, ...]:
    """The differences on all the measures are corrected as one family."""
    sizes = (len({answer.system for answer in measure.answers}) for measure in measures)
    comparisons = sum(size * (size - 1) // 2 for size in sizes)
    return tuple(_score(measure, comparisons) for measure in measures)


def _score(measure: Measure, comparisons: int) -> RatingScores:
    answers = measure.answers
    bottom, top = measure.ends or (0, 100)
    span = top - bottom
    width = span if measure.ends else 1
    values = np.array([answer.value for answer in answers], np.float64) - bottom
    raters, trials = numbered(x.rater for x in answers), numbered(x.trial for x in answers)
    items = numbered((x.item, x.trial if x.item is None else None) for x in answers)
    offered = {"participant": raters} | ({"item": items} if any(x.item is not None for x in answers) else {})
    ways = {name: codes for name, codes in offered.items() if codes.max() > 0}
    systems, names = numbered(x.system for x in answers), dict.fromkeys(x.system for x in answers)
    rows = {name: np.flatnonzero(systems == code) for code, name in enumerate(names)}
    exact = {
        name: Fraction(math.fsum(values[own])) / len(own) / Fraction(width) for name, own in rows.items()
    }
    means, samples, people = [], {}, {name: set(raters[own].tolist()) for name, own in rows.items()}
    for name in sorted(rows, key=lambda name: (-exact[name], name)):
        own, rated = rows[name], len(np.unique(trials[rows[name]]))
        # A dissenter is a participant or an item that is one point or one criterion off in each of its trials.
        clusters = min((len(np.unique(codes[own])) for codes in ways.values()), default=1)
        least = rated / len(own) / min(max(width, 1), _MOST_STEPS) / clusters
        if not measure.ends:
            # Criteria fail together: a poor response misses many at once.
            least = max(least, 0.5 / rated)
        sample = samples[name] = SystemMean.of(values / width, own, list(ways.values()), least)
        se, low, high = mean_interval(sample) if sample.has_error else (None, None, None)
        means.append(
            Mean(
                name=name,
                mean=float(Fraction(bottom) + Fraction(span) * exact[name]),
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
        se, df, low, high = gap_interval(a, b, comparisons) if a.has_error and b.has_error else (None,) * 4
        gaps.append(
            MeanDifference(
                first=first,
                second=second,
                estimate=float(Fraction(span) * (exact[first] - exact[second])),
                se=_scaled(se, span),
                low=_scaled(low, span),
                high=_scaled(high, span),
                df=df,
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


def _scaled(value: float | None, span: float, bottom: float = 0) -> float | None:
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
