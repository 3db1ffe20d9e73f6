"""The regression's tests. They permute systems, since those are the sample and the votes are not."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from talkbooth.ranking.arrays import Floats, Ints
from talkbooth.ranking.estimates import ALPHA
from talkbooth.ranking.gap.mixed_model import MixedModel
from talkbooth.ranking.gap.results import JointFit, Test

# Every order of up to seven systems is tried. Beyond, this many are drawn.
_MOST_ORDERS = 10_000


def regress(model: MixedModel, predictors: Floats, seed: int) -> tuple[JointFit, list[Test]]:
    """`predictors` is systems by columns. Each column is tested by permuting it alone, and all by permuting all."""
    systems, width = predictors.shape
    orders = _orders(systems, seed)
    together = model.fit(predictors[orders])
    reach = together.se[0] * stdtrit(systems - 1 - width, 1 - ALPHA / 2)
    tests = []
    for column, estimate in enumerate(together.effects[0]):
        evidence = together.r2
        if width > 1:
            stack = np.repeat(predictors[None], len(orders), axis=0)
            stack[:, :, column] = predictors[orders, column]
            alone = model.fit(stack)
            evidence = np.abs(alone.effects[:, column]) / alone.se[:, column].clip(1e-12)
        low, high, p = float(estimate - reach[column]), float(estimate + reach[column]), _p_value(evidence)
        tests.append(
            Test(effect=float(estimate), low=low, high=high, p_value=p, p_adjusted=p, significant=False)
        )
    joint = JointFit(
        components=width,
        votes=model.votes,
        marginal_r2=float(together.r2[0]),
        chance_r2=float(together.r2.mean()),
        chance_r2_high=float(np.quantile(together.r2, 0.95)),
        ceiling_r2=model.ceiling,
        p_value=_p_value(together.r2),
        permutations=len(orders),
        participant_share=None if model.ratio is None else model.ratio / (1 + model.ratio),
    )
    return joint, corrected(tests)


def corrected(tests: Sequence[Test]) -> list[Test]:
    """As one family."""
    adjusted = holm([each.p_value for each in tests])
    return [replace(x, p_adjusted=p, significant=p <= ALPHA) for x, p in zip(tests, adjusted, strict=True)]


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
