"""Errors from resampling participants, with all rounds of a batch fitted at once on their counts."""

import dataclasses
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from talkbooth.ranking.arrays import Flags, Floats, Ints
from talkbooth.ranking.errors import RankingError
from talkbooth.ranking.pairwise.model.design import Design
from talkbooth.ranking.pairwise.model.fit import Fit
from talkbooth.ranking.pairwise.model.sandwich import contrasts
from talkbooth.ranking.pairwise.model.variance import Errors
from talkbooth.ranking.pairwise.vote_counts import VoteCounts, crossed, how_many

# The most numbers held in one array.
_BATCH = 200_000
_MAX_STEPS = 200
# With more degenerate rounds than this, a whole tail of the 95% interval is missing from the rounds.
_TAIL = 0.025

# From a number of rounds to what each pair's first model won and lost in each of them.
_Draw = Callable[[int], Floats]


def resampled(
    tally: VoteCounts, fitted: Fit, analytic: Errors, rounds: int, random: np.random.Generator
) -> tuple[Errors, Flags]:
    """`analytic` with the rounds' spread for its errors, and which rounds were degenerate."""
    ways = list(tally.clusters.values())
    # With two ways, each is resampled alone, and they are combined as the sandwiches are.
    both = [crossed(*ways)] if len(ways) == 2 else []
    units: list[Ints | None] = [*ways, *both] if ways else [None]
    variances, flags = zip(*(_spread(tally, fitted, way, rounds, random) for way in units), strict=True)
    variance, degenerate = np.max(variances[:2], axis=0), np.any(flags[:2], axis=0)
    if both:
        variance = np.maximum(variance, variances[0] + variances[1] - variances[2])
    least = analytic.se if degenerate.mean() > _TAIL else analytic.least
    return dataclasses.replace(analytic, se=np.maximum(np.sqrt(np.maximum(variance, 0)), least)), degenerate


def _spread(
    tally: VoteCounts, fitted: Fit, cluster: Ints | None, rounds: int, random: np.random.Generator
) -> tuple[Floats, Flags]:
    """Each contrast's variance over rounds that resample the clusters, or else the votes."""
    pairs, clusters = tally.pooled, 0 if cluster is None else how_many(cluster)
    draw = _votes(pairs, random) if cluster is None else _clusters(tally, cluster, random)
    per_batch = max(1, _BATCH // max(len(tally.names) ** 2, clusters))
    padding = _leverages(pairs, fitted.parameters) / 2
    scores, degenerate = [], []
    for start in range(0, rounds, per_batch):
        won, lost = np.split(draw(min(per_batch, rounds - start)), 2, axis=1)
        broken = ~_has_maximum(pairs, won, lost)
        # Dropping these rounds would drop the most extreme ones. They get the full fit's Firth prior.
        extra = broken[:, None] * padding
        scores.append(_fit_rounds(pairs, won + extra, lost + extra, fitted.parameters))
        degenerate.append(broken)
    variance = contrasts(np.cov(np.concatenate(scores).T))
    return variance * (clusters / (clusters - 1) if clusters else 1), np.concatenate(degenerate)


def _votes(pairs: VoteCounts, random: np.random.Generator) -> _Draw:
    cells = np.concatenate([pairs.wins, pairs.ties, pairs.losses])

    def draw(rounds: int) -> Floats:
        drawn = random.multinomial(int(cells.sum()), cells / cells.sum(), rounds)
        wins, ties, losses = np.split(drawn, 3, axis=1)
        return np.hstack([wins + ties / 2, losses + ties / 2])

    return draw


def _clusters(tally: VoteCounts, cluster: Ints, random: np.random.Generator) -> _Draw:
    (pair, won), pairs, clusters = tally.by_pair(), len(tally.pooled.first), how_many(cluster)
    where = (np.concatenate([pair, pair + pairs]), np.tile(cluster, 2))
    table = csr_array((np.concatenate([won, tally.votes - won]), where), (2 * pairs, clusters))

    def draw(rounds: int) -> Floats:
        picks = random.integers(clusters, size=(clusters, rounds)) * rounds + np.arange(rounds)
        times = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
        return np.asarray(table @ times.astype(np.float64)).T

    return draw


def _leverages(pairs: VoteCounts, scores: Floats) -> Floats:
    design = Design.of(pairs)
    gap = design.log_odds(scores)
    weight = pairs.votes * expit(gap) * expit(-gap)
    root = design.inverse_root(weight)
    return np.asarray(weight * design.variances(root @ root.T))


def _has_maximum(pairs: VoteCounts, won: Floats, lost: Floats) -> Flags:
    """For each round, whether a chain of wins leads from the first model to all others, and back."""
    size = len(pairs.names)
    beat = np.tile(np.eye(size, dtype=np.float32), (len(won), 1, 1))
    beat[:, pairs.first, pairs.second] = won > 0
    beat[:, pairs.second, pairs.first] = lost > 0
    whole = np.ones(len(won), bool)
    for graph in (beat, beat.transpose(0, 2, 1)):
        reached = graph[:, :1]
        while not np.array_equal(further := np.sign(reached @ graph), reached):
            reached = further
        whole &= reached.all(axis=(1, 2))
    return whole


def _fit_rounds(pairs: VoteCounts, won: Floats, lost: Floats, start: Floats) -> Floats:
    size, first, second = len(start), pairs.first, pairs.second
    each = np.arange(size)
    scores = np.tile(start, (len(won), 1))
    active = np.arange(len(won))
    for _ in range(_MAX_STEPS):
        gap = scores[active][:, first] - scores[active][:, second]
        p, q = expit(gap), expit(-gap)
        pull, matrix = np.zeros((2, len(active), size, size))
        pull[:, first, second] = won[active] * q - lost[active] * p
        matrix[:, first, second] = matrix[:, second, first] = -(won + lost)[active] * p * q
        matrix[:, each, each] = -matrix.sum(axis=2)
        gradient = pull.sum(axis=2) - pull.sum(axis=1)
        step = np.zeros((len(active), size))
        step[:, 1:] = np.linalg.solve(matrix[:, 1:, 1:], gradient[:, 1:, None])[:, :, 0]
        longest = np.abs(step[:, first] - step[:, second]).max(axis=1)
        # A step that changes no gap by more than one always gains, so no round needs a line search.
        scores[active] += step / np.maximum(longest, 1)[:, None]
        active = active[longest > 1e-4]
        if not len(active):
            return np.asarray(scores - scores.mean(axis=1, keepdims=True))
    raise RankingError("A bootstrap round did not converge. Rank these votes without the bootstrap.")
