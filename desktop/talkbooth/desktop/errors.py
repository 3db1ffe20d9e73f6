"""The one place where errors become words for a person."""

from typing import TYPE_CHECKING

from talkbooth.study.errors import SoundDeviceError, StudyError

if TYPE_CHECKING:
    from talkbooth.study.design.settings import Settings


class ScreenError(Exception):
    """No window can be opened."""


def in_words(error: BaseException) -> str | None:
    """None for an error that is Talkbooth's own fault, and not something that its user can put right."""
    from talkbooth.inference.errors import ModelError
    from talkbooth.inference.sound_files import SoundFileError
    from talkbooth.ranking import RankingError

    if isinstance(
        error, StudyError | ModelError | RankingError | SoundFileError | SoundDeviceError | ScreenError
    ):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'A file'} cannot be used: {error.strerror or error}."
    return None


def for_station(error: BaseException, settings: "Settings | None") -> str:
    """With no system's name, and a remedy that needs no terminal."""
    from talkbooth.inference.errors import ModelError
    from talkbooth.inference.sound_files import SoundFileError
    from talkbooth.installer.site import wording
    from talkbooth.study.design.blanking import without_names
    from talkbooth.study.protocol import AmendmentNeededError

    words = in_words(error)
    if words is None:
        return f"Something went wrong in Talkbooth. No session is lost. Try again. {wording.DIAGNOSTICS}"
    if isinstance(error, AmendmentNeededError | SoundFileError):
        return wording.CHANGED
    if isinstance(error, ModelError):
        return wording.about_models(words)
    if isinstance(error, SoundDeviceError):
        return wording.about_sound(words)
    if isinstance(error, OSError):
        words += " Check that the drive is plugged in, can be written, and has room."
    return without_names(wording.without_terminal(words) or wording.DIAGNOSTICS, settings)
