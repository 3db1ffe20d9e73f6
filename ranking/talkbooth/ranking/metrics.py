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
