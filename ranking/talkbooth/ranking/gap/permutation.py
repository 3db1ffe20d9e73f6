"""The regression's tests. They permute systems, since those are the sample and the votes are not."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from talkbooth.ranking.arrays import Floats, Ints
from talkbooth.ranking.estimates import ALPHA
from talkbooth.ranking.gap.mixed_model import MixedModel

# Every order of up to seven systems is tried. Beyond, this many are drawn.
_MOST_ORDERS = 10_000


@dataclass(frozen=True)
class PredictorEffect:
    """What one unit more of a predictor than the other system adds to the share of votes won."""

    estimate: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class Regression:
    """`chance_r2` is the mean marginal R² with the systems in any order, and `chance_r2_high` its 95th centile."""

    effects: tuple[PredictorEffect, ...]
    r2: float
    chance_r2: float
    chance_r2_high: float
    p_value: float
    permutations: int


def regress(model: MixedModel, predictors: Floats, seed: int) -> Regression:
    """`predictors` is systems by columns. Each column is tested by permuting it alone, and all by permuting all."""
    systems, width = predictors.shape
    orders = _orders(systems, seed)
    together = model.fit(predictors[orders])
    reach = together.se[0] * stdtrit(systems - 1 - width, 1 - ALPHA / 2)
    effects = []
    for column, estimate in enumerate(together.effects[0]):
        evidence = together.r2
        if width > 1:
            stack = np.repeat(predictors[None], len(orders), axis=0)
            stack[:, :, column] = predictors[orders, column]
            alone = model.fit(stack)
            evidence = np.abs(alone.effects[:, column]) / alone.se[:, column].clip(1e-12)
        low, high = float(estimate - reach[column]), float(estimate + reach[column])
        effects.append(PredictorEffect(float(estimate), low, high, _p_value(evidence)))
    r2 = together.r2
    return Regression(
        tuple(effects),
        float(r2[0]),
        float(r2.mean()),
        float(np.quantile(r2, 0.95)),
        _p_value(r2),
        len(orders),
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding is at most the level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(1.0, float(each)) for each in adjusted]


def _p_value(evidence: Floats) -> float:
    return float(np.mean(evidence >= evidence[0] * (1 - 1e-9)))


@functools.lru_cache(maxsize=8)
def _orders(systems: int, seed: int) -> Ints:
    """The true order comes first."""
    if math.factorial(systems) <= _MOST_ORDERS:
        return np.array(list(itertools.permutations(range(systems))))
    orders = np.random.default_rng(seed).permuted(np.tile(np.arange(systems), (_MOST_ORDERS, 1)), axis=1)
    orders[0] = np.arange(systems)
    return orders
