"""A stored response made again from its raw text, where earlier rules of cleaning or speech changed what it says.

The system is not asked again, so the response keeps its words, its times and its fingerprint.
"""

import dataclasses
import functools
import re
import threading
from pathlib import Path

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound import join
from talkbooth.inference.base.sound_files import read_sound, wav_bytes
from talkbooth.inference.base.system import Phrase, Request, Retracted
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.inference.speech.normalised_system import NormalisedSystem, delivered_text
from talkbooth.inference.systems.config import SystemsConfig
from talkbooth.inference.text.normaliser import cleaned
from talkbooth.inference.text.spoken import spoken_form
from talkbooth.study.record import events
from talkbooth.study.responses.same_words import Written

# Raise it when cleaning or spoken forms change so that stored responses should be looked at again.
RULES = 2


def is_outdated(made: events.Generated, systems_config: SystemsConfig, system: str) -> bool:
    """Only a change of words counts, so that a study under way keeps every response that was right."""
    if made.rules >= RULES:
        return False
    old, own_voice = made.response, systems_config.speaks_for_itself(systems_config.spec(system))
    if own_voice:
        text = cleaned(
            old.raw_text, systems_config.language, clean=systems_config.blinding_options.clean_text
        )
    else:
        text = _text_today(old, systems_config)
    misspoken = (
        old.audio and not own_voice and _words(spoken_form(text, systems_config.language)) != _words(text)
    )
    return bool(misspoken) or _words(text) != _words(old.text)


def recleaned(
    made: events.Generated, runtime: SystemRuntime, system: str, folder: Path, audio: str
) -> tuple[events.Generated, dict[str, bytes]] | None:
    """With the sound file that it names. None if its raw text holds only a thought."""
    old, systems_config = made.response, runtime.systems_config
    spec = systems_config.spec(system)
    sound = read_sound(folder / old.audio) if old.audio and systems_config.speaks_for_itself(spec) else None
    if not sound and not _text_today(old, systems_config):
        return None
    voice = systems_config.roles(spec).get("voice")
    speak = functools.partial(runtime.voice_item, voice) if voice else None
    written = Written(old.raw_text, cut=old.cut, sound=sound)
    delivered = NormalisedSystem(
        written, speak, systems_config.blinding_options, language=systems_config.language
    )
    phrases: list[Phrase] = []
    for piece in delivered.respond(Request(()), threading.Event()):
        if isinstance(piece, Phrase | Retracted):
            phrases = [*phrases, piece] if isinstance(piece, Phrase) else []
    pace = sum(each.seconds for each in old.phrases) / max(1, len(old.text))
    timings = tuple(
        events.PhraseTiming(
            text=phrase.text,
            seconds=phrase.sound.seconds if phrase.sound else pace * len(phrase.text),
            ready_s=old.phrases[min(place, len(old.phrases) - 1)].ready_s,
        )
        for place, phrase in enumerate(phrases)
    )
    sounds = [phrase.sound for phrase in phrases if phrase.sound]
    changes = {"text": delivered_text(phrases), "phrases": timings, "audio": audio if sounds else None}
    fact = made.model_copy(update={"rules": RULES, "response": old.model_copy(update=changes)})
    return fact, {audio: wav_bytes(join(sounds))} if sounds else {}


def _text_today(old: events.Response, systems_config: SystemsConfig) -> str:
    silent = dataclasses.replace(systems_config.blinding_options, speech=False)
    delivered = NormalisedSystem(
        Written(old.raw_text, cut=old.cut), None, silent, language=systems_config.language
    )
    try:
        return delivered_text(delivered.respond(Request(()), threading.Event()))
    except ResponseError:
        return ""


def _words(text: str) -> list[str]:
    return re.sub(r"[.,:;]+(?=\s|\Z)", "", text).split()
