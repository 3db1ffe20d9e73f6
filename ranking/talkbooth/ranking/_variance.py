"""Standard errors and degrees of freedom for one group's scores and their differences.

CR2 is worked in the space of the scores rather than of the votes. With R from `inverse_root`, a participant
with information F and gradient u has leverage B = R'FR, and moves the scores by R (I - B)^(-1/2) R'u. The
variance of a contrast is the sum of its squared moves. docs/statistics.md has the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit, stdtrit

from talkbooth.ranking._fit import Fit, diluted, gap_variance, information, inverse_root
from talkbooth.ranking._tally import Floats, Ints, Tally, total

# A clustered error is never taken to be less than this share of the error for independent votes.
FLOOR = 2 / 3
# An interval holds the estimate that this many more participants with no preference would give.
_UNDECIDED = 2
# Among more than _CROWD participants, those with less leverage than _LIGHT skip the CR2 adjustment.
_CROWD = 200
_LIGHT = 0.01
# The most multiplications spent on exact degrees of freedom, and the most numbers held in one batch.
_EXACT_WORK = 2e9
_BATCH = 2_000_000


@dataclass(frozen=True)
class Errors:
    """One value per contrast: each score, then each difference in the order of `np.triu_indices`."""

    se: Floats
    df: Floats


@dataclass(frozen=True)
class _Linearised:
    """Each tally entry's information and residual at the fitted scores."""

    tally: Tally
    weight: Floats
    residual: Floats
    root: Floats


def independent(tally: Tally, fitted: Fit) -> Errors:
    """Errors from the Fisher information, which takes each vote as an independent win or loss."""
    root = _linearise(tally, fitted).root
    variance = _contrasts(root @ root.T)
    return Errors(np.sqrt(variance), np.full(len(variance), np.inf))


def clustered(tally: Tally, fitted: Fit) -> Errors:
    """CR2 errors by participant, with Satterthwaite degrees of freedom."""
    model = _linearise(tally, fitted)
    fisher = _contrasts(model.root @ model.root.T)
    leverage = _leverage_bound(model) if tally.people > _CROWD else np.ones(tally.people)
    light = leverage < _LIGHT

    variance, seen, spread = _cr2(model, np.flatnonzero(~light))
    if light.any():
        light_variance, light_seen = _cr1(model, light)
        variance, seen = variance + light_variance, seen + light_seen
        most = leverage[light].max()
        spread = spread + most / (1 - most) * fisher * light_seen

    # What rests on one participant alone leaves no residual, so the sandwich misses it. It is added at its
    # size for independent votes, with the fewest degrees of freedom that there can be.
    unseen = np.maximum(fisher - seen, 0)
    df = np.clip(fisher**2 / (spread + unseen**2), 1, tally.people - 1)
    # Unanimous votes have no spread to measure, so a provisional fit is never given credit for having little.
    floor = 1.0 if fitted.provisional.any() else FLOOR
    se = np.sqrt(np.maximum(variance + unseen, floor**2 * fisher))
    # Where votes are lopsided, a small panel often has none of the few people who disagree, and then the gap
    # is too large and its spread too small. The 95% interval is made to reach the estimate with them in it.
    shift = diluted(tally, _UNDECIDED / tally.people) - fitted.scores
    return Errors(
        np.maximum(se, np.sqrt(np.abs(_contrasts(np.outer(shift, shift)))) / stdtrit(df, 0.975)), df
    )


def cr1(tally: Tally, fitted: Fit) -> Floats:
    """The plain cluster sandwich's errors, with the factor G / (G - 1) and no floor."""
    variance, _ = _cr1(_linearise(tally, fitted), np.ones(tally.people, bool))
    return np.sqrt(np.maximum(variance, 0))


def _linearise(tally: Tally, fitted: Fit) -> _Linearised:
    gap = fitted.scores[tally.first] - fitted.scores[tally.second]
    p, q = expit(gap), expit(-gap)
    weight = tally.votes * p * q
    residual = (tally.wins + tally.ties / 2) * q - (tally.losses + tally.ties / 2) * p
    root = inverse_root(information(len(tally.names), tally.first, tally.second, weight))
    return _Linearised(tally, weight, residual, root)


def _contrasts(covariance: Floats) -> Floats:
    first, second = np.triu_indices(covariance.shape[-1], 1)
    scores = np.diagonal(covariance, axis1=-2, axis2=-1)
    return np.concatenate([scores, gap_variance(covariance, first, second)], axis=-1)


def _by_participant(tally: Tally, as_first: Floats, as_second: Floats) -> csr_array:
    shape = (tally.people, len(tally.names))
    firsts = csr_array((as_first, (tally.participant, tally.first)), shape)
    return firsts + csr_array((as_second, (tally.participant, tally.second)), shape)


