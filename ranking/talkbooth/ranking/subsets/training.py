"""What a method may look at, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from talkbooth.ranking.arrays import Floats, Ints, mean_of_known

Embeddings = dict[str, Floats]
"""Under "text", "acoustic", both or neither, a row for each item."""


@dataclass(frozen=True)
class Training:
    """The training systems' scores with gaps filled, on the items that may be chosen.

    `columns` are those items' places in the whole table, and `seen` the share of systems that really had each.
    """

    values: Floats
    full: Floats
    task: Ints
    columns: Ints
    seen: Floats
    embeddings: Embeddings

    @cached_property
    def share(self) -> Floats:
        """Each item's weight in the mean of task means."""
        sizes = np.bincount(self.task)
        return np.asarray(1 / (sizes[self.task] * np.count_nonzero(sizes)))

    @cached_property
    def means(self) -> Floats:
        return np.asarray(self.values.mean(axis=0))


@dataclass(frozen=True)
class ItemSelection:
    """Places among a Training's items, and their weights."""

    items: Ints
    weights: Floats


@dataclass(frozen=True)
class Estimator:
    """The estimate is `base`, plus the weighted sum of how far a system's scores lie from `means`."""

    columns: Ints
    means: Floats
    weights: Floats
    base: float

    def deviations(self, values: Floats) -> Floats:
        """For systems by all items. A gap deviates as the system's other items do, on weighted average."""
        found = values[:, self.columns] - self.means
        known = ~np.isnan(found)
        weights = known * (np.abs(self.weights) + 1e-12)
        typical = np.nansum(found * weights, axis=1) / np.where(
            known.any(axis=1), weights.sum(axis=1), np.nan
        )
        return np.where(known, found, typical[:, None])

    def estimate(self, values: Floats) -> Floats:
        """NaN for a system that has none of the items."""
        return self.base + self.deviations(values) @ self.weights


def estimator(training: Training, choice: ItemSelection) -> Estimator:
    return Estimator(
        training.columns[choice.items],
        training.means[choice.items],
        choice.weights,
        float(training.full.mean()),
    )


def prepare(values: Floats, full: Floats, task: Ints, embeddings: Embeddings, size: int) -> Training:
    """Fill each gap with the item's level plus the system's level on that task.

    An item that far fewer systems have than is usual is not offered, unless `size` needs it.
    """
    known = ~np.isnan(values)
    filled = values.copy()
    for part in (task == each for each in np.unique(task[~known.all(axis=0)])):
        block, levels = values[:, part], np.zeros((len(values), 1))
        for _ in range(5):
            means = np.nan_to_num(mean_of_known(block - levels, 0), nan=float(np.nanmean(block)))
            levels = mean_of_known(block - means, 1)[:, None]
        guesses = np.clip(means + levels, np.nanmin(block), np.nanmax(block))
        filled[:, part] = np.where(known[:, part], block, guesses)
    seen = known.mean(axis=0)
    columns = np.flatnonzero(seen >= min(np.median(seen) / 2, np.sort(seen)[-size]))
    offered = {kind: rows[columns] for kind, rows in embeddings.items()}
    return Training(filled[:, columns], full, task[columns], columns, seen[columns], offered)


def dealt(tasks: Sequence[Ints], size: int) -> Ints:
    """How many of each task's items are taken, if `size` is dealt out to the tasks in turn."""
    owners = np.repeat(np.arange(len(tasks)), [len(items) for items in tasks])
    turns = np.argsort(np.concatenate([np.arange(len(items)) for items in tasks]), kind="stable")
    return np.bincount(owners[turns[:size]])
