"""A study's systems on paper: which stored models each one needs, and exactly what it is."""

import dataclasses
import datetime
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.engines.chat import DATE, THOUGHT_TOKENS, TemplateOptions
from talkbooth.inference.speech.normalised_system import BlindingOptions
from talkbooth.inference.store import Kind, Store, StoredModel
from talkbooth.inference.systems.recorded import Recordings
from talkbooth.inference.systems.specs import (
    CONTEXT,
    TEMPERATURE,
    TOP_P,
    AudioModelSpec,
    CascadeSpec,
    RecordedSpec,
    ServerSpec,
    SystemSpec,
)
from talkbooth.inference.text.words import language_of

WORDS = {
    "whisper": "a Whisper",
    "chat": "a chat model",
    "voice": "a voice",
    "embedder": "a sentence embedder",
}
# Sound is padded to windows of this length. The costliest model takes 750 tokens for one, and history gets
# three quarters of a context.
WINDOW_S, WINDOW_TOKENS = 30, 1024
# What today's audio models were trained for.
LARGEST_AUDIO_CONTEXT = 32_768
# These do not change what a system answers.
INCIDENTAL = {"name", "self_names", "folder", "key_variable", "timeout_s", "reply_timeout_s", "grammar"}


@dataclass(frozen=True)
class SystemsConfig:
    """The systems, and what a study gives to each that does not say otherwise."""

    specs: Sequence[SystemSpec]
    whisper: str
    voice: str | None
    prompt: str
    language: str = "en"
    blinding_options: BlindingOptions = field(default_factory=BlindingOptions)
    quick_decoding: bool = False
    transcribe_early: bool = False
    replies: Mapping[str, Recordings] = field(default_factory=dict)
    item_voices: Sequence[str] = ()
    """They speak the questions of items that have no recording."""
    adds_language: bool = True
    """Whether prompts are given the language to answer in."""
    wished_fields: Mapping[str, Any] = field(default_factory=dict)
    """For the requests of each server that takes them, unless its own table says otherwise."""
    live: bool = True
    """Whether participants ask their own questions, so that every server is sure to be needed."""
    date: datetime.date = DATE
    """What chat templates are told that today is."""
    sound_windows: int = 4
    """How many windows of sound one conversation can hold."""
    first_defaults: bool = False
    """The study was frozen when templates decided about thinking, and audio models had the context of any other."""

    def spec(self, name: str) -> SystemSpec:
        return next(spec for spec in self.specs if spec.name == name)

    def speaks_for_itself(self, spec: SystemSpec) -> bool:
        if isinstance(spec, RecordedSpec):
            own = spec.own_voice and any(reply.audio for reply in self.replies[spec.name].values())
        else:
            own = isinstance(spec, ServerSpec) and spec.server_voice is not None
        return own and self.blinding_options.speech

    def roles(self, spec: SystemSpec) -> dict[Kind, str]:
        """The stored models that a system runs on."""
        roles: dict[Kind, str] = {}
        if isinstance(spec, CascadeSpec) or (isinstance(spec, ServerSpec) and not spec.audio_in):
            roles["whisper"] = spec.whisper or self.whisper
        if isinstance(spec, CascadeSpec | AudioModelSpec):
            roles["chat"] = spec.model
        voice = spec.voice or self.voice
        if voice and self.blinding_options.speech and not self.speaks_for_itself(spec):
            roles["voice"] = voice
        return roles

    def wanted(self) -> list[tuple[Kind, str]]:
        roles = [role for spec in self.specs for role in self.roles(spec).items()]
        roles += [("voice", name) for name in self.item_voices]
        return list(dict.fromkeys([("whisper", self.whisper), *roles]))

    def prompt_of(self, spec: CascadeSpec | AudioModelSpec | ServerSpec) -> str:
        prompt = self.prompt if spec.prompt is None else spec.prompt
        if self.language == "en" or not self.adds_language:
            return prompt
        return f"{prompt} Answer in {language_name(self.language)}.".strip()

    def template_options(self, spec: CascadeSpec | AudioModelSpec) -> TemplateOptions:
        undecided = self.first_defaults and "thinking" not in spec.model_fields_set
        return TemplateOptions(None if undecided else spec.thinking, self.date)

    def context_of(self, spec: CascadeSpec | AudioModelSpec) -> int:
        """Tokens for the prompt and the reply."""
        for_sounds = 0 if self.first_defaults else WINDOW_TOKENS * self.sound_windows
        return spec.context or min(CONTEXT + for_sounds, LARGEST_AUDIO_CONTEXT)

    def tokens_of(self, spec: CascadeSpec | AudioModelSpec) -> int:
        """With the room for a thought."""
        return self.context_of(spec) + (THOUGHT_TOKENS if spec.thinking else 0)

    def resolve(self, store: Store) -> dict[str, StoredModel]:
        """Every model by name. Raises one `ModelError` for all that are missing, damaged or unfit."""
        models, problems = {}, []
        for kind, name in self.wanted():
            try:
                model = models[name] = store.get(name)
                if model.kind != kind:
                    raise ModelError(
                        f"The study uses {name} as {WORDS[kind]}, but it is {WORDS[model.kind]}."
                    )
                if kind == "voice":
                    self._check_language(model)
            except ModelError as error:
                problems.append(error)
        for spec in self.specs:
            if isinstance(spec, AudioModelSpec) and spec.model in models and not models[spec.model].projector:
                problems.append(
                    ModelError(
                        f"{spec.name!r} is to hear the waveform, but {spec.model} has no audio projector. "
                        'Add the model with --projector, or set kind = "cascade".'
                    )
                )
        if problems:
            raise ModelError.of(problems)
        return models

    def describe(self, spec: SystemSpec, models: Mapping[str, StoredModel]) -> dict[str, Any]:
        """The system in full. Its `fingerprint` changes with its weights, prompt or decoding, and not else."""
        roles = self.roles(spec)
        local = {"whisper", "voice"} | ({"model"} if "chat" in roles else set())
        # Only what was set to something, so that a key added by a later release leaves old fingerprints alone.
        identity = spec.model_dump(mode="json", exclude=INCIDENTAL | local, exclude_defaults=True)
        settings = spec.model_dump(mode="json")
        if isinstance(spec, ServerSpec):
            settings |= spec.sampling
            # The first fingerprints are of servers that were all sent the defaults, so that is the unmarked case.
            defaults = {"send_defaults": True, "temperature": TEMPERATURE, "top_p": TOP_P}
            if spec.send_defaults:
                identity = {key: value for key, value in identity.items() if defaults.get(key) != value}
            else:
                identity["send_defaults"] = False
        elif not isinstance(spec, RecordedSpec):
            thinking = self.template_options(spec).thinking
            settings |= {"context": self.context_of(spec), "thinking": thinking}
            if self.date != DATE:
                identity["date"] = self.date.isoformat()
            # There the unmarked case is what the study was frozen with.
            if self.first_defaults and thinking is not None:
                identity["thinking"] = thinking
            if self.first_defaults and spec.context == CONTEXT:
                identity.pop("context", None)
        identity |= {
            "kind": spec.kind,
            "weights": {role: models[name].sha256 for role, name in roles.items()},
        }
        if isinstance(spec, RecordedSpec):
            listing = sorted((key, reply.sha256) for key, reply in self.replies[spec.name].items())
            identity["replies"] = digest(listing)
        else:
            identity |= {"prompt": self.prompt_of(spec), "max_words": self.blinding_options.max_words}
        if "whisper" in roles:
            identity["shortcuts"] = [self.quick_decoding, self.transcribe_early]
        return {
            "fingerprint": digest(identity),
            "identity": identity,
            "settings": settings,
            "models": {role: _provenance(models[name]) for role, name in roles.items()},
        }

    def _check_language(self, voice: StoredModel) -> None:
        config = json.loads(voice.path.with_name(f"{voice.path.name}.json").read_text(encoding="utf-8"))
        code = (
            config.get("language", {}).get("code") or config.get("espeak", {}).get("voice") or self.language
        )
        spoken = language_of(code)
        if spoken != self.language:
            raise ModelError(
                f"The voice {voice.name} speaks {language_name(spoken)}, and the study is in "
                f'{language_name(self.language)}. Add a Piper voice for that language, or set mode = "text".'
            )


def language_name(code: str) -> str:
    from babel import Locale

    # Whisper keeps an outdated code for Javanese.
    return str(Locale("en").languages.get({"jw": "jv"}.get(code, code), code))


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _provenance(model: StoredModel) -> dict[str, Any]:
    facts = {
        key: value for key, value in dataclasses.asdict(model).items() if key not in ("path", "projector")
    }
    # A local source is kept by its last part, since the folders above it can name a person.
    return facts | ({} if model.revision else {"source": Path(model.source).name})
