"""Intervals for means of values from 0 to 1, and for their differences. docs/ratings.md gives the method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit, stdtridf, stdtrit

from talkbooth.ranking.arrays import Floats, Ints
from talkbooth.ranking.estimates import ALPHA, wilson


@dataclass(frozen=True)
class Jackknife:
    """One system's answers in each cluster, and how far its mean moves without that cluster."""

    sizes: Floats
    factors: Floats
    moves: Floats

    @classmethod
    def of(cls, residuals: Floats, cluster: Ints, clusters: int) -> Self:
        sizes = np.bincount(cluster, minlength=clusters).astype(np.float64)
        met = np.count_nonzero(sizes)
        factors = math.sqrt((met - 1) / met) * (sizes > 0) / np.maximum(len(cluster) - sizes, 1)
        return cls(sizes, factors, factors * np.bincount(cluster, residuals, clusters))

    @property
    def clusters(self) -> int:
        return int(np.count_nonzero(self.sizes))


@dataclass(frozen=True)
class SystemMean:
    """One system's mean. `ways` has a jackknife for each kind of cluster, and with two, `both` has their cells.

    `least` is how far one dissenter would move the mean. It is added to every error, since a small panel
    often agrees by chance. If it is large, and so `only_a_floor`, it counts only where the error is smaller.
    """

    mean: float
    least: float
    ways: Sequence[Jackknife]
    both: Jackknife | None
    only_a_floor: bool = False

    @classmethod
    def of(cls, values: Floats, own: Ints, ways: Sequence[Ints], least: float) -> Self:
        """`own` are the system's places among all `values`, and `ways` have the cluster of each value."""
        mean = float(values[own].mean())
        cells = (
            [np.unique(ways[0] * (ways[1].max() + 1) + ways[1], return_inverse=True)[1]] if ways[1:] else []
        )
        knives = [Jackknife.of(values[own] - mean, codes[own], codes.max() + 1) for codes in (*ways, *cells)]
        return cls(mean, least, knives[: len(ways)], knives[-1] if cells else None)

    @property
    def has_error(self) -> bool:
        return bool(self.ways) and all(way.clusters > 1 for way in self.ways)


def mean_interval(sample: SystemMean) -> tuple[float, float, float]:
    """The error, and Wilson's interval at the sample size that this error implies, so that it stays in range.

    Near an end of the scale the few who dissent are often missing from a sample, which then looks too sure of
    itself. The interval on the logit scale reaches further towards the middle, and that limit is taken from it.
    """
    se, quantile = _error([sample], ALPHA)
    mean = sample.mean
    spread = max(mean * (1 - mean), sample.least)
    low, high = wilson(mean, spread / se**2, quantile)
    if 0 < mean < 1:
        inner = float(expit(logit(mean) - np.sign(mean - 0.5) * quantile * se / spread))
        low, high = min(low, inner), max(high, inner)
    return se, low, high


def difference_error(first: SystemMean, second: SystemMean, risk: float) -> tuple[float, float]:
    """With its quantile. A cluster that holds both systems moves both means, so what it adds to both cancels."""
    return _error([first, second], risk)


def gap_interval(
    first: SystemMean, second: SystemMean, comparisons: int
) -> tuple[float, float, float, float]:
    """The error, the degrees of freedom that its quantile amounts to, and the interval."""
    risk = ALPHA / comparisons
    se, quantile = difference_error(first, second, risk)
    gap = first.mean - second.mean
    return (
        se,
        float(stdtridf(1 - risk / 2, quantile)),
        max(gap - quantile * se, -1),
        min(gap + quantile * se, 1),
    )


def _error(samples: Sequence[SystemMean], risk: float) -> tuple[float, float]:
    """The standard error of one mean or of the difference of two, and the quantile that goes with it."""
    ways = zip(*(sample.ways for sample in samples), strict=True)
    (df, own), *others = sorted((_freedom(way), _variance(way)) for way in ways)
    least = sum(sample.least**2 for sample in samples)
    own = max(own, least) if samples[0].only_a_floor else own + least
    total, reach = own, own * stdtrit(df, 1 - risk / 2) ** 2
    for other_df, other in others:
        # Cameron, Gelbach and Miller: answers that share both clusters are in both sums.
        shared = _variance([sample.both for sample in samples if sample.both])
        more = max(other - shared, other - own, 0)
        # Each part keeps its own quantile, so that few raters do not inflate what is due to many items.
        total, reach = total + more, reach + more * stdtrit(other_df, 1 - risk / 2) ** 2
    return math.sqrt(total), math.sqrt(reach / total)


def _variance(sides: Sequence[Jackknife]) -> float:
    moves = sides[0].moves - sum(side.moves for side in sides[1:])
    return float(moves @ moves)


def _freedom(sides: Sequence[Jackknife]) -> float:
    """Satterthwaite's, if a cluster's answers are independent or if they move as one, whichever is fewer."""
    found = []
    for power in (1, 2):
        # The covariance of the clusters' moves is diag(own) + left' right.
        own, lefts, rights = np.zeros(len(sides[0].sizes)), [], []
        for side in sides:
            spread = side.sizes**power
            share, weight = side.factors * side.sizes / side.sizes.sum(), side.factors * spread
            own += side.factors * weight
            lefts += [share, weight]
            rights += [spread.sum() * share - weight, -share]
        left, right = np.array(lefts), np.array(rights)
        diagonal, small = (left * right).sum(axis=0), right @ left.T
        squares = own @ own + 2 * own @ diagonal + (small * small.T).sum()
        found.append(float((own.sum() + diagonal.sum()) ** 2 / squares))
    return max(min(found), 1)