def _leverage_bound(model: _Linearised) -> Floats:
    """An upper bound on the largest eigenvalue of each participant's leverage, without forming it."""
    tally, weight, root = model.tally, model.weight, model.root
    each = weight * gap_variance(root @ root.T, tally.first, tally.second)
    trace = total(tally.participant, each, tally.people)
    # A Laplacian is at most twice its diagonal, which is tighter for someone who heard many models.
    degree = tally.by_model(weight, weight)
    shares = _by_participant(tally, weight / degree[tally.first], weight / degree[tally.second])
    scale = np.linalg.eigvalsh(root.T * degree @ root)[-1]
    return np.asarray(np.minimum(trace, 2 * scale * shares.max(axis=1).toarray().ravel()))


def _cr1(model: _Linearised, chosen: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """These participants' part of each contrast's sandwich variance, and of its Fisher variance."""
    tally, covariance = model.tally, model.root @ model.root.T
    keep = chosen[tally.participant]
    gradients = _by_participant(tally, model.residual * keep, -model.residual * keep)
    meat = (gradients.T @ gradients).toarray() * tally.people / (tally.people - 1)
    expected = information(len(tally.names), tally.first, tally.second, model.weight * keep)
    return _contrasts(covariance @ meat @ covariance), _contrasts(covariance @ expected @ covariance)


def _cr2(model: _Linearised, people: Ints) -> tuple[Floats, Floats, Floats]:
    """These participants' part of each contrast's CR2 variance.

    Also that part's mean and half its variance if votes were independent: Satterthwaite's two moments.
    """
    root, size = model.root, len(model.root)
    count = size * (size + 1) // 2
    variance, seen, own, lengths, squares, largest = np.zeros((6, count))
    exact = count * len(people) * size * min(len(people), size) <= _EXACT_WORK
    overlaps = []
    for matrices, gradients in _batches(model, people):
        values, vectors = np.linalg.eigh(root.T @ matrices @ root)
        values = np.where(values < 1 - 1e-8, np.maximum(values, 0), np.nan)[:, None, :]
        inflate, values = np.nan_to_num((1 - values) ** -0.5), np.nan_to_num(values)
        axes = root @ vectors
        across = axes.transpose(0, 2, 1)
        moves = ((axes * inflate) @ (across @ gradients[:, :, None]))[:, :, 0]
        variance += _contrasts(moves.T @ moves)
        share = _contrasts((axes * values) @ across)
        seen += share.sum(axis=0)
        own += (share**2).sum(axis=0)
        # Residuals are correlated across participants through the shared fit. For contrast c, the
        # covariance of two participants' moves is minus the dot product of their vectors c'overlap.
        overlap = (axes * values * inflate) @ vectors.transpose(0, 2, 1)
        length = _contrasts(overlap @ overlap.transpose(0, 2, 1))
        squares += (length**2).sum(axis=0)
        if exact:
            overlaps.append(overlap)
        else:
            lengths += length.sum(axis=0)
            largest = np.maximum(largest, _contrasts((axes * values * inflate**2) @ across).max(axis=0))
    # The bound overstates the sum, and so errs towards fewer degrees of freedom.
    products = (
        _squared_products(np.concatenate(overlaps)) if overlaps else lengths * np.minimum(lengths, largest)
    )
    return variance, seen, own + np.maximum(products - squares, 0)


def _batches(model: _Linearised, people: Ints) -> Iterator[tuple[Floats, Floats]]:
    """Stacks of participants' information matrices and gradients."""
    tally, size = model.tally, len(model.root)
    per_batch = max(1, _BATCH // size**2)
    for start in range(0, len(people), per_batch):
        batch = people[start : start + per_batch]
        span = np.arange(*np.searchsorted(tally.participant, [batch[0], batch[-1] + 1]))
        entries = span[np.isin(tally.participant[span], batch)]
        slot = np.searchsorted(batch, tally.participant[entries])
        first, second = tally.first[entries], tally.second[entries]
        matrices = np.zeros((len(batch), size, size))
        matrices[slot, first, second] = matrices[slot, second, first] = -model.weight[entries]
        matrices[:, np.arange(size), np.arange(size)] = -matrices.sum(axis=2)
        residual, cells = model.residual[entries], len(batch) * size
        gradients = total(slot * size + first, residual, cells) - total(slot * size + second, residual, cells)
        yield matrices, gradients.reshape(-1, size)


def _squared_products(overlaps: Floats) -> Floats:
    """For each contrast, the sum over all pairs of participants of their squared dot product."""
    by_model = overlaps.transpose(1, 0, 2)
    if by_model.shape[1] > by_model.shape[2]:
        # The sum is the same for either Gram matrix, so the smaller is formed.
        by_model = by_model.transpose(0, 2, 1)
    by_model = np.ascontiguousarray(by_model)

    def summed(stack: Floats) -> Floats:
        return np.asarray(((stack @ stack.transpose(0, 2, 1)) ** 2).sum(axis=(1, 2)))

    differences = (summed(by_model[i] - by_model[i + 1 :]) for i in range(len(by_model) - 1))
    return np.concatenate([summed(by_model), *differences])
