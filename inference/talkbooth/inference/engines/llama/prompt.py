"""A prompt as llama.cpp reads it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class PromptClip:
    """A stretch of sound within a prompt. Equal clips are the same sound, so a context can keep them."""

    digest: str
    positions: int
    read: Callable[[Any, int], None] = field(compare=False)
    """Feeds the clip to a context at a position. Valid only while its prompt is open."""


@dataclass(frozen=True)
class TokenPrompt:
    units: list[int | PromptClip]
    text: str
    """As the template wrote it, with a mark for each sound."""


def positions(units: list[int | PromptClip]) -> int:
    return sum(unit.positions if isinstance(unit, PromptClip) else 1 for unit in units)


def shared_start(one: list[int | PromptClip], other: list[int | PromptClip]) -> int:
    """How many units two prompts have in common before they part."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))
