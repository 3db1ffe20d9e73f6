"""The one place where errors become words for a person."""

from typing import TYPE_CHECKING

from talkbooth.resources import drives
from talkbooth.resources.errors import Cause, UserError

if TYPE_CHECKING:
    from talkbooth.study.design.settings import Settings


class ScreenError(UserError):
    """No window can be opened."""


def in_words(error: BaseException) -> str | None:
    """None for an error that is Talkbooth's own fault, and not something that its user can put right."""
    from talkbooth.ranking import RankingError

    if isinstance(error, UserError | RankingError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'A file'} cannot be used: {drives.reason_of(error)}."
    return None


def for_station(error: BaseException, settings: "Settings | None") -> str:
    """With no system's name, and a remedy that needs no terminal."""
    from talkbooth.inference.base.errors import ModelError, ResponseError
    from talkbooth.inference.base.sound_files import SoundFileError
    from talkbooth.installer.station import wording
    from talkbooth.study.design.redaction import without_names

    words = in_words(error)
    if words is None:
        return f"Something went wrong in Talkbooth. No session is lost. Try again. {wording.DIAGNOSTICS}"
    if isinstance(error, SoundFileError):
        return wording.CHANGED
    if isinstance(error, ModelError | ResponseError):
        return wording.about_systems(error.problems)
    if isinstance(error, UserError):
        changed = error.cause is Cause.STUDY_CHANGED
        words = wording.CHANGED if changed else wording.without_terminal(error.problems)
    elif isinstance(error, OSError):
        words += " Check that the drive is plugged in, can be written, and has room."
    return without_names(words, settings)
