"""What can go wrong with a study. Each message says what is wrong, where, and what to do."""


class StudyError(Exception):
    """A study folder, or a file given with it, cannot be used as it is."""


class TooNewError(StudyError):
    """A newer release wrote it, so it must be left as it is."""


class SoundDeviceError(Exception):
    """A microphone or the speakers cannot be used."""
