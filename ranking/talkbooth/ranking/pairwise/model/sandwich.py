"""Cluster sandwiches for every contrast at once. A cluster is a participant, an item, or one of each.

CR2 is worked in the space of the parameters rather than of the votes. With R from `inverse_root`, a cluster
with information F and gradient u has leverage B = R'FR, and moves the parameters by R (I - B)^(-1/2) R'u. The
variance of a contrast is the sum of its squared moves.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from talkbooth.ranking.arrays import Flags, Floats, Ints
from talkbooth.ranking.pairwise.model.design import Design
from talkbooth.ranking.pairwise.vote_counts import VoteCounts, how_many, total

# Among more than _CROWD clusters, those with less leverage than _LIGHT skip the CR2 adjustment.
_CROWD = 100
_LIGHT = 0.02
# The most multiplications spent on exact degrees of freedom, and the most numbers held in one batch.
_EXACT_WORK = 2e8
_BATCH = 200_000
# A table of clusters by parameters is held whole if it has at most this many cells for each row of votes.
_DENSE = 6


@dataclass(frozen=True)
class Linearised:
    """Each row's information and residual at the fitted parameters."""

    design: Design
    weight: Floats
    residual: Floats
    root: Floats

    @classmethod
    def at(cls, tally: VoteCounts, parameters: Floats) -> Self:
        design = Design.of(tally)
        rows = tally if tally.controls else tally.pooled
        summary = Design.of(rows)
        gap = summary.log_odds(parameters)
        p, q = expit(gap), expit(-gap)
        root = summary.inverse_root(rows.votes * p * q)
        if not tally.controls:
            chances = expit(parameters[:, None] - parameters)
            p, q = chances.ravel()[tally.cell], chances.T.ravel()[tally.cell]
        return cls(design, tally.votes * p * q, tally.won * q - tally.lost * p, root)

    @property
    def covariance(self) -> Floats:
        return self.root @ self.root.T


def contrasts(covariance: Floats) -> Floats:
    """The variance of each parameter and each difference, for one covariance matrix or a stack of them."""
    size = covariance.shape[-1]
    first, second, cell = _above_diagonal(size)
    own = np.diagonal(covariance, axis1=-2, axis2=-1)
    shared = covariance.reshape(*covariance.shape[:-2], size**2).take(cell, axis=-1)
    return np.concatenate([own, own.take(first, axis=-1) + own.take(second, axis=-1) - 2 * shared], axis=-1)


def cr1(model: Linearised, cluster: Ints, rows: Flags | None = None) -> Floats:
    """The plain sandwich's variances with the factor G / (G - 1), or the part of them from some rows."""
    design, clusters = model.design, how_many(cluster)
    residual = model.residual if rows is None else model.residual * rows
    if clusters * design.size <= _DENSE * len(cluster):
        dense = design.gradients(residual, cluster, clusters)
        meat = dense.T @ dense
    else:
        # A row that is alone in its cluster needs no table at all.
        alone = (np.bincount(cluster) == 1)[cluster]
        rest = np.flatnonzero(~alone)
        meat = design.information(residual**2 * alone)[0]
        meat += _sparse_meat(design.rows(rest), residual[rest], cluster[rest], clusters)
    return contrasts(model.covariance @ meat @ model.covariance) * clusters / (clusters - 1)


def cr2(model: Linearised, cluster: Ints, plain: Floats | None = None) -> tuple[Floats, Floats]:
    """CR2 variances and their Satterthwaite degrees of freedom. `plain` is `cr1`, if that is at hand."""
    covariance, clusters = model.covariance, how_many(cluster)
    fisher = contrasts(covariance)
    leverage = _leverage_bound(model, cluster) if clusters > _CROWD else np.ones(clusters)
    light = leverage < _LIGHT

    variance, seen, spread = _adjusted(model, cluster, ~light)

    def part(factor: Floats) -> Floats:
        """Each contrast's Fisher variance, with each cluster's part of it multiplied by a factor."""
        return contrasts(
            covariance @ model.design.information(model.weight * factor[cluster])[0] @ covariance
        )

    if light.all():
        variance, seen = cr1(model, cluster) if plain is None else plain, fisher
    elif light.any():
        variance, seen = variance + cr1(model, cluster, light[cluster]), seen + part(light.astype(np.float64))
    if light.any():
        # No cluster's part of a variance is more than its leverage times the whole.
        spread = spread + fisher * part(leverage * light / (1 - _LIGHT))

    # What rests on one cluster alone leaves no residual, so the sandwich misses it. It is added at its
    # size for independent votes, with the fewest degrees of freedom that there can be.
    unseen = np.maximum(fisher - seen, 0)
    return variance + unseen, np.clip(fisher**2 / (spread + unseen**2), 1, clusters - 1)


def _sparse_meat(design: Design, residual: Floats, cluster: Ints, clusters: int) -> Floats:
    places = [np.full(len(cluster), place) for place in range(design.models, design.size)]
    parts = [residual, -residual, *(residual * values for values in design.controls)]
    where = (np.tile(cluster, len(parts)), np.concatenate([design.first, design.second, *places]))
    gradients = csr_array((np.concatenate(parts), where), (clusters, design.size))
    return np.asarray((gradients.T @ gradients).toarray())


