"""Bradley-Terry scores from counts: P(i beats j) = expit(score_i - score_j), a tie being half a win."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, log_expit

from talkbooth.ranking._results import RankingError
from talkbooth.ranking._tally import Floats, Ints, Tally, total

_MAX_STEPS = 1000
_LONGEST_STEP = 4.0
_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Fit:
    """Scores that sum to zero, and which of them no finite maximum fixes."""

    scores: Floats
    provisional: NDArray[np.bool_]


def groups(tally: Tally) -> list[Ints]:
    """The sets of models that votes connect, largest first."""
    met = np.zeros((len(tally.names),) * 2, bool)
    met[tally.first, tally.second] = True
    count, label = connected_components(csr_array(met), directed=False)
    return sorted((np.flatnonzero(label == x) for x in range(count)), key=lambda x: (-len(x), x[0]))


def fit(tally: Tally) -> Fit:
    """Fit one connected group.

    The likelihood has a finite maximum only if every model reaches every other by a chain of wins or ties.
    Otherwise it still fixes the differences inside each block for which that holds. Those are kept, and
    only the gaps between blocks, which would be infinite, are bias-reduced.
    """
    pairs = tally.pooled()
    size = len(pairs.names)
    won, lost = pairs.wins + pairs.ties / 2, pairs.losses + pairs.ties / 2
    beat = np.zeros((size, size), bool)
    beat[pairs.first, pairs.second] = won > 0
    beat[pairs.second, pairs.first] = lost > 0
    blocks, block = connected_components(csr_array(beat), connection="strong")
    sizes = np.bincount(block)

    scores = np.zeros(size)
    for label in np.flatnonzero(sizes > 1):
        members = np.flatnonzero(block == label)
        part = pairs.among(members)
        half = part.ties / 2
        scores[members] = _newton(len(members), part.first, part.second, part.wins + half, part.losses + half)
    if blocks == 1:
        return Fit(scores, np.zeros(size, bool))

    across = block[pairs.first] != block[pairs.second]
    i, j = pairs.first[across], pairs.second[across]
    offset = scores[i] - scores[j]
    scores += _newton(blocks, block[i], block[j], won[across], lost[across], offset, firth=True)[block]
    largest = sizes == sizes.max()
    provisional = ~largest[block] if largest.sum() == 1 else np.ones(size, bool)
    return Fit(scores - scores.mean(), provisional)


def diluted(tally: Tally, share: float) -> Floats:
    """The scores if every pair had this share more votes, evenly split."""
    pairs = tally.pooled()
    extra = (pairs.ties + share * pairs.votes) / 2
    return _newton(len(pairs.names), pairs.first, pairs.second, pairs.wins + extra, pairs.losses + extra)


def information(size: int, first: Ints, second: Ints, weight: Floats) -> Floats:
    """The information matrix of the scores, which is the Laplacian of the weighted comparison graph."""
    edges = total(first * size + second, weight, size**2).reshape(size, size)
    edges = edges + edges.T
    return np.asarray(np.diag(edges.sum(axis=1)) - edges)


def inverse_root(matrix: Floats) -> Floats:
    """R, with one column fewer than rows, such that R @ R.T is the covariance of scores that sum to zero."""
    # Holding the best-known model at zero leaves a matrix that can be factored without a rank cut-off.
    free = np.arange(len(matrix)) != np.argmax(np.diag(matrix))
    root = np.zeros((len(matrix), len(matrix) - 1))
    root[free] = np.linalg.inv(np.linalg.cholesky(matrix[np.ix_(free, free)])).T
    return np.asarray(root - root.mean(axis=0))


def gap_variance(covariance: Floats, first: Ints, second: Ints) -> Floats:
    """The variance of each `first` less its `second`, for one covariance matrix or a stack of them."""
    own = covariance[..., first, first] + covariance[..., second, second]
    return own - 2 * covariance[..., first, second]


def _newton(
    size: int,
    first: Ints,
    second: Ints,
    won: Floats,
    lost: Floats,
    offset: Floats | float = 0.0,
    *,
    firth: bool = False,
) -> Floats:
    """Maximise the likelihood, or with `firth` the likelihood times the Jeffreys prior."""
    scores = np.zeros(size)
    for _ in range(_MAX_STEPS):
        gap = scores[first] - scores[second] + offset
        p, q = expit(gap), expit(-gap)
        up, down = won, lost
        if firth:
            # The prior's gradient is that of extra votes, split evenly, as many as the pair's leverage.
            weight = (won + lost) * p * q
            root = inverse_root(information(size, first, second, weight))
            leverage = weight * gap_variance(root @ root.T, first, second)
            up, down = won + leverage / 2, lost + leverage / 2
        residual = up * q - down * p
        gradient = total(first, residual, size) - total(second, residual, size)
        root = inverse_root(information(size, first, second, (up + down) * p * q))
        step = root @ (root.T @ gradient)
        # Rounding in the gradient grows with the counts, so the step is also judged in standard errors.
        if np.abs(step).max() < _TOLERANCE or step @ gradient < _TOLERANCE**2:
            return np.asarray(scores + step)
        move = step[first] - step[second]
        scores += step * _step_length(gap, move, up, down)
    raise RankingError("The fit did not converge. Check the counts for values that are far too large.")


def _step_length(gap: Floats, move: Floats, won: Floats, lost: Floats) -> float:
    """The share of a Newton step to take so that the likelihood rises."""

    def likelihood(at: Floats) -> float:
        return float(won @ log_expit(at) + lost @ log_expit(-at))

    longest = float(np.abs(move).max())
    length = min(1.0, _LONGEST_STEP / longest)
    # Over half a unit the curvature changes by less than a factor of two, so such a step always gains.
    while length * longest > 0.5 and likelihood(gap + length * move) < likelihood(gap):
        length /= 2
    return length
