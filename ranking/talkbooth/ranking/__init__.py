"""Rank models from pairwise votes, with intervals that allow for each participant's taste.

The names in `__all__` are public. Results may gain fields and `rank` may gain keyword options.
"""

from talkbooth.ranking._rank import rank
from talkbooth.ranking._results import Difference, ModelScore, Ranking, RankingError

__all__ = ["Difference", "ModelScore", "Ranking", "RankingError", "rank"]
