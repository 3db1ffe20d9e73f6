"""A study's systems on paper: which stored models each one needs, and exactly what it is."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.system import Capabilities
from talkbooth.inference.engines.registry import engine_of
from talkbooth.inference.store import Kind, Store, StoredModel
from talkbooth.inference.systems.kinds import added_identity
from talkbooth.inference.systems.shared_settings import SharedSettings, digest, language_name
from talkbooth.inference.systems.specs import SystemSpec

WORDS = {
    "whisper": "a speech recogniser",
    "chat": "a chat model",
    "voice": "a voice",
    "embedder": "a sentence embedder",
}
# Sound is padded to windows of this length.
WINDOW_S = 30


@dataclass(frozen=True)
class SystemsConfig(SharedSettings):
    specs: Sequence[SystemSpec]
    item_voices: Sequence[str] = ()
    """They speak the questions of items that have no recording."""
    declared: Mapping[str, Capabilities] = field(default_factory=dict)
    """By name, what the adapted systems that have been started say they can do."""

    def spec(self, name: str) -> SystemSpec:
        return next(spec for spec in self.specs if spec.name == name)

    def speaks_for_itself(self, spec: SystemSpec) -> bool:
        own = spec.voice_of_its_own(self) or self.declared.get(spec.name, Capabilities()).audio_out
        return bool(own) and self.blinding_options.speech

    def roles(self, spec: SystemSpec) -> dict[Kind, str]:
        """The stored models that a system runs on. An adapted one may need any, until it has been started."""
        declared = self.declared.get(spec.name, Capabilities())
        spoken = self.blinding_options.speech and not self.speaks_for_itself(spec)
        roles: dict[Kind, str | None] = {
            "whisper": None if declared.audio_in else spec.recogniser(self),
            "chat": spec.chat_model(),
            "voice": (spec.voice or self.voice) if spoken else None,
        }
        return {role: name for role, name in roles.items() if name}

    def wanted(self) -> list[tuple[Kind, str]]:
        roles = [role for spec in self.specs for role in self.roles(spec).items()]
        roles += [("voice", name) for name in self.item_voices]
        return list(dict.fromkeys([("whisper", self.whisper), *roles]))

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
                self._check_language(model)
            except ModelError as error:
                problems.append(error)
        for spec in self.specs:
            try:
                spec.check_models(models)
            except ModelError as error:
                problems.append(error)
        if problems:
            raise ModelError.of(problems)
        return models

    def describe(self, spec: SystemSpec, models: Mapping[str, StoredModel]) -> dict[str, Any]:
        """The system in full. Its `fingerprint` changes with its weights, prompt or decoding, and not else."""
        roles = self.roles(spec)
        identity = spec.identity(self) | added_identity(spec, self)
        identity["weights"] = {
            role: engine_of(models[name]).identity(models[name]) for role, name in roles.items()
        }
        if "whisper" in roles:
            identity["shortcuts"] = [self.quick_decoding, self.transcribe_early]
        return {
            "fingerprint": digest(identity),
            "identity": identity,
            "settings": spec.settings(self),
            "destination": spec.destination(),
            "models": {role: _provenance(models[name]) for role, name in roles.items()},
        }

    def _check_language(self, model: StoredModel) -> None:
        known = engine_of(model).languages(model.path)
        if known is not None and self.language not in known:
            names = " and ".join(sorted(map(language_name, known)))
            what, other_way = ("voice", ', or set mode = "text"') if model.kind == "voice" else ("model", "")
            raise ModelError(
                f"The {what} {model.name} speaks {names}, and the study is in "
                f"{language_name(self.language)}. Add a {what} for that language{other_way}."
            )


def _provenance(model: StoredModel) -> dict[str, Any]:
    facts = {
        key: value for key, value in dataclasses.asdict(model).items() if key not in ("path", "projector")
    }
    # A local source is kept by its last part, since the folders above it can name a person.
    return facts | ({} if model.revision else {"source": Path(model.source).name})