@lru_cache(maxsize=8)
def _above_diagonal(size: int) -> tuple[Ints, Ints, Ints]:
    first, second = np.triu_indices(size, 1)
    return first, second, first * size + second


def _leverage_bound(model: Linearised, cluster: Ints) -> Floats:
    """An upper bound on the largest eigenvalue of each cluster's leverage, without forming it."""
    design, weight, root, clusters = model.design, model.weight, model.root, how_many(cluster)
    trace = total(cluster, weight * design.variances(model.covariance), clusters)
    if design.controls or trace.max() < _LIGHT or clusters * design.size > _DENSE * len(cluster):
        return trace
    # A Laplacian is at most twice its diagonal, which is tighter for a cluster that holds many models.
    start, cells = cluster * design.size, clusters * design.size
    degrees = total(start + design.first, weight, cells) + total(start + design.second, weight, cells)
    degrees = degrees.reshape(clusters, -1)
    degree = degrees.sum(axis=0)
    scale = np.linalg.eigvalsh(root.T * degree @ root)[-1]
    return np.asarray(np.minimum(trace, 2 * scale * (degrees / degree).max(axis=1)))


def _adjusted(model: Linearised, cluster: Ints, chosen: Flags) -> tuple[Floats, Floats, Floats]:
    """These clusters' part of each contrast's CR2 variance.

    Also that part's mean and half its variance if votes were independent: Satterthwaite's two moments.
    """
    root, size, clusters = model.root, len(model.root), int(chosen.sum())
    count = size * (size + 1) // 2
    variance, seen, own, lengths, squares, largest = np.zeros((6, count))
    exact = count * clusters * size * min(clusters, size) <= _EXACT_WORK
    overlaps = []
    for matrices, gradients in _batches(model, cluster, chosen):
        values, vectors = np.linalg.eigh(root.T @ matrices @ root)
        values = np.where(values < 1 - 1e-8, np.maximum(values, 0), np.nan)[:, None, :]
        inflate, values = np.nan_to_num((1 - values) ** -0.5), np.nan_to_num(values)
        axes = root @ vectors
        across = axes.transpose(0, 2, 1)
        moves = ((axes * inflate) @ (across @ gradients[:, :, None]))[:, :, 0]
        variance += contrasts(moves.T @ moves)
        share = contrasts((axes * values) @ across)
        seen += share.sum(axis=0)
        own += (share**2).sum(axis=0)
        # Residuals are correlated across clusters through the shared fit. For contrast c, the
        # covariance of two clusters' moves is minus the dot product of their vectors c'overlap.
        length = contrasts((axes * (values * inflate) ** 2) @ across)
        squares += (length**2).sum(axis=0)
        if exact:
            overlaps.append((axes * values * inflate) @ vectors.transpose(0, 2, 1))
        else:
            lengths += length.sum(axis=0)
            largest = np.maximum(largest, (share + length).max(axis=0))
    # The bound overstates the sum, and so errs towards fewer degrees of freedom.
    products = (
        _squared_products(np.concatenate(overlaps)) if overlaps else lengths * np.minimum(lengths, largest)
    )
    return variance, seen, own + np.maximum(products - squares, 0)


def _batches(model: Linearised, cluster: Ints, chosen: Flags) -> Iterator[tuple[Floats, Floats]]:
    """Stacks of the chosen clusters' information matrices and gradients."""
    clusters, per_batch = int(chosen.sum()), max(1, _BATCH // model.design.size**2)
    if not clusters:
        return
    rows = np.flatnonzero(chosen[cluster])
    number = (np.cumsum(chosen) - 1)[cluster[rows]]
    # The smallest type that holds them, since NumPy sorts short integers in linear time.
    batch = (number // per_batch).astype(np.min_scalar_type(clusters // per_batch))
    order = np.argsort(batch, kind="stable")
    for index, own in enumerate(np.split(order, np.cumsum(np.bincount(batch))[:-1])):
        taken, slot = rows[own], number[own] - index * per_batch
        design, size = model.design.rows(taken), min(per_batch, clusters - index * per_batch)
        yield (
            design.information(model.weight[taken], slot, size),
            design.gradients(model.residual[taken], slot, size),
        )


def _squared_products(overlaps: Floats) -> Floats:
    """For each contrast, the sum over all pairs of clusters of their squared dot product."""
    by_model = overlaps.transpose(1, 0, 2)
    if by_model.shape[1] > by_model.shape[2]:
        # The sum is the same for either Gram matrix, so the smaller is formed.
        by_model = by_model.transpose(0, 2, 1)
    by_model = np.ascontiguousarray(by_model)

    def summed(stack: Floats) -> Floats:
        return np.asarray(((stack @ stack.transpose(0, 2, 1)) ** 2).sum(axis=(1, 2)))

    differences = (summed(by_model[i] - by_model[i + 1 :]) for i in range(len(by_model) - 1))
    return np.concatenate([summed(by_model), *differences])
