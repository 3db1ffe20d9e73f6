"""Freezing the app. This runs in the environment that `bootstrap.py bundle` makes, and is not installed."""
