"""Choosing a few items that stand in for a whole benchmark, and saying honestly how well they do."""
