"""Elo ratings, for comparison with work that reports them."""

import math
from numbers import Real

from talkbooth.ranking.errors import RankingError
from talkbooth.ranking.pairwise.columns import Column, count_votes
from talkbooth.ranking.pairwise.results import EloRating


def elo(
    model_a: Column, model_b: Column, winner: Column, *, k: float = 4, start: float = 1000
) -> tuple[EloRating, ...]:
    """Ratings after one pass through the votes, group by group and best first. The defaults are MTalk-Bench's.

    The columns are those of `rank`. Each vote moves both ratings by `k` times its surprise, so the same votes
    in another order give other ratings, and there is no interval.
    """
    if not (isinstance(k, Real) and isinstance(start, Real) and 0 < k <= 400 and math.isfinite(start)):
        raise RankingError(
            f"k must be above 0 and at most 400, and start a finite number, not {k} and {start}."
        )
    tally = count_votes(model_a, model_b, winner).tally
    ratings = [float(start)] * len(tally.names)
    for a, b, won in zip(tally.first.tolist(), tally.second.tolist(), tally.won.tolist(), strict=True):
        change = k * (won - 1 / (1 + 10 ** ((ratings[b] - ratings[a]) / 400)))
        ratings[a] += change
        ratings[b] -= change
    return tuple(
        EloRating(name=tally.names[model], rating=ratings[model], group=group)
        for group, members in enumerate(tally.groups(), 1)
        for model in sorted(members.tolist(), key=lambda model: -ratings[model])
    )
