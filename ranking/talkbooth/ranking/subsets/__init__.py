"""Choosing a few items that stand in for a whole benchmark, and testing the choice."""
