"""Changing a study from the workbench: its file, its items, and a first look at it."""
