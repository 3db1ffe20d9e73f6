"""The window in which sessions run."""
