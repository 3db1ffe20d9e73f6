"""The kinds of system, and what holds for all of them. A package that adds a kind imports these two names."""

from talkbooth.inference.systems.specs import SystemParts, SystemSpec

__all__ = ["SystemParts", "SystemSpec"]
