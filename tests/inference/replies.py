"""Short ways to line systems up, ask them and read what comes back."""

import threading
import time

from talkbooth.inference import Phrase, Request, Sound, Text, Turn
from talkbooth.inference.runtime.system_runtime import MachineLimits, SystemRuntime
from talkbooth.inference.speech.normalised_system import BlindingOptions
from talkbooth.inference.systems.config import SystemsConfig
from talkbooth.inference.systems.local import AudioModelSpec, CascadeSpec

PATIENCE_S = 60


def cascade(name, model="mini-llama-1", **settings):
    return CascadeSpec(name=name, model=model, **{"temperature": 0, "context": 1024} | settings)


def audio_model(name, model="mini-audio", **settings):
    return AudioModelSpec(kind="audio", name=name, model=model, **{"temperature": 0} | settings)


def systems_config(*specs, max_words=12, **settings):
    """Miniature models and written replies, unless a voice or another Whisper is named."""
    blinding_options = BlindingOptions(speech="voice" in settings, max_words=max_words)
    usual = {
        "whisper": "mini-whisper",
        "voice": None,
        "prompt": "Be brief.",
        "blinding_options": blinding_options,
    }
    return SystemsConfig(specs, **usual | settings)


def runtime_for(store, systems_config, hardware=None, **limits):
    return SystemRuntime(
        systems_config, store, MachineLimits(**{"device": "cpu", "threads": 1} | limits), hardware
    )


def request(*said, **details):
    """Text or sound for each turn. The user and the assistant alternate."""
    turns = [
        Turn("assistant" if number % 2 else "user", **{"sound" if isinstance(each, Sound) else "text": each})
        for number, each in enumerate(said)
    ]
    return Request(tuple(turns), **details)


def ask(system, *said, **details):
    return list(system.respond(request(*said, **details), threading.Event()))


def only(kind, pieces):
    return [piece for piece in pieces if isinstance(piece, kind)]


def written(pieces):
    return "".join(piece.text for piece in only(Text, pieces))


def shown(pieces):
    return "".join(piece.text for piece in only(Phrase, pieces))


def wait_until(condition):
    deadline = time.perf_counter() + PATIENCE_S
    while not condition():
        assert time.perf_counter() < deadline, "it never happened"
        time.sleep(0.02)
