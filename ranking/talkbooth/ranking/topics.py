"""Clusters among the vectors of texts, and the words that tell the clusters apart."""

from collections.abc import Sequence

import numpy as np

from talkbooth.ranking.arrays import Floats, Ints
from talkbooth.ranking.errors import RankingError
from talkbooth.ranking.kmeans import k_means

_MOST_TOPICS = 10
_TEXTS_PER_TOPIC = 3
_MOST_COMPARED = 2000


def best_clusters(vectors: Floats, count: int | None, seed: int) -> tuple[float, Ints]:
    """The silhouette and each row's cluster, by k-means with this `count`, or else the one that parts them best."""
    from sklearn.metrics import silhouette_score
    from sklearn.metrics.pairwise import cosine_distances

    # Texts that differ only in case get one vector.
    most = len(np.unique(vectors.round(6), axis=0)) - 1
    if most < (count or 2):
        raise RankingError(
            f"These questions allow {most} topics at most.{' Lower --count.' if most > 1 else ''}"
        )
    sizes = [count] if count else range(2, min(_MOST_TOPICS, len(vectors) // _TEXTS_PER_TOPIC, most) + 1)
    sample = np.random.RandomState(seed).permutation(len(vectors))[:_MOST_COMPARED]
    distances = cosine_distances(vectors[sample])
    fits = (k_means(vectors, size, n_init=10, random_state=seed).labels_ for size in sizes)
    scored = ((float(silhouette_score(distances, fit[sample], metric="precomputed")), fit) for fit in fits)
    return max(scored, key=lambda each: each[0])


def telling_words(documents: Sequence[str], most: int) -> list[tuple[str, ...]]:
    """For each document, the words that are common in it and rare in the others."""
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(stop_words="english", token_pattern=r"\b[^\W\d_]{3,}\b")
    if not any(map(counter.build_analyzer(), documents)):
        return [()] * len(documents)
    counts = counter.fit_transform(documents).toarray()
    weights, words = counts**2 / counts.sum(axis=0), counter.get_feature_names_out()
    return [tuple(str(words[x]) for x in np.argsort(-row, kind="stable")[:most] if row[x]) for row in weights]
