"""The one error that the statistics raise."""


class RankingError(ValueError):
    """The votes, ratings or scores cannot be analysed as they were given. The message says why."""
