"""The role of a chat model: one set of weights, and a context for each system that uses it."""

import datetime
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from talkbooth.inference.base.sound import SPEECH_RATE, Sound, silence
from talkbooth.inference.base.system import Tool, ToolCall, ToolRound
from talkbooth.inference.engines.engine import Engine

Ending = Literal["stop", "context"]

# The share of a context that a conversation may fill. The rest is kept for the reply.
HISTORY_SHARE = 0.75
# Past this, the next question may not fit.
CROWDED_SHARE = 0.65
# llama.cpp's own default.
TOP_K = 40
# What Llama 3's templates say unless they are told otherwise.
DATE = datetime.date(2024, 7, 26)
# A system that thinks has this much room beside its context. A longer thought is ended for it.
THOUGHT_TOKENS = 4096


@dataclass(frozen=True)
class Message:
    role: str
    content: str | Sound
    tool_rounds: tuple[ToolRound, ...] = ()


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.0
    top_p: float = 1.0
    repeat_penalty: float = 1.0
    seed: int = 0
    grammar: str | None = None
    must_call: bool = False


@dataclass(frozen=True)
class TemplateOptions:
    thinking: bool | None = False
    """None leaves it to the template."""
    date: datetime.date = DATE
    tools: tuple[Tool, ...] = ()


USUAL_OPTIONS = TemplateOptions()


class Begun(NamedTuple):
    prompt: str
    forgotten: int
    """The exchanges that were left out."""


class GeneratedText(NamedTuple):
    text: str
    ending: Ending | None
    thought: str = ""
    """What was written before `text` and is no part of the reply."""
    calls: tuple[ToolCall, ...] = ()


class ChatEngine(Engine):
    """A reply is `begin`, then `step` until it gives an ending. The caller may pause or give up at any step."""

    role = "chat"

    @abstractmethod
    def begin(
        self,
        context: str,
        messages: Sequence[Message],
        sampling: Sampling,
        options: TemplateOptions = USUAL_OPTIONS,
    ) -> Begun:
        """Read the prompt, in the context of this name."""

    @abstractmethod
    def step(self, context: str) -> GeneratedText:
        """The next few characters of the reply."""

    def is_crowded(self, context: str, messages: Sequence[Message], options: TemplateOptions) -> bool:
        """Whether `begin` would soon have to leave out old exchanges."""
        return False

    def prefill(
        self,
        context: str,
        messages: Sequence[Message],
        options: TemplateOptions,
        *,
        whole: bool,
        most: int | None,
    ) -> bool:
        """Read up to `most` more tokens of a prompt ahead of time, and say whether there is no more to do.

        Unless the last message is `whole`, more of it will come.
        """
        return True

    def prove(self) -> str:
        question = silence(1.0, SPEECH_RATE) if self.options.projector else "Hello."
        for name in self.options.contexts:
            self.begin(name, [Message("user", question)], Sampling())
            if self.step(name).ending is None:
                self.step(name)
        return self.device
