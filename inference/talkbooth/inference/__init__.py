"""The `System` interface. The names exported here are public; every sub-module is internal."""

from talkbooth.inference.base.errors import NoSpeechError, ResponseError
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.system import (
    Capabilities,
    Cut,
    Forgot,
    Heard,
    Phrase,
    Piece,
    Prompted,
    Request,
    Retracted,
    System,
    Text,
    Thought,
    Turn,
)

__all__ = [
    "Capabilities",
    "Cut",
    "Forgot",
    "Heard",
    "NoSpeechError",
    "Phrase",
    "Piece",
    "Prompted",
    "Request",
    "ResponseError",
    "Retracted",
    "Sound",
    "System",
    "Text",
    "Thought",
    "Turn",
]
