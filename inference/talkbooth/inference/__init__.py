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
    Request,
    System,
    Text,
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
    "Request",
    "ResponseError",
    "Sound",
    "System",
    "Text",
    "Turn",
]
