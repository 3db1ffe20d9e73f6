"""Where scores and people's judgements come from."""

from talkbooth.study.analysis.importers.scores.grid import Filters
from talkbooth.study.analysis.importers.scores.people import Preference, from_rated, from_ratings, from_votes
from talkbooth.study.analysis.importers.scores.score_tables import read_benchmarks, read_scores

__all__ = [
    "Filters",
    "Preference",
    "from_rated",
    "from_ratings",
    "from_votes",
    "read_benchmarks",
    "read_scores",
]
