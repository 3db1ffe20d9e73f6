"""The array types, and the small operations on them that several methods need. A gap is NaN."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]


def numbered(labels: Iterable[Hashable]) -> Ints:
    """Numbers from 0, in the order of first appearance."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(label, len(seen)) for label in labels], np.intp)


def mean_of_known(values: Floats, axis: int) -> Floats:
    """`np.nanmean` without its warning where nothing is known."""
    counts = (~np.isnan(values)).sum(axis)
    return np.asarray(np.nansum(values, axis) / np.where(counts, counts, np.nan))


def correlation(first: Floats, second: Floats) -> float | None:
    """Pearson's r over the known pairs. None with fewer than three, or if either side is constant."""
    known = ~np.isnan(first + second)
    first, second = first[known], second[known]
    if len(first) < 3 or is_constant(first) or is_constant(second):
        return None
    return float(np.corrcoef(first, second)[0, 1])


def is_constant(values: Floats) -> bool:
    """Whether the known values are equal but for rounding."""
    known = values[~np.isnan(values)]
    return not len(known) or bool(np.ptp(known) <= 1e-12 * np.abs(known).max())
