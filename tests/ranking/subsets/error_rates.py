"""Simulated word error rates: mostly zero, and now and then far above 1, where a model runs on."""

import numpy as np


def error_rates(random, systems, items=2600, *, spread=0.5, runs_on=0.002):
    """`spread` is that of the systems' log error rates, and `runs_on` a usual system's share of long outputs."""
    words = random.integers(3, 45, items)
    hardness = random.normal(0, 1.3, items)
    skill = random.normal(0, spread, (systems, 1))
    chance = (0.012 * np.exp(hardness + skill + random.normal(0, 0.5, (systems, items)))).clip(0, 0.9)
    habit = runs_on * random.lognormal(0, 1.2, (systems, 1))
    extra = (random.random((systems, items)) < habit) * random.lognormal(3.5, 1, (systems, items))
    return (random.binomial(words, chance) + extra.round()) / words
