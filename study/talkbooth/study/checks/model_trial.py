"""Trying one stored model by itself: a voice, a chat model or a recogniser."""

import threading

from talkbooth.inference.base.errors import ModelError, NoSpeechError, ResponseError
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.system import Request, Turn
from talkbooth.inference.runtime.system_runtime import MachineLimits, SystemRuntime
from talkbooth.inference.speech.normalised_system import BlindingOptions, delivered_text
from talkbooth.inference.store import Store
from talkbooth.inference.systems.config import SystemsConfig
from talkbooth.inference.systems.local import CascadeSpec
from talkbooth.inference.systems.reader import ReaderSpec
from talkbooth.inference.systems.specs import SystemSpec
from talkbooth.study.design.settings import Responses, Settings

MOST_WORDS = 80


def reply_of(store: Store, model: str, question: str, settings: Settings | None) -> str:
    """With the study's system prompt and language."""
    whispers = [each.name for each in store.list() if each.kind == "whisper"]
    if not whispers:
        raise ModelError(
            "A chat model runs with a recogniser, and none is here. Download whisper-base first."
        )
    own = settings.questions.whisper if settings else None
    with _runtime(
        store, CascadeSpec(name=model, model=model), own if own in whispers else whispers[0], settings
    ) as runtime:
        runtime.prepare([model])
        try:
            return delivered_text(
                runtime.system(model).respond(Request((Turn("user", text=question),)), threading.Event())
            )
        except ResponseError as error:
            raise ModelError.of([error]) from error


def transcript_of(store: Store, model: str, sound: Sound, settings: Settings | None) -> str:
    with _runtime(store, ReaderSpec(name=model, kind="reader"), model, settings) as runtime:
        runtime.prepare([])
        try:
            return runtime.transcribe(sound)
        except NoSpeechError:
            return ""
        except ResponseError as error:
            raise ModelError.of([error]) from error


def _runtime(store: Store, spec: SystemSpec, whisper: str | None, settings: Settings | None) -> SystemRuntime:
    assert whisper
    config = SystemsConfig(
        specs=[spec],
        whisper=whisper,
        voice=None,
        prompt=(settings.responses if settings else Responses()).prompt,
        language=settings.language if settings else "en",
        blinding_options=BlindingOptions(speech=False, max_words=MOST_WORDS),
    )
    return SystemRuntime(config, store, MachineLimits())
