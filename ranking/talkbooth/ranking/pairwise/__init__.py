"""Scores from votes on pairs, with their intervals."""
