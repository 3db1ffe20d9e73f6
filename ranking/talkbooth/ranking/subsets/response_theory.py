"""Selection by information under a two-parameter logistic item response model."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from talkbooth.ranking.arrays import Floats
from talkbooth.ranking.subsets.training import ItemSelection, Training

_ROUNDS = 15
# The prior precisions of a discrimination about 1, and of an easiness about 0.
_PRIOR = (1.0, 0.1)


def by_information(training: Training, sizes: Sequence[int], _: np.random.Generator) -> list[ItemSelection]:
    """Each step adds the item that most narrows the abilities of the training systems, on average."""
    # Scores between a task's lowest and highest count as partial credit.
    low, span = np.zeros((2, len(training.task)))
    for part in (training.task == task for task in np.unique(training.task)):
        low[part], span[part] = training.values[:, part].min(), np.ptp(training.values[:, part]) or 1
    ability, slope, easiness = fit((training.values - low) / span)
    chance = expit(np.outer(ability, slope) + easiness)
    information = slope.clip(0) ** 2 * chance * (1 - chance) * training.seen
    precision = np.ones((len(ability), 1))
    order: list[int] = []
    for _step in range(max(sizes)):
        variances = (1 / (precision + information)).sum(axis=0)
        variances[order] = np.inf
        order.append(best := int(variances.argmin()))
        precision += information[:, [best]]

    def weighted(size: int) -> ItemSelection:
        # The sum weighted by discrimination holds all that the answers say of ability.
        items = np.array(order[:size])
        weights = slope[items].clip(0) / span[items]
        sums = (training.values[:, items] - training.means[items]) @ weights
        return ItemSelection(items, weights * (sums @ training.full) / (sums @ sums or 1))

    return [weighted(size) for size in sizes]


def fit(credit: Floats) -> tuple[Floats, Floats, Floats]:
    """Standardised abilities, discriminations and easinesses at their posterior mode, by Newton steps in turn."""
    ability = _standard(credit.mean(axis=1))
    slope, easiness = np.ones(credit.shape[1]), np.zeros(credit.shape[1])
    for _ in range(_ROUNDS):
        chance = expit(np.outer(ability, slope) + easiness)
        miss, spread = credit - chance, chance * (1 - chance)
        by_slope, by_ease = ability @ miss - _PRIOR[0] * (slope - 1), miss.sum(axis=0) - _PRIOR[1] * easiness
        aa, ab, bb = ability**2 @ spread + _PRIOR[0], ability @ spread, spread.sum(axis=0) + _PRIOR[1]
        slope += ((bb * by_slope - ab * by_ease) / (aa * bb - ab**2)).clip(-1, 1)
        easiness += ((aa * by_ease - ab * by_slope) / (aa * bb - ab**2)).clip(-1, 1)
        chance = expit(np.outer(ability, slope) + easiness)
        step = ((credit - chance) @ slope - ability) / ((chance * (1 - chance)) @ slope**2 + 1)
        ability = _standard(ability + step.clip(-1, 1))
    return ability, slope, easiness


def _standard(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / (values.std() or 1))
