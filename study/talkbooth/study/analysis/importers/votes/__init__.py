"""Vote files made by other tools."""

from talkbooth.study.analysis.importers.votes.layout import ColumnOptions
from talkbooth.study.analysis.importers.votes.votes import read_votes

__all__ = ["ColumnOptions", "read_votes"]
