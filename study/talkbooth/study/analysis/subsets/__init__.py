"""A few items that stand in for a whole benchmark: asking `talkbooth.ranking` for them, and their file."""
