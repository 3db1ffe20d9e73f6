"""Systems whose model runs on this machine: the cascade and the audio model."""

import dataclasses
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any, Literal

from pydantic import Field

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.system import (
    Capabilities,
    Cut,
    Forgot,
    Heard,
    Piece,
    Prompted,
    Request,
    Text,
    Thought,
    Tool,
    Turn,
)
from talkbooth.inference.engines.chat import (
    DATE,
    THOUGHT_TOKENS,
    ChatEngine,
    Message,
    Sampling,
    TemplateOptions,
)
from talkbooth.inference.store import StoredModel
from talkbooth.inference.systems.shared_settings import SharedSettings
from talkbooth.inference.systems.specs import TEMPERATURE, TOP_P, ChatSpec, Hear, History, Name, SystemParts
from talkbooth.inference.workers.worker import Worker

# Few enough that the end of the question never waits long for them.
READ_AHEAD_TOKENS = 4
CONTEXT = 4096
# The costliest model takes 750 tokens for a window of sound, and history gets three quarters of a context.
WINDOW_TOKENS = 1024
# What today's audio models were trained for.
LARGEST_AUDIO_CONTEXT = 32_768
# For a reply that may make no more calls.
WORDS_ONLY = r"root ::= [^<>{}\[\]_`]+"


class LocalSpec(ChatSpec):
    runs_chat_model = True
    # Its weights stand for the name.
    incidental = frozenset({"model"})

    temperature: float = Field(
        TEMPERATURE, ge=0, le=2, description="The randomness of sampling. 0 always takes the likeliest token."
    )
    top_p: float = Field(TOP_P, gt=0, le=1, description="The share of probability that is sampled from.")
    repeat_penalty: float = Field(1.0, ge=1, le=2, description="Above 1, the last 64 tokens are less likely.")
    context: int | None

    def build(self, parts: SystemParts) -> "LocalSystem":
        return LocalSystem(self, parts)

    def destination(self) -> None:
        return None

    def template_options(self, shared: SharedSettings) -> TemplateOptions:
        undecided = shared.first_defaults and "thinking" not in self.model_fields_set
        return TemplateOptions(None if undecided else self.thinking, shared.date)

    def chat_tokens(self, shared: SharedSettings) -> int:
        return self._context(shared) + shared.spare_tokens + (THOUGHT_TOKENS if self.thinking else 0)

    def identity(self, shared: SharedSettings) -> dict[str, Any]:
        identity, thinking = super().identity(shared), self.template_options(shared).thinking
        if shared.date != DATE:
            identity["date"] = shared.date.isoformat()
        # There the unmarked case is what the study was frozen with.
        if shared.first_defaults and thinking is not None:
            identity["thinking"] = thinking
        if shared.first_defaults and self.context == CONTEXT:
            identity.pop("context", None)
        return identity

    def settings(self, shared: SharedSettings) -> dict[str, Any]:
        thinking = self.template_options(shared).thinking
        return super().settings(shared) | {"context": self._context(shared), "thinking": thinking}

    def _context(self, shared: SharedSettings) -> int:
        for_sounds = 0 if shared.first_defaults else WINDOW_TOKENS * shared.sound_windows
        return self.context or min(CONTEXT + for_sounds, LARGEST_AUDIO_CONTEXT)


class CascadeSpec(LocalSpec):
    """Whisper, a chat model and a voice."""

    title = "Whisper, a chat model and a voice"
    described_as = (
        "cascade of speech recognition and a chat model",
        "cascades of speech recognition and a chat model",
    )

    kind: Literal["cascade"] = "cascade"
    context: int = Field(
        CONTEXT, ge=256, le=262_144, description="The most tokens for prompt and response together."
    )
    whisper: Name | None = Field(None, description="A Whisper of its own, in place of the study's.")


