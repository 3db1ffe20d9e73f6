import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_info, threadpool_limits

from talkbooth.ranking.kmeans import k_means


def test_no_thread_pool_spins_beside_a_fit_and_all_are_put_back(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    during, fit = [], KMeans.fit
    monkeypatch.setattr(KMeans, "fit", lambda *given, **more: during.append(threads()) or fit(*given, **more))
    with threadpool_limits(2):
        before = threads()
        labels = k_means(np.array([[0.0], [0.1], [5.0]]), 2, random_state=0).labels_
        assert (during, threads()) == ([{1}], before)
    assert labels[0] == labels[1] != labels[2]
