"""Rank models from pairwise votes, with intervals that allow for each participant's taste.

The names in `__all__` are public. Results may gain fields and functions may gain keyword options.
"""

from talkbooth.ranking.errors import RankingError
from talkbooth.ranking.pairwise.cycles import transitivity
from talkbooth.ranking.pairwise.elo import elo
from talkbooth.ranking.pairwise.rank import rank
from talkbooth.ranking.pairwise.results import (
    Bootstrap,
    Cycle,
    Difference,
    Effect,
    EloRating,
    ModelScore,
    Pair,
    Ranking,
    Transitivity,
)

__all__ = [
    "Bootstrap",
    "Cycle",
    "Difference",
    "Effect",
    "EloRating",
    "ModelScore",
    "Pair",
    "Ranking",
    "RankingError",
    "Transitivity",
    "elo",
    "rank",
    "transitivity",
]