class AudioModelSpec(LocalSpec):
    """A model that hears the waveform, with a voice."""

    title = "A model that hears audio"
    described_as = ("model that heard the audio itself", "models that heard the audio itself")

    kind: Literal["audio"]
    context: int | None = Field(
        None,
        ge=256,
        le=262_144,
        description="The most tokens for prompt and response together. Default: 4096, plus room for sound.",
    )
    history: History = Field("audio", description="How it gets the earlier questions of a conversation.")

    def hears(self) -> bool:
        return True

    def check_models(self, models: Mapping[str, StoredModel]) -> None:
        if self.model in models and not models[self.model].projector:
            raise ModelError(
                f"{self.name!r} is to hear the waveform, but {self.model} has no audio projector. "
                'Add the model with --projector, or set kind = "cascade".'
            )


def as_messages(prompt: str, turns: Sequence[Turn], hear: Hear | None) -> tuple[list[Message], Heard | None]:
    """The conversation for a model, and what was heard of its last turn.

    A spoken question goes through `hear`, or stays sound if there is none. Replies always go in as text.
    """
    messages = [Message("system", prompt)] if prompt else []
    heard = None
    for turn in turns:
        heard = None
        if turn.role == "assistant" or turn.sound is None:
            messages.append(Message(turn.role, turn.text or "", turn.tool_rounds))
        elif hear:
            heard = hear(turn.sound)
            messages.append(Message("user", heard.text, turn.tool_rounds))
        else:
            messages.append(Message("user", turn.sound, turn.tool_rounds))
    return messages, heard


class LocalSystem:
    """A llama.cpp model. With `hear` it is a cascade; without, the model gets the waveform."""

    def __init__(self, spec: LocalSpec, parts: SystemParts) -> None:
        self._spec = spec
        self._prompt = spec.full_prompt(parts.shared)
        self._options = spec.template_options(parts.shared)
        self._worker: Callable[[], Worker[ChatEngine]] = lambda: parts.worker(spec.model)
        self._hear = parts.hear
        # One context holds one reply, so a new request waits until the last one has let go.
        self._busy = threading.Lock()

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(live=True, audio_in=self._hear is None, grammar=True, tools=True)

    def read_ahead(
        self, draft: str, whole: bool, history: Sequence[Turn] = (), tools: tuple[Tool, ...] = ()
    ) -> bool:
        if not self._busy.acquire(blocking=False):
            return True
        try:
            messages, _ = as_messages(self._prompt, [*history, Turn("user", text=draft)], None)
            options = dataclasses.replace(self._options, tools=tools)
            most = READ_AHEAD_TOKENS if draft else None
            return self._worker().call(
                ChatEngine.prefill, self._spec.name, messages, options, whole=whole, most=most
            )
        finally:
            self._busy.release()

    def is_crowded(self, history: Sequence[Turn], tools: tuple[Tool, ...]) -> bool:
        messages, _ = as_messages(self._prompt, [*history, Turn("user", text="")], None)
        options = dataclasses.replace(self._options, tools=tools)
        return self._worker().call(ChatEngine.is_crowded, self._spec.name, messages, options)

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        spec = self._spec
        messages, heard = as_messages(self._prompt, request.turns, self._hear)
        if heard:
            yield heard
        grammar = request.grammar or (None if request.may_call else WORDS_ONLY)
        sampling = Sampling(
            spec.temperature, spec.top_p, spec.repeat_penalty, request.seed, grammar, request.must_call
        )
        options = dataclasses.replace(self._options, tools=request.tools)
        with self._busy:
            if cancel.is_set():
                return
            worker = self._worker()
            prompt, forgotten = worker.call(ChatEngine.begin, spec.name, messages, sampling, options)
            yield Prompted(prompt)
            if forgotten:
                yield Forgot(forgotten)
            ending = None
            while ending is None and not cancel.is_set():
                text, ending, thought, calls = worker.call(ChatEngine.step, spec.name)
                if thought:
                    yield Thought(thought)
                if text:
                    yield Text(text)
                yield from calls
        if ending == "context":
            yield Cut()
