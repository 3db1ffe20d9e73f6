"""A system's median or share on one measure, with an interval that is clustered by participant."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from talkbooth.ranking.arrays import Floats, Ints, numbered
from talkbooth.ranking.ratings.intervals import Jackknife, SystemMean, mean_interval

FEWEST_EVENTS = 10


@dataclass(frozen=True)
class TimingEstimate:
    """`missing` says why there is no value, or no interval. A median's interval may have no upper end."""

    system: str
    events: int
    participants: int
    value: float | None = None
    low: float | None = None
    high: float | None = None
    missing: str | None = None


def estimate(
    system: str, values: Sequence[float], participants: Sequence[Hashable], *, median: bool
) -> TimingEstimate:
    """Without `median`, the values are 0 and 1. A time is infinite if it ran out."""
    given, people = np.array(values, np.float64), numbered(participants)
    counts = system, len(given), len(set(participants))
    if len(given) < FEWEST_EVENTS:
        return TimingEstimate(*counts, missing=f"under {FEWEST_EVENTS} events" if values else "no events")
    value = float(np.median(given) if median else given.mean())
    if math.isinf(value):
        return TimingEstimate(*counts, missing="time ran out in half or more")
    if not people.any():
        return TimingEstimate(*counts, value, missing="one participant")
    if not median:
        return TimingEstimate(*counts, value, *_share_interval(given - value, value, people))
    # Woodruff's: the interval for the share below the median, read off the values in their order.
    below = (1 + (given < value).astype(np.float64) - (given > value)) / 2
    low, high = np.quantile(given, _share_interval(below - below.mean(), 0.5, people), method="inverted_cdf")
    return TimingEstimate(*counts, value, float(low), float(high) if math.isfinite(high) else None)


def _share_interval(residuals: Floats, share: float, people: Ints) -> tuple[float, float]:
    knife = Jackknife.of(residuals, people, people.max() + 1)
    # One person's events go together, so the error is at least what half of one person would change.
    _, low, high = mean_interval(SystemMean(share, 0.5 / knife.clusters, [knife], None, only_a_floor=True))
    return float(low), float(high)
