"""The model's design matrix, which is never formed.

A row's log-odds are the score of `first`, less that of `second`, plus each control times its effect.
Parameters are the scores and then the effects.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from talkbooth.ranking.arrays import Floats, Ints
from talkbooth.ranking.pairwise.vote_counts import VoteCounts, total


@dataclass(frozen=True)
class Design:
    models: int
    first: Ints
    second: Ints
    controls: tuple[Floats, ...] = ()

    @classmethod
    def of(cls, tally: VoteCounts) -> Self:
        return cls(len(tally.names), tally.first, tally.second, tuple(tally.controls.values()))

    @property
    def size(self) -> int:
        return self.models + len(self.controls)

    @cached_property
    def _cell(self) -> Ints:
        return self.first * self.models + self.second

    def rows(self, chosen: Ints) -> Self:
        controls = tuple(values[chosen] for values in self.controls)
        return type(self)(self.models, self.first[chosen], self.second[chosen], controls)

    def log_odds(self, parameters: Floats) -> Floats:
        odds = parameters[self.first] - parameters[self.second]
        for effect, values in zip(parameters[self.models :], self.controls, strict=True):
            odds += effect * values
        return odds

    def gradients(self, residual: Floats, cluster: Ints | None = None, clusters: int = 1) -> Floats:
        """X'residual for each cluster's rows."""
        start = np.zeros_like(self.first) if cluster is None else cluster * self.size
        cells = clusters * self.size
        sums = total(start + self.first, residual, cells)
        np.subtract.at(sums, start + self.second, residual)
        for place, values in enumerate(self.controls, self.models):
            sums += total(start + place, residual * values, cells)
        return sums.reshape(clusters, self.size)

    def information(self, weight: Floats, cluster: Ints | None = None, clusters: int = 1) -> Floats:
        """X'WX for each cluster's rows. The scores' part is the Laplacian of the comparison graph."""
        models, each = self.models, np.arange(self.models)
        cell = self._cell if cluster is None else cluster * models**2 + self._cell
        edges = total(cell, weight, clusters * models**2).reshape(clusters, models, models)
        matrices = np.zeros((clusters, self.size, self.size))
        matrices[:, :models, :models] = -edges - edges.transpose(0, 2, 1)
        matrices[:, each, each] = -matrices[:, :models].sum(axis=2)
        for place, values in enumerate(self.controls, models):
            matrices[:, place] = matrices[:, :, place] = self.gradients(weight * values, cluster, clusters)
        return matrices

    def inverse_root(self, weight: Floats) -> Floats:
        """R, with a column fewer than rows, such that R @ R.T is the covariance when scores sum to zero."""
        matrix = self.information(weight)[0]
        # Holding the best-known model at zero leaves a matrix that can be factored without a rank cut-off.
        free = np.arange(self.size) != np.argmax(np.diag(matrix)[: self.models])
        root = np.zeros((self.size, self.size - 1))
        root[free] = np.linalg.inv(np.linalg.cholesky(matrix[np.ix_(free, free)])).T
        root[: self.models] -= root[: self.models].mean(axis=0)
        return root

    def variances(self, covariance: Floats) -> Floats:
        """The variance of each row's log-odds."""
        scores = covariance[: self.models, : self.models]
        own = np.diag(scores)
        variance: Floats = (own[:, None] + own - 2 * scores).ravel()[self._cell]
        for place, values in enumerate(self.controls, self.models):
            column = covariance[place].copy()
            column[: self.models] *= 2
            variance += values * self.log_odds(column)
        return variance
