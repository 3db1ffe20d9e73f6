"""A value with its interval, Wilson's interval for a share, and the test of a difference."""

import math
from dataclasses import dataclass

from scipy.special import ndtr, ndtri, stdtr

ALPHA = 0.05
NORMAL_REACH = float(ndtri(1 - ALPHA / 2))


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval."""

    value: float
    low: float
    high: float


def wilson(value: float, size: float, reach: float = NORMAL_REACH) -> tuple[float, float]:
    """The interval for a share in a sample of this size. `reach` is the quantile."""
    weight = reach**2 / size
    middle, half = value + weight / 2, math.sqrt(weight * value * (1 - value) + weight**2 / 4)
    low, high = (middle - half) / (1 + weight), (middle + half) / (1 + weight)
    return max(0.0, min(low, value)), min(1.0, max(high, value))


def corrected_p(estimate: float, se: float, df: float | None, comparisons: int) -> float:
    """Of a two-sided t test, or with no `df` a z test, by Bonferroni's rule."""
    tail = ndtr(-abs(estimate / se)) if df is None else stdtr(df, -abs(estimate / se))
    return min(1.0, 2 * comparisons * float(tail))
