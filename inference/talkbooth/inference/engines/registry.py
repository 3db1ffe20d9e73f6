"""Every engine by name. A package adds one with an entry point in the group `talkbooth.engines`."""

import contextlib
import importlib.metadata
from typing import Protocol

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.registry import Registry
from talkbooth.inference.base.stored_model import Kind
from talkbooth.inference.engines.engine import Engine

# A source is offered to them in this order.
ENGINES = Registry(
    "engine",
    "talkbooth.engines",
    {
        "faster-whisper": "talkbooth.inference.engines.whisper:WhisperEngine",
        "llama.cpp": "talkbooth.inference.engines.llama.engine:LlamaCppEngine",
        "piper": "talkbooth.inference.engines.piper:PiperEngine",
        "kokoro": "talkbooth.inference.engines.kokoro:KokoroEngine",
        "bert": "talkbooth.inference.engines.bert:BertEngine",
    },
)
# For a manifest or a catalogue entry that names none.
DEFAULT_ENGINES: dict[Kind, str] = {
    "whisper": "faster-whisper",
    "chat": "llama.cpp",
    "voice": "piper",
    "embedder": "bert",
}


class NamesAnEngine(Protocol):
    @property
    def engine(self) -> str: ...


def engine_named(name: str) -> type[Engine]:
    """Raises `ModelError` if it is not installed, cannot be imported or is not a whole engine."""
    engine = ENGINES.load(name)
    if not (isinstance(engine, type) and issubclass(engine, Engine) and hasattr(engine, "role")):
        raise ModelError(f"The engine {name!r} is not a subclass of a role, such as VoiceEngine.")
    if missing := sorted(engine.__abstractmethods__) + ([] if hasattr(engine, "source") else ["source"]):
        raise ModelError(f"The engine {name!r} does not define {' or '.join(missing)}.")
    return engine


def engine_of(model: NamesAnEngine) -> type[Engine]:
    return engine_named(model.engine)


def usable_engines() -> tuple[dict[str, type[Engine]], list[ModelError]]:
    """And why the others are not. Packages' engines come first, since Talkbooth's own take whole formats."""
    engines, problems = {}, []
    for name in sorted(ENGINES.names(), key=lambda name: name in ENGINES.built_in):
        try:
            engines[name] = engine_named(name)
        except ModelError as error:
            problems.append(error)
    return engines, problems


def engine_versions() -> dict[str, str]:
    """Of the installed libraries that engines name, and of the packages that add engines."""
    versions = {}
    for name, engine in usable_engines()[0].items():
        package = ENGINES.entry(name).dist
        for library in (*([package.name] if package else []), *engine.libraries):
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                versions[library] = importlib.metadata.version(library)
    return versions
