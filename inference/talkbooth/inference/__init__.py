"""The `System` interface. The names exported here are public; every sub-module is internal."""

from talkbooth.inference.errors import NoSpeechError, ResponseError
from talkbooth.inference.sound import Sound
from talkbooth.inference.system import (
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
