"""The kinds of system."""
