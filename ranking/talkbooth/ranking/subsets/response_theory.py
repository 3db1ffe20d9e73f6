"""Selection by information under a two-parameter logistic item response model."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from talkbooth.ranking.arrays import Floats, Ints
from talkbooth.ranking.subsets.training import ItemSelection, Training, dealt

_ROUNDS = 15
# The prior precisions of a discrimination about 1, and of an easiness about 0.
_PRIOR = (1.0, 0.1)


def by_information(training: Training, sizes: Sequence[int], _: np.random.Generator) -> list[ItemSelection]:
    """Each task has an ability of its own. With one for all, the task that fits it best takes most of the items."""
    tasks = [np.flatnonzero(training.task == task) for task in np.unique(training.task)]
    most = dealt(tasks, max(sizes))
    orders = [
        _most_informative(training.values[:, x], training.seen[x], n)
        for x, n in zip(tasks, most, strict=False)
    ]

    def weighted(size: int) -> ItemSelection:
        counts, items, weights = dealt(tasks, size), [], []
        for own, (order, slope), count in zip(tasks, orders, counts, strict=False):
            # The sum weighted by discrimination holds all that the answers say of ability.
            items.append(chosen := own[order[:count]])
            sums = (training.values[:, chosen] - training.means[chosen]) @ slope[order[:count]]
            scale = sums @ training.values[:, own].mean(axis=1) / (sums @ sums or 1)
            weights.append(slope[order[:count]] * scale / len(counts))
        return _corrected(training, np.concatenate(items), np.concatenate(weights))

    return [weighted(size) for size in sizes]


def _corrected(training: Training, items: Ints, weights: Floats) -> ItemSelection:
    """The steepest items have a sum that is no straight line in the score. A ridge regression takes up the rest."""
    deviations = training.values[:, items] - training.means[items]
    missed, products = training.full - training.full.mean() - deviations @ weights, deviations.T @ deviations
    penalty = np.eye(len(items)) * (products.diagonal().mean() or 1)
    return ItemSelection(items, weights + np.linalg.solve(products + penalty, deviations.T @ missed))


def _most_informative(values: Floats, seen: Floats, count: int) -> tuple[list[int], Floats]:
    """Of one task, with all its items' discriminations. Each step most narrows the systems' expected scores."""
    # Scores between the lowest and the highest count as partial credit.
    ability, slope, easiness = fit((values - values.min()) / (np.ptp(values) or 1))
    chance, slope = expit(np.outer(ability, slope) + easiness), slope.clip(0)
    information = slope**2 * chance * (1 - chance) * seen
    # Near the floor and the ceiling, an error in ability hardly moves the score.
    stakes = (slope * chance * (1 - chance)).mean(axis=1, keepdims=True) ** 2
    precision = np.ones((len(ability), 1))
    order: list[int] = []
    for _ in range(count):
        variances = (stakes / (precision + information)).sum(axis=0)
        variances[order] = np.inf
        order.append(best := int(variances.argmin()))
        precision += information[:, [best]]
    return order, slope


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
