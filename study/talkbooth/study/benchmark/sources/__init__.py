"""Where scores and people's judgements come from."""

from talkbooth.study.benchmark.sources.grid import Filters
from talkbooth.study.benchmark.sources.people import Preference, from_rated, from_ratings, from_votes
from talkbooth.study.benchmark.sources.score_tables import read_benchmarks, read_scores

__all__ = [
    "Filters",
    "Preference",
    "from_rated",
    "from_ratings",
    "from_votes",
    "read_benchmarks",
    "read_scores",
]
