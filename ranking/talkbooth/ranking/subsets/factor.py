"""Greedy selection under a factor model.

Scores are taken as Gaussian with covariance LL' + diag(noise). Each step adds the item that most reduces the
variance of the full score given the items so far, and the weights are those of its conditional mean.

Among thousands of items, some fit a handful of systems perfectly by luck. So the fewer the systems, the more
alike a task's items are taken to be, and the fewer of them each step may choose from. With a handful of systems
it is not used at all.

Two things keep it from doing worse than a draw by lot. The rare huge scores of an error rate would pass for the
noise of every item, so they are capped while fitting. And a conditional mean pulls a new system towards the known
ones, all the way if items are noisy, so the weights are scaled until a point of full score moves the estimate by a
point.
"""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from talkbooth.ranking.arrays import Floats
from talkbooth.ranking.subsets.training import ItemSelection, Training

_MOST_FACTORS = 100
# The share of a task's scores that is capped, at each end.
_TAIL = 0.01
# These count systems, and were set by held-out error on HELM Lite with 5 to 55 of them.
# An item's own loadings, and its own noise, count as much as its task's with this many.
_TRUST_LOADINGS, _TRUST_NOISE = 30, 10
# With this many, the fitted model counts as much as one where a task's items are all alike.
_TRUST_MODEL = 12
# Up to this many, nothing is gained. Beyond, a step's candidates grow in number with the fourth power.
TOO_FEW_SYSTEMS = 8


def by_factors(training: Training, sizes: Sequence[int], random: np.random.Generator) -> list[ItemSelection]:
    loadings, noise = _fit(_capped(training))
    target, own = loadings.T @ training.share, training.share * noise
    offered = math.ceil((len(training.values) / TOO_FEW_SYSTEMS) ** 4)
    # The loadings times the covariance of the factors, given the items so far.
    left = loadings.copy()
    order: list[int] = []
    for step in range(max(sizes)):
        # The lowest of these are a draw without replacement, in proportion to the items' shares.
        lots = random.exponential(1 / training.share)
        lots[order] = np.inf
        count = min(offered, len(lots) - step)
        candidates = np.argpartition(lots, count - 1)[:count]
        variances = np.einsum("ij,ij->i", left, loadings) + noise
        gains = (left @ target + own) ** 2 / variances
        order.append(best := int(candidates[gains[candidates].argmax()]))
        left -= np.outer(loadings @ left[best], left[best] / variances[best])

    def weighted(size: int) -> ItemSelection:
        items = np.array(order[:size])
        covariance = loadings[items] @ loadings[items].T + np.diag(noise[items])
        with_full = loadings[items] @ target + own[items]
        weights = np.linalg.solve(covariance, with_full)
        return ItemSelection(
            items, weights * (target @ target + own @ training.share) / (weights @ with_full)
        )

    return [weighted(size) for size in sizes]


def _capped(training: Training) -> Training:
    values = training.values.copy()
    for part in (training.task == task for task in np.unique(training.task)):
        values[:, part] = values[:, part].clip(*np.quantile(values[:, part], [_TAIL, 1 - _TAIL]))
    return dataclasses.replace(training, values=values)


def _fit(training: Training) -> tuple[Floats, Floats]:
    """Principal factors, each shrunk by its size against the average one, so that no rank has to be chosen."""
    systems = len(training.values)
    _, task, counts = np.unique(training.task, return_inverse=True, return_counts=True)

    def usual(values: Floats) -> Floats:
        """For each item, the mean over its task."""
        return np.asarray((np.bincount(task, values) / counts)[task])

    centred = (training.values - training.means) / np.sqrt(systems - 1)
    sizes, directions = np.linalg.eigh((centred * training.share) @ centred.T)
    sizes, variance = sizes.clip(0), (centred**2).sum(axis=0)
    factors = (directions * np.sqrt(sizes / (sizes + (sizes.mean() or 1))))[:, -_MOST_FACTORS:]
    own = centred.T @ factors
    noise = variance - (own**2).sum(axis=1)
    noise += (0.03 + _TRUST_NOISE / systems) * usual(noise)

    alike = np.column_stack([usual(row) for row in centred]) @ directions[:, -_MOST_FACTORS:]
    spread = np.sqrt(variance + 0.1 * usual(variance)) + 1e-300
    typical = alike @ (directions[:, -_MOST_FACTORS:].T @ factors) * (spread / usual(spread))[:, None]
    fitted = (systems * own + _TRUST_LOADINGS * typical) / (systems + _TRUST_LOADINGS)

    trust = systems**2 / (systems**2 + _TRUST_MODEL**2)
    noise = trust * noise + (1 - trust) * usual(variance - (alike**2).sum(axis=1))
    # A filled gap shows none of its item's noise, and an item with gaps may be missing next time too.
    noise = (noise + (1 - training.seen) * usual(noise)) / training.seen.clip(0.1)
    loadings = np.hstack([np.sqrt(trust) * fitted, np.sqrt(1 - trust) * alike])
    return loadings, noise + 1e-9 * (noise.max() or 1)
