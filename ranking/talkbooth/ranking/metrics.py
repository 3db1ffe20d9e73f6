"""A benchmark's metrics, with their intervals and their baselines."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from scipy.special import stdtrit

from talkbooth.ranking.estimates import wilson


@dataclass(frozen=True)
class Baseline:
    name: str
    value: float
    f1: float | None


def error_rate(errors: Sequence[float], words: Sequence[float]) -> tuple[float, float | None, float | None]:
    """All errors over all words. The interval is Wilson's at the sample size that a jackknife over items implies."""
    wrong, said, count = sum(errors), sum(words), len(words)
    rate = wrong / said
    if count < 2 or rate >= 1:
        return rate, None, None
    without = [(wrong - mine) / (said - length) for mine, length in zip(errors, words, strict=True)]
    variance = (count - 1) * fmean((each - rate) ** 2 for each in without)
    size = min(said, rate * (1 - rate) / variance if variance and rate else math.inf)
    return rate, *wilson(rate, size, float(stdtrit(count - 1, 0.975)))


def macro_f1(pairs: Sequence[tuple[str, str | None]]) -> float:
    """Over the labels that are right for some item."""
    right, given = Counter(reference for reference, _ in pairs), Counter(guess for _, guess in pairs)
    hits = Counter(reference for reference, guess in pairs if reference == guess)
    return fmean(2 * hits[label] / (count + given[label]) for label, count in right.items())


def label_baselines(labels: int, references: Sequence[str]) -> tuple[Baseline, Baseline]:
    """Chance draws one of the `labels` evenly. Majority always gives the commonest right answer."""
    shares = [count / len(references) for count in Counter(references).values()]
    return (
        Baseline("chance", 1 / labels, fmean(2 * share / (share * labels + 1) for share in shares)),
        Baseline("majority", max(shares), 2 * max(shares) / (max(shares) + 1) / len(shares)),
    )


@dataclass(frozen=True)
class Total:
    """`least` and `most` are what it could be with the unknown scores, and `low` and `high` its 95% interval."""

    value: float
    least: float
    most: float
    low: float | None
    high: float | None


def weighted_total(
    weights: Sequence[float], scores: Sequence[float | None], bias: float | None = None
) -> Total:
    """Of scores from 0 to 1, with an unknown one as 0. With a `bias` it is a regression, clipped to that range.

    Only a weighted mean has an interval. It is Wilson's, at Kish's effective number of items, and reaches from the
    least to the most that the unknown scores allow.
    """
    value = math.fsum(weight * (score or 0) for weight, score in zip(weights, scores, strict=True))
    unknown = [weight for weight, score in zip(weights, scores, strict=True) if score is None]
    found = [value, value + sum(min(0, x) for x in unknown), value + sum(max(0, x) for x in unknown)]
    if bias is not None:
        value, least, most = (min(1.0, max(0.0, each + bias)) for each in found)
        return Total(value, least, most, None, None)
    if min(weights) < 0 or not (whole := math.fsum(weights)):
        return Total(value, found[1], found[2], None, None)
    size = whole**2 / math.fsum(x**2 for x in weights)
    low, high = wilson(min(1.0, value / whole), size)[0], wilson(min(1.0, found[2] / whole), size)[1]
    return Total(value, found[1], found[2], whole * low, whole * high)
