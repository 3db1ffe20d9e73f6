"""How long work reports where it is. It has the shape of the rest of Talkbooth's, which `ranking` cannot import."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Takes what is being done, how much of it is done, and the total, or 0 if that is unknown."""
