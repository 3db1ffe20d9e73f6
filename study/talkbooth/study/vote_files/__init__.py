"""Vote files made by other tools."""

from talkbooth.study.vote_files.layout import Choices
from talkbooth.study.vote_files.votes import read_votes

__all__ = ["Choices", "read_votes"]
