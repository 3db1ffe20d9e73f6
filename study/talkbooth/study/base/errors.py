"""What can go wrong with a study. Each message says what is wrong, where, and what to do."""

from talkbooth.resources.errors import Cause, UserError


class StudyError(UserError):
    """A study folder, or a file given with it, cannot be used as it is."""


class TooNewError(StudyError):
    """A newer release wrote it, so it must be left as it is."""


class SoundDeviceError(UserError):
    """A microphone or the speakers cannot be used."""

    def __init__(self, text: str, remedy: str = "") -> None:
        super().__init__(text, Cause.SOUND_DEVICE, remedy)
