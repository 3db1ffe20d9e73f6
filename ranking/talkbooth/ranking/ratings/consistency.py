"""Cronbach's alpha: how far the items of a subscale measure one thing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri

from talkbooth.ranking.estimates import ALPHA


@dataclass(frozen=True, kw_only=True)
class Consistency:
    """`alpha` is None for one item, under three forms, or totals that are all the same.

    `forms` are those with every item answered, and `people` is how many filled them in.
    """

    name: str
    items: int
    forms: int
    people: int
    alpha: float | None
    low: float | None
    high: float | None


def consistency(name: str, forms: Sequence[Sequence[float]], people: int) -> Consistency:
    """From each form's values, with reversed items turned round.

    The interval is Feldt's. It counts people and not forms, since one person's forms are alike.
    """
    values = np.array(forms, np.float64, ndmin=2)
    count, items = len(forms), values.shape[1]
    alpha = low = high = None
    if items > 1 and count > 2 and (total := values.sum(axis=1).var()) > 1e-12:
        alpha = float(items / (items - 1) * (1 - values.var(axis=0).sum() / total))
        if people > 2:
            ratios = fdtri(people - 1, (people - 1) * (items - 1), [1 - ALPHA / 2, ALPHA / 2])
            low, high = (1 - (1 - alpha) * ratios).tolist()
    return Consistency(name=name, items=items, forms=count, people=people, alpha=alpha, low=low, high=high)
