"""What the participant and the moderator can do. A command that does not fit the screen is ignored."""

from dataclasses import dataclass
from typing import Literal

from talkbooth.study.record.events import Side


@dataclass(frozen=True)
class Press:
    """Start speaking."""


@dataclass(frozen=True)
class Release:
    """Stop speaking."""


@dataclass(frozen=True)
class Choose:
    """`screen` is that of the view which offered the choice, so a double press cannot answer the next one."""

    screen: str
    value: str
    assisted: bool = False


@dataclass(frozen=True)
class Type:
    """What now stands in the text field. It is kept even if the window closes before it is sent."""

    screen: str
    text: str


@dataclass(frozen=True)
class Replay:
    """A response, or with no side the screen's own recording."""

    side: Side | None = None


@dataclass(frozen=True)
class Moderate:
    action: Literal["pause", "resume", "stop", "redo", "skip", "end", "note"]
    text: str = ""


Command = Press | Release | Choose | Type | Replay | Moderate

CONTINUE = "continue"
SKIP = "skip"
BACK = "back"
# Starts the value of each point of a scale.
POINT = "point"
