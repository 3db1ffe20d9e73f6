"""The ways to choose items, and the simple ones among them."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from talkbooth.ranking.arrays import Ints
from talkbooth.ranking.subsets.clustering import by_clusters
from talkbooth.ranking.subsets.factor import TOO_FEW_SYSTEMS, by_factors
from talkbooth.ranking.subsets.response_theory import by_information
from talkbooth.ranking.subsets.training import Embeddings, ItemSelection, Training, dealt

# Gives a choice for each size.
Method = Callable[[Training, Sequence[int], np.random.Generator], list[ItemSelection]]


def _random(training: Training, sizes: Sequence[int], random: np.random.Generator) -> list[ItemSelection]:
    order = random.permutation(len(training.task))
    return [ItemSelection(order[:size], np.full(size, 1 / size)) for size in sizes]


def _balanced(training: Training, sizes: Sequence[int], random: np.random.Generator) -> list[ItemSelection]:
    return _by_task(training, sizes, random.permutation(len(training.task)), lambda items, n: items[:n])


def _factor(training: Training, sizes: Sequence[int], random: np.random.Generator) -> list[ItemSelection]:
    return (by_factors if len(training.values) > TOO_FEW_SYSTEMS else _balanced)(training, sizes, random)


def _variance(training: Training, sizes: Sequence[int], random: np.random.Generator) -> list[ItemSelection]:
    order = np.lexsort((random.random(len(training.task)), -training.values.var(axis=0).round(12)))
    return _by_task(training, sizes, order, lambda items, n: items[:n])


def _difficulty(training: Training, sizes: Sequence[int], random: np.random.Generator) -> list[ItemSelection]:
    def spread(items: Ints, count: int) -> Ints:
        return items[((np.arange(count) + 0.5) * len(items) / count).astype(np.intp)]

    return _by_task(training, sizes, np.lexsort((random.random(len(training.task)), training.means)), spread)


def _by_task(
    training: Training, sizes: Sequence[int], order: Ints, pick: Callable[[Ints, int], Ints]
) -> list[ItemSelection]:
    """Deal each size out to the tasks in turn, and let `pick` take that many of a task's items in `order`."""
    tasks = [order[training.task[order] == task] for task in dict.fromkeys(training.task[order].tolist())]
    choices = []
    for size in sizes:
        parts = [pick(tasks[task], int(count)) for task, count in enumerate(dealt(tasks, size))]
        weights = [np.full(len(part), 1 / (len(part) * len(parts))) for part in parts]
        choices.append(ItemSelection(np.concatenate(parts), np.concatenate(weights)))
    return choices


METHODS: dict[str, Method] = {
    "factor": _factor,
    "random": _random,
    "balanced": _balanced,
    "variance": _variance,
    "difficulty": _difficulty,
    "irt": by_information,
    "anchors": partial(by_clusters, ["scores"]),
    "text": partial(by_clusters, ["text"]),
    "acoustic": partial(by_clusters, ["acoustic"]),
    "combined": partial(by_clusters, ["scores", "text", "acoustic"]),
}
# These never look at a score, and differ most from one draw to the next.
BY_LOT = ("random", "balanced")


def possible(embeddings: Embeddings) -> list[str]:
    able = {"text": "text" in embeddings, "acoustic": "acoustic" in embeddings, "combined": bool(embeddings)}
    return [name for name in METHODS if able.get(name, True)]
