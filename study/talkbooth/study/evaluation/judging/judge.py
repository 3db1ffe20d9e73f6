"""Choosing a judge, and getting one answer from it."""

import contextlib
import math
import threading
from collections.abc import Sequence
from pathlib import Path

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.system import Cut, Forgot, Request, Text, Turn
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.inference.speech.normalised_system import BlindingOptions
from talkbooth.inference.store import Store
from talkbooth.inference.systems.config import WINDOW_S, SystemsConfig
from talkbooth.inference.systems.local import CascadeSpec
from talkbooth.inference.systems.shared_settings import digest
from talkbooth.inference.systems.specs import SystemSpec
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.settings import Settings
from talkbooth.study.design.study_file import settings_in
from talkbooth.study.evaluation.judging import prompts

# Room for a server's model to think aloud, and an end for one that never stops.
MOST_CHARACTERS = 40_000
# For the room of a judge that hears: the pace of a voice, and the turns of a scripted or a timed conversation.
WORDS_PER_S, USUAL_TURNS = 2.5, 4
_NOT_A_JUDGES = {"voice", "whisper", "self_names", "server_voice", "history"}
_A_COMPETITORS = {"prompt", "temperature", "top_p", "repeat_penalty"}
_GREEDY = {"temperature": 0}


def choose(settings: Settings, store: Store, name: str | None) -> list[SystemSpec]:
    """By name: a judge, a system or a stored model. Else all the judges, or the largest local system."""
    judges = [_as_judge(spec, _NOT_A_JUDGES) for spec in settings.judges]
    systems = [_as_judge(x, _NOT_A_JUDGES | _A_COMPETITORS) for x in settings.systems if x.can_judge]
    if name is None:
        local = [spec for spec in systems if spec.chat_model()]
        models = {spec.name: spec.chat_model() or "" for spec in local}
        sizes = {
            name: store.get(model).path.stat().st_size for name, model in models.items() if store.has(model)
        }
        if chosen := judges or sorted(local, key=lambda spec: -sizes.get(spec.name, 0))[:1]:
            return list(chosen)
    else:
        for spec in (*judges, *systems):
            if spec.name.casefold() == name.strip().casefold():
                return [spec]
        if store.has(name):
            return [CascadeSpec(name=name, model=name, temperature=0)]
    problem = f"{name!r} cannot judge here." if name else "The study has no judge and no local system."
    names = "".join(f'"{spec.name}", ' for spec in (*judges, *systems))
    raise StudyError(
        f"{problem} Add a [[judges]] table to study.toml, or give --judge one of: {names}"
        "a chat model from `talkbooth models list`."
    )


def candidates(folder: Path, store: Store) -> list[str]:
    """The study's judges, and the chat models on this machine."""
    judges = [spec.name for spec in settings.judges] if (settings := settings_in(folder)) else []
    return list(dict.fromkeys([*judges, *(model.name for model in store.list() if model.kind == "chat")]))


def _as_judge(spec: SystemSpec, dropped: set[str]) -> SystemSpec:
    return type(spec).model_validate(
        spec.judging_defaults() | spec.model_dump(exclude=dropped, exclude_unset=True)
    )


def systems_config_of(settings: Settings, spec: SystemSpec) -> SystemsConfig:
    """The Whisper is for recorded replies that came without their text."""
    briefed = spec.model_copy(update={"prompt": prompts.briefing(dict(spec).get("prompt"))})
    silent = BlindingOptions(speech=False)
    blocks = settings.trial_blocks.values()
    turns = max(max(x.turns, USUAL_TURNS if x.items or getattr(x, "seconds", None) else 1) for x in blocks)
    reply_windows = math.ceil(settings.responses.max_words / WORDS_PER_S / WINDOW_S)
    return SystemsConfig(
        [briefed],
        whisper=settings.questions.whisper,
        voice=None,
        prompt="",
        language=settings.language,
        blinding_options=silent,
        adds_language=False,
        wished_fields=_GREEDY,
        date=settings.responses.date,
        # It hears two conversations, with their replies.
        sound_windows=2 * turns * (1 + reply_windows),
    )


class Judge:
    """Nothing is loaded until it is asked. With `transcripts`, an audio model reads like any other."""

    def __init__(self, runtime: SystemRuntime, *, transcripts: bool = False) -> None:
        (spec,) = runtime.systems_config.specs
        self.runtime, self.name = runtime, spec.name
        self.url = spec.destination()
        self._system = runtime.verbatim(spec.name)
        self.can_hear = self._system.capabilities.audio_in
        self.hears = self.can_hear and not transcripts
        self.description = runtime.descriptions[spec.name]
        identity = dict(self.description["identity"])
        # More room changes no verdict, and only lets a missing one be given.
        identity.pop("context", None)
        identity["weights"] = identity["weights"].get("chat")
        self.fingerprint = digest([identity, self.hears, self._system.capabilities.grammar, prompts.VERSION])

    def load(self) -> None:
        if not self.runtime.is_ready([self.name]):
            self.runtime.prepare([self.name])

    def ask(self, turns: Sequence[Turn], grammar: str, seed: int) -> str:
        """Its whole answer as it wrote it. Raises `ResponseError`, also if anything was left out or cut."""
        self.load()
        held = grammar if self._system.capabilities.grammar else None
        request, answer = Request(tuple(turns), seed=seed, grammar=held), ""
        with contextlib.closing(self._system.respond(request, threading.Event())) as pieces:
            for piece in pieces:
                if isinstance(piece, Forgot):
                    raise ResponseError(
                        "It is too long for the judge's context. Raise the judge's `context`."
                    )
                answer += piece.text if isinstance(piece, Text) else ""
                if isinstance(piece, Cut) or len(answer) > MOST_CHARACTERS:
                    raise ResponseError("The judge's answer reached a limit before its end.")
        return answer
