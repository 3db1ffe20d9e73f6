"""What can go wrong with models and systems. Each message is written for the person who reads it."""

from talkbooth.resources.errors import UserError


class ModelError(UserError):
    """A model cannot be found, fetched, converted or loaded on this machine."""


class ResponseError(UserError):
    """A system could not answer. The message may name it, so a participant never sees it."""


class UnheardError(ResponseError):
    """A system takes only sound in which it finds speech, and found none."""


class NoSpeechError(Exception):
    """The question holds no words."""
