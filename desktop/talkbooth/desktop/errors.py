"""The one place where errors become words for a person."""

from talkbooth.study.errors import SoundDeviceError, StudyError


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
