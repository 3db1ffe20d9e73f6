"""The error that every part raises for what a user can put right, and the causes that it can name."""

import enum
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

# A user's system imports this module, and may run on Python 3.10.
if TYPE_CHECKING:
    from typing import Self


class Cause(enum.Enum):
    """What a front end needs to know to choose its own words. No code searches a message for it."""

    MODEL_MISSING = enum.auto()
    MODELS_MISSING = enum.auto()
    MODEL_UNKNOWN = enum.auto()
    MODEL_DAMAGED = enum.auto()
    MODEL_NAME_TAKEN = enum.auto()
    NO_VOICE = enum.auto()
    MEMORY = enum.auto()
    GPU = enum.auto()
    API_KEY = enum.auto()
    SERVER = enum.auto()
    """It cannot be reached, or it refuses the request."""
    TIMEOUT = enum.auto()
    NOT_A_STUDY = enum.auto()
    STUDY_CHANGED = enum.auto()
    NO_CONSENT = enum.auto()
    NOT_GENERATED = enum.auto()
    NO_SUCH_PARTICIPANT = enum.auto()
    NOTHING_TO_JUDGE = enum.auto()
    NOT_ASKED = enum.auto()
    """Participants' words are held back, since the study asks for no consent."""
    OTHER_SESSIONS = enum.auto()
    """The real sessions were chosen and only simulated ones would do, or the reverse."""
    APP_NOT_BUILT = enum.auto()
    SOUND_DEVICE = enum.auto()
    DISK_FULL = enum.auto()


@dataclass(frozen=True)
class Problem:
    text: str
    """What is wrong, and any advice that holds in a terminal and a window alike."""
    cause: Cause | None = None
    remedy: str = ""
    """Advice that names a command, a flag or a key. A window has its own for the cause, and a station drops it."""

    def in_words(self, remedies: Mapping[Cause, str] | None = None) -> str:
        remedy = remedies.get(self.cause, self.remedy) if remedies and self.cause else self.remedy
        return f"{self.text}\n{remedy}".strip()

    def as_warning(self) -> str:
        """On one line, for a terminal or JSON, where the work succeeded all the same."""
        return f"{self.text} {self.remedy}".strip()


class UserError(Exception):
    """One problem, or several. As a string, it is worded for a terminal."""

    def __init__(self, text: str, cause: Cause | None = None, remedy: str = "") -> None:
        super().__init__(text)
        self.problems: tuple[Problem, ...] = (Problem(text, cause, remedy),)

    def __str__(self) -> str:
        return "\n".join(problem.in_words() for problem in self.problems)

    @property
    def cause(self) -> Cause | None:
        return next((problem.cause for problem in self.problems if problem.cause), None)

    @classmethod
    def listing(cls, problems: Iterable[Problem]) -> "Self":
        first, *rest = problems
        error = cls(first.text)
        error.problems = (first, *rest)
        return error

    @classmethod
    def of(cls, errors: Iterable["UserError"], heading: str = "") -> "Self":
        """One error of this type that keeps the causes of all these."""
        first, *rest = (problem for error in errors for problem in error.problems)
        return cls.listing([replace(first, text=f"{heading} {first.text}".strip()), *rest])
