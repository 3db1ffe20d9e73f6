"""A linear mixed model of votes, held as sums so that it can be refitted for thousands of orders of the systems.

A vote is 1, 1/2 or 0 for side A. It is one half, plus a lean to side A, plus the participant's own lean (random),
plus the difference between the two systems' predictors times their effects.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.sparse.csgraph import connected_components

from talkbooth.ranking.arrays import Floats, Ints


@dataclass(frozen=True)
class Ballots:
    """Votes between numbered systems. `sided` is whether side A is the one that came first."""

    first: Ints
    second: Ints
    outcome: Floats
    count: Floats
    participant: Ints | None
    sided: bool

    def among(self, systems: Ints) -> "Ballots":
        """The votes between these systems, which are numbered anew. `systems` is sorted."""
        kept = np.isin(self.first, systems) & np.isin(self.second, systems)
        return Ballots(
            np.searchsorted(systems, self.first[kept]),
            np.searchsorted(systems, self.second[kept]),
            self.outcome[kept],
            self.count[kept],
            None if self.participant is None else self.participant[kept],
            self.sided,
        )


@dataclass(frozen=True)
class Fits:
    """One entry for each set of predictors. `se` comes from how the systems scatter, not how the votes do."""

    effects: Floats
    se: Floats
    r2: Floats


@dataclass(frozen=True)
class MixedModel:
    """Sums of products of the systems' indicators and the votes, with the leans taken out.

    `ratio` is the participants' variance over the residual one, or None where they have no effect in the model.
    It is fitted once, with a free `strength` for every system, so no order of the systems can change it.
    """

    information: Floats
    totals: Floats
    squares: float
    plain: Floats
    strength: Floats
    ratio: float | None
    votes: int
    lean: bool

    def fit(self, predictors: Floats) -> Fits:
        """Generalised least squares for a stack of tables of systems by predictors."""
        x = predictors - predictors.mean(axis=1, keepdims=True)
        _, systems, width = x.shape
        weighted = x.mT @ self.information
        # Each effect is a weighted sum of the strengths.
        weights = _inverse(weighted @ x) @ weighted
        effects = weights @ self.strength
        along = x.mT @ self.strength
        left = self.strength @ self.strength - np.einsum("pi,pij,pj->p", along, _inverse(x.mT @ x), along)
        scatter = left.clip(0) / (systems - 1 - width)
        se = np.sqrt(scatter[:, None] * (weights**2).sum(axis=2))
        return Fits(effects, se, self._r2((x @ effects[:, :, None])[:, :, 0], width))

    @property
    def ceiling(self) -> float:
        """The marginal R² of knowing every system's strength, which no benchmark can pass."""
        return float(self._r2(self.strength[None], len(self.strength) - 1)[0])

    def _r2(self, fitted: Floats, width: int) -> Floats:
        """Nakagawa and Schielzeth's marginal R²: the predictors' variance over that plus the random variances."""
        fixed = ((fitted @ self.plain) * fitted).sum(axis=1) / self.votes
        residual = (self.squares - fitted @ self.totals).clip(1e-12) / (self.votes - width - self.lean)
        return np.asarray(fixed / (fixed + residual * (1 + (self.ratio or 0))))


def mixed_model(ballots: Ballots, systems: int) -> MixedModel | None:
    """None unless the votes link all the systems, and outnumber them."""
    size, votes = len(ballots.first), int(ballots.count.sum())
    rows = np.arange(size)
    met = sparse.coo_array((ballots.count, (ballots.first, ballots.second)), shape=(systems, systems))
    if votes <= systems or connected_components(met, directed=False)[0] > 1:
        return None
    # Columns: the systems, the lean to side A, the vote.
    places = np.concatenate(
        [ballots.first, ballots.second, np.full(size, systems), np.full(size, systems + 1)]
    )
    entries = np.concatenate([np.ones(size), -np.ones(size), np.ones(size), ballots.outcome - 0.5])
    table = sparse.csr_array((entries, (np.tile(rows, 4), places)), shape=(size, systems + 2))
    products = (table.T @ (table * ballots.count[:, None])).toarray()
    # Where sides follow from the systems, a lean cannot be told from their strengths.
    lean = ballots.sided and bool(np.linalg.matrix_rank(products[1:-1, 1:-1]) == systems)
    ratio, sums = None, products
    if ballots.sided and ballots.participant is not None:
        _, people = np.unique(ballots.participant, return_inverse=True)
        if 1 < people.max() + 1 < votes:
            own = (sparse.csr_array((ballots.count, (people, rows))) @ table).toarray()
            ratio, sums = _restricted_likelihood(products, own, [*range(1, systems + lean)])
    if lean:
        sums = sums - np.outer(sums[systems], sums[systems]) / sums[systems, systems]
    information, totals = sums[:systems, :systems], sums[:systems, -1]
    strength = np.concatenate([[0], np.linalg.solve(information[1:, 1:], totals[1:])])
    plain = products[:systems, :systems]
    return MixedModel(
        information, totals, sums[-1, -1], plain, strength - strength.mean(), ratio, votes, lean
    )


def _restricted_likelihood(products: Floats, own: Floats, fixed: list[int]) -> tuple[float, Floats]:
    """The variance ratio by REML, and the products under it. `own` has each participant's column sums."""
    counts = own[:, -2]

    def whitened(ratio: float) -> Floats:
        return np.asarray(products - (own.T * (ratio / (1 + ratio * counts))) @ own)

    def deviance(log_ratio: float) -> float:
        sums = whitened(np.exp(log_ratio))
        square, right = sums[np.ix_(fixed, fixed)], sums[fixed, -1]
        residual = max(sums[-1, -1] - right @ np.linalg.solve(square, right), 1e-12)
        spread = np.log1p(np.exp(log_ratio) * counts).sum() + np.linalg.slogdet(square)[1]
        return float((counts.sum() - len(fixed)) * np.log(residual) + spread)

    ratio = float(np.exp(minimize_scalar(deviance, bounds=(-16, 6), method="bounded").x))
    return ratio, whitened(ratio)


def _inverse(stack: Floats) -> Floats:
    """An order of the systems can make two predictors equal, which the small ridge lets pass."""
    scale = np.trace(stack, axis1=1, axis2=2)[:, None, None]
    return np.asarray(np.linalg.inv(stack + 1e-12 * scale * np.eye(stack.shape[1])))
