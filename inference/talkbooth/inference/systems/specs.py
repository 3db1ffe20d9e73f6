"""What a kind of system says about itself. Nothing else in Talkbooth asks which kind a system is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Protocol, Self, runtime_checkable

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, StringConstraints

from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.system import Heard, Piece, System, Tool, Turn
from talkbooth.inference.conversation.turn_taking import TurnTaking
from talkbooth.inference.store import StoredModel
from talkbooth.inference.systems.shared_settings import SharedSettings, language_name
from talkbooth.inference.systems.time_limits import TimeLimits
from talkbooth.inference.workers.worker import Worker

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
History = Literal["audio", "transcript"]
WordTimeout = Annotated[
    float | None,
    Field(
        gt=0,
        le=3600,
        description="The longest wait for each word, in seconds. Default: 30 for a server without `thinking`, "
        "and otherwise that of `[machine]`.",
    ),
]
ReplyTimeout = Annotated[
    float | None,
    Field(
        gt=0,
        le=86_400,
        description="The longest wait for a whole reply. "
        "Default: four times `timeout_s` and at least 60, and more with `max_words` over 250.",
    ),
]
# What it leaves out is the study's, which the record must not hide behind a default.
OwnTurnTaking = Annotated[TurnTaking, PlainSerializer(lambda table: table.model_dump(exclude_unset=True))]
Hear = Callable[[Sound], Heard]
TEMPERATURE = 0.7
TOP_P = 0.9
UNKNOWN_PLACE = "any place that a system's own code chooses"


class StudyFileTable(BaseModel):
    """A table of a study file. An unknown key is an error, so that a typing slip cannot pass for a setting."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True)
class SystemParts:
    """What a system is built from."""

    shared: SharedSettings
    limits: TimeLimits
    hear: Hear | None
    """Its Whisper, if it has one."""
    worker: Callable[[str], Worker[Any]]
    """That of a stored model, by name."""


@runtime_checkable
class WarmsUp(Protocol):
    """A system with a connection or a process of its own."""

    @property
    def warmed_up(self) -> bool: ...

    def warm_up(self) -> Sequence[Piece]:
        """Get ready to answer, and return anything that was said on the way."""

    def close(self) -> None: ...


@runtime_checkable
class ReadsAhead(Protocol):
    def read_ahead(
        self, draft: str, whole: bool, history: Sequence[Turn] = (), tools: tuple[Tool, ...] = ()
    ) -> bool:
        """Read a little more of the prompt and the question so far. True once there is no more to read."""

    def is_crowded(self, history: Sequence[Turn], tools: tuple[Tool, ...]) -> bool:
        """Whether it would soon have to forget some of this."""


