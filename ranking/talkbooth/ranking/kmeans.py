"""k-means on one thread."""

import functools
from typing import Any

from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from talkbooth.ranking.arrays import Floats


def k_means(points: Floats, clusters: int, weights: ArrayLike | None = None, **options: Any) -> Any:
    """A fitted `sklearn.cluster.KMeans`.

    Its steps here are short. OpenMP's and the BLAS's threads spin between them, for ten times the work itself.
    """
    from sklearn.cluster import KMeans

    with _thread_pools().limit(limits=1):
        return KMeans(clusters, **options).fit(points, sample_weight=weights)


# It knows only the libraries that were loaded when it was made.
_thread_pools = functools.cache(ThreadpoolController)
