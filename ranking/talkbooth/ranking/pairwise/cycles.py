"""A test of whether the pairs' majorities fit one order.

If they do, any cycle holds at least one pair whose majority is not real. So a cycle is as sure as its
weakest pair, and Bonferroni over the pairs covers every cycle of every length at once.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order
from scipy.special import betainc, stdtr

from talkbooth.ranking.arrays import Floats, Ints
from talkbooth.ranking.pairwise import wording
from talkbooth.ranking.pairwise.columns import Column, count_votes
from talkbooth.ranking.pairwise.results import Cycle, Transitivity
from talkbooth.ranking.pairwise.vote_counts import VoteCounts, crossed, how_many, total

_MOST_CYCLES = 10


def transitivity(
    model_a: Column,
    model_b: Column,
    winner: Column,
    *,
    participant: Column | None = None,
    item: Column | None = None,
    count: Column | None = None,
) -> Transitivity:
    """Look for cycles such as A over B, B over C and C over A, which no ranking can show.

    The columns are those of `rank`, and votes are clustered as they are there.
    """
    tally = count_votes(model_a, model_b, winner, participant, item, count).tally
    pairs = tally.pooled
    if len(pairs.first) <= len(tally.names) - len(tally.groups()):
        return Transitivity(p_value=None, cycles=(), verdict=wording.NO_LOOP)

    doubt = _doubts(tally)
    share = np.zeros((len(tally.names),) * 2)
    share[pairs.first, pairs.second] = pairs.won / pairs.votes
    share[pairs.second, pairs.first] = pairs.lost / pairs.votes
    ahead = pairs.won > pairs.lost
    above, below = np.where(ahead, pairs.first, pairs.second), np.where(ahead, pairs.second, pairs.first)
    order = np.lexsort((-share[above, below], doubt))
    order = order[(pairs.won != pairs.lost)[order]]
    cycles = []
    for place, members in islice(_closed(len(tally.names), above[order], below[order]), _MOST_CYCLES):
        p_value = min(1.0, float(doubt[order[place]]) * len(doubt))
        cycles.append(
            Cycle(
                models=tuple(tally.names[model] for model in members),
                shares=tuple(share[members, np.roll(members, -1)].tolist()),
                p_value=p_value,
                significant=p_value < 0.05,
            )
        )
    return Transitivity(
        p_value=cycles[0].p_value if cycles else 1.0,
        cycles=tuple(cycles),
        verdict=wording.cycles(cycles, by_participant="participant" in tally.clusters),
    )


def _doubts(tally: VoteCounts) -> Floats:
    """For each pair, a one-sided p-value for its majority: the largest of those that apply."""
    pairs = tally.pooled
    most, fewest = np.maximum(pairs.wins, pairs.losses), np.minimum(pairs.wins, pairs.losses)
    sign_test: Floats = betainc(np.maximum(most, 1), fewest + 1, 0.5)
    ways = list(tally.clusters.values())
    if not ways:
        return sign_test
    variances, freedoms, counts = zip(*(_spread(tally, way) for way in ways), strict=True)
    variance = np.max(variances, axis=0)
    if len(ways) == 2:
        variance = np.maximum(variance, variances[0] + variances[1] - _spread(tally, crossed(*ways))[0])
    lead = np.abs(pairs.won - pairs.votes / 2)
    t_test = stdtr(np.min(freedoms, axis=0), -lead / np.sqrt(np.maximum(variance, 1e-12)))
    # However alike they vote, n people all lean one way by chance once in 2^n times.
    return np.asarray(np.max([sign_test, t_test, 0.5 ** np.min(counts, axis=0)], axis=0))


def _spread(tally: VoteCounts, cluster: Ints) -> tuple[Floats, Floats, Floats]:
    """For each pair: the CR2 variance of what it won, Satterthwaite's degrees of freedom, and its clusters."""
    pairs, (pair, won) = tally.pooled, tally.by_pair()
    cell = crossed(pair, cluster)
    owner = np.zeros(how_many(cell), np.intp)
    owner[cell] = pair

    def summed(values: Floats) -> Floats:
        return total(owner, values, len(pairs.first))

    leverage = total(cell, tally.votes, 0) / pairs.votes[owner]
    residual = total(cell, won, 0) - leverage * pairs.won[owner]
    rest = np.where(leverage < 1, 1 - leverage, np.inf)
    overlap = leverage**2 / rest
    df = 1 / (summed(leverage**2) + summed(overlap) ** 2 - summed(overlap**2))
    return summed(residual**2 / rest), np.maximum(df, 1), summed(np.ones(len(owner)))


def _closed(size: int, above: Ints, below: Ints) -> Iterator[tuple[int, list[int]]]:
    """Add the arrows in turn. For each that closes a cycle, its place and the shortest such cycle."""
    arrows, reaches = np.zeros((size, size), bool), np.eye(size, dtype=bool)
    for place, (start, end) in enumerate(zip(above.tolist(), below.tolist(), strict=True)):
        if reaches[end, start]:
            before = breadth_first_order(csr_array(arrows), end)[1]
            members = [start]
            while members[0] != end:
                members.insert(0, int(before[members[0]]))
            lowest = members.index(min(members))
            yield place, members[lowest:] + members[:lowest]
        arrows[start, end] = True
        if not reaches[start, end]:
            reaches[reaches[:, start].copy()] |= reaches[end]
