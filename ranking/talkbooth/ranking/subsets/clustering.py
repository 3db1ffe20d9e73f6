"""Selection by k-means: the item nearest each centre stands for its cluster, and has its weight."""

from collections.abc import Sequence

import numpy as np

from talkbooth.ranking.kmeans import k_means
from talkbooth.ranking.subsets.training import ItemSelection, Training


def by_clusters(
    kinds: Sequence[str], training: Training, sizes: Sequence[int], random: np.random.Generator
) -> list[ItemSelection]:
    """`kinds` are "scores" and the names of embeddings. Each counts equally, however many columns it has."""
    known = {"scores": training.values.T, **training.embeddings}
    blocks = [known[kind] for kind in kinds if kind in known]
    points = np.hstack([x / (np.sqrt(x.var(axis=0).sum()) or 1) for x in blocks])
    distinct, which = np.unique(points.round(6), axis=0, return_inverse=True)
    mass, seed = np.bincount(which, training.share), int(random.integers(2**31))
    choices = []
    for size in sizes:
        if size < len(distinct):
            means = k_means(distinct, size, mass, n_init=1, max_iter=30, random_state=seed)
            cluster = means.labels_[which]
            distance = ((points - means.cluster_centers_[cluster]) ** 2).sum(axis=1)
        else:
            cluster, distance = which, np.zeros(len(which))
        nearest_first = np.lexsort((random.random(len(which)), distance))
        _, firsts = np.unique(cluster[nearest_first], return_index=True)
        # With fewer clusters than items wanted, further items share their cluster's weight.
        items = np.concatenate([nearest_first[firsts], np.delete(nearest_first, firsts)])[:size]
        weights = np.bincount(cluster, training.share) / np.bincount(cluster[items]).clip(1)
        choices.append(ItemSelection(items, weights[cluster[items]]))
    return choices
