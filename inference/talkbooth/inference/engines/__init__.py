"""The engines, which run models inside workers. The names exported here are public, for packages that add one."""

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.engines.chat import ChatEngine
from talkbooth.inference.engines.embedder import EmbedderEngine
from talkbooth.inference.engines.engine import EngineOptions, ModelFacts
from talkbooth.inference.engines.listing import Listing
from talkbooth.inference.engines.recogniser import RecogniserEngine
from talkbooth.inference.engines.voice import VoiceEngine

__all__ = [
    "ChatEngine",
    "EmbedderEngine",
    "EngineOptions",
    "Listing",
    "ModelError",
    "ModelFacts",
    "RecogniserEngine",
    "VoiceEngine",
]
