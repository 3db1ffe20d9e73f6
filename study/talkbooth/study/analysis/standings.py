"""What a study's record comes to: its ranking and its ratings."""

import dataclasses
from pathlib import Path

from talkbooth.ranking import Ranking
from talkbooth.study.analysis import Ratings, diagnostics
from talkbooth.study.analysis.study_votes import read_study


@dataclasses.dataclass(frozen=True)
class Standings:
    """`compares` is false for a study that only rates, and `ratings` None for one that only compares."""

    ranking: Ranking
    ratings: Ratings | None
    compares: bool


def standings(folder: Path, *, rehearsal: bool = False) -> Standings:
    """Of the real votes and ratings, which is logged as unblinding, or else the simulated ones. They never mix."""
    votes = read_study(folder, rehearsal=rehearsal)
    ranking = diagnostics.with_changes(votes.rank(), diagnostics.sensitivity(votes))
    return Standings(ranking, votes.rated.score() if votes.rated else None, votes.compares)


def rank_study(folder: Path, *, rehearsal: bool = False) -> Ranking:
    return standings(folder, rehearsal=rehearsal).ranking