class SystemSpec(StudyFileTable):
    """A `[[systems]]` table. A kind is a subclass with its own keys and `build`, entered in `kinds.KINDS`.

    The Design page offers a key that has a `title`.
    """

    title: ClassVar[str] = ""
    """In the list of kinds on the Design page."""
    described_as: ClassVar[tuple[str, str] | None] = None
    """For one and for several, in the methods section. A report imports no package, so it reads only our own."""
    adapted: ClassVar[bool] = True
    """Only its `capabilities` tell whether it hears and speaks, and it is run within an `AdaptedSystem`."""
    runs_chat_model: ClassVar[bool] = False
    """Its `model` is one of the store's."""
    can_judge: ClassVar[bool] = False
    reads_aloud: ClassVar[bool] = False
    """It says an item's own words, and answers nothing."""
    incidental: ClassVar[frozenset[str]] = frozenset()
    """Its own keys that do not change what it answers, and so are no part of its fingerprint."""

    name: Name = Field(description="Its name in results. Participants never see it.")
    kind: str
    voice: Name | None = Field(None, description="Its own voice, in place of the study's.")
    self_names: tuple[Name, ...] = Field(
        (), description="Words that give it away, such as its maker. A reply with one flags the trial."
    )
    turn_taking: OwnTurnTaking | None = Field(
        None,
        exclude_if=lambda table: table is None,
        description="Keys of `[turn_taking]` in place of the study's, such as `{ delay_s = 0.5 }`.",
    )

    def build(self, parts: SystemParts) -> System:
        """Loads nothing. Raises `ModelError` for whatever can be seen to stand in the way."""
        raise NotImplementedError

    def nouns(self) -> tuple[str, str]:
        return self.described_as or (
            f"system of the kind “{self.kind}”",
            f"systems of the kind “{self.kind}”",
        )

    def destination(self) -> str | None:
        """Where it sends questions, which takes a participant's consent. None if they stay on this machine."""
        return UNKNOWN_PLACE

    def hears(self) -> bool:
        """Whether it is known to take the waveform in place of a transcript."""
        return False

    def hears_history(self) -> bool:
        """Whether, if it takes the waveform, it gets that of earlier questions too."""
        return dict(self).get("history") != "transcript"

    def replies_folder(self) -> str | None:
        """For a system that answers no live question, the folder of its replies."""
        return None

    def chat_model(self) -> str | None:
        return str(dict(self)["model"]) if self.runs_chat_model else None

    def chat_tokens(self, shared: SharedSettings) -> int:
        """The room that it needs in its chat model."""
        return 0

    def recogniser(self, shared: SharedSettings) -> str | None:
        return None if self.hears() or self.replies_folder() else dict(self).get("whisper") or shared.whisper

    def voice_of_its_own(self, shared: SharedSettings) -> str | None:
        """If it is known to bring its own sound, a name that is the same for systems with the same voice."""
        return None

    def check_models(self, models: Mapping[str, StoredModel]) -> None:
        """Raises `ModelError` if one of these is its own and does not suit it."""

    def time_limits(self, engine_s: float, max_words: int) -> TimeLimits:
        """`engine_s` is what this machine allows an engine."""
        keys = dict(self)
        return TimeLimits.of(keys.get("timeout_s") or engine_s, keys.get("reply_timeout_s"), max_words)

    def turn_taking_in(self, shared: SharedSettings) -> TurnTaking:
        return self.turn_taking.over(shared.turn_taking) if self.turn_taking else shared.turn_taking

    def identity(self, shared: SharedSettings) -> dict[str, Any]:
        """All that shapes its replies, apart from stored models. Its fingerprint is the checksum of this."""
        # Only what was set to something, so that a key added by a later release leaves old fingerprints alone.
        left_out = {
            "name",
            "self_names",
            "voice",
            "whisper",
            "timeout_s",
            "reply_timeout_s",
            "turn_taking",
            *self.incidental,
        }
        keys = self.model_dump(mode="json", exclude=left_out, exclude_defaults=True)
        keys |= self.turn_taking_in(shared).flat(exclude_defaults=True)
        return keys | {"kind": self.kind, "max_words": shared.blinding_options.max_words}

    def settings(self, shared: SharedSettings) -> dict[str, Any]:
        """Its keys as they take effect, for the record."""
        turn_taking = self.turn_taking_in(shared).flat(exclude_defaults=not shared.hands_free)
        return self.model_dump(mode="json", exclude={"turn_taking"}) | turn_taking

    def telling_names(self) -> set[str]:
        """Words that would give it away in a message to someone who is blind to it."""
        keys = (dict(self).get(key) for key in ("name", "voice", "whisper", "model", "folder"))
        return {*self.self_names, *(each for each in keys if isinstance(each, str))}

    def as_frozen(self, stored: Sequence[Mapping[str, Any]]) -> Self:
        """With any default that an earlier release had, given the tables that the study was frozen with."""
        return self

    def judging_defaults(self) -> dict[str, Any]:
        """For the keys that it does not set, when it judges."""
        return {}

    def carried_files(self, shared: SharedSettings) -> list[Path]:
        """What a kit takes along for it, apart from stored models and recorded replies."""
        return []

    def station_needs(self, shared: SharedSettings) -> list[str]:
        """Sentences for the investigator on what no kit carries."""
        return []

    def advice_on_thinking(self) -> str | None:
        """What to do if `check` finds that it thinks before it answers, where that is unwanted."""
        return None


class ChatSpec(SystemSpec):
    """A kind whose model is given a system prompt."""

    adapted = False
    can_judge = True

    model: Name = Field(description="The model's name in the store, or on the server.")
    prompt: str | None = Field(None, description="Its system prompt, in place of the study's.")
    thinking: bool = Field(False, description="Let it think before it replies. A thought is never shown.")
    timeout_s: WordTimeout = None
    reply_timeout_s: ReplyTimeout = None

    def full_prompt(self, shared: SharedSettings) -> str:
        prompt = shared.prompt if self.prompt is None else self.prompt
        if shared.language == "en" or not shared.adds_language:
            return prompt
        return f"{prompt} Answer in {language_name(shared.language)}.".strip()

    def identity(self, shared: SharedSettings) -> dict[str, Any]:
        return super().identity(shared) | {"prompt": self.full_prompt(shared)}

    def judging_defaults(self) -> dict[str, Any]:
        return {"temperature": 0}
