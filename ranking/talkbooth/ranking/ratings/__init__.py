"""Means of ratings, their intervals, and how far raters agree."""
