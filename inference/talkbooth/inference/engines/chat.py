"""Chat and audio models on llama.cpp: one set of weights, and a context for each system that uses it."""

import contextlib
import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from talkbooth.inference.base.sound import SPEECH_RATE, Sound, silence
from talkbooth.inference.engines.llama.prompt import TokenPrompt, positions, shared_start

if TYPE_CHECKING:
    from talkbooth.inference.engines.llama.generation import Generation

Ending = Literal["stop", "context"]

# The share of a context that a conversation may fill. The rest is kept for the reply.
HISTORY_SHARE = 0.75
# The least room that a prompt must leave for a reply, in tokens.
LEAST_ROOM = 64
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


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.0
    top_p: float = 1.0
    repeat_penalty: float = 1.0
    seed: int = 0
    grammar: str | None = None


@dataclass(frozen=True)
class TemplateOptions:
    thinking: bool | None = False
    """None leaves it to the template."""
    date: datetime.date = DATE


_USUAL = TemplateOptions()


class Begun(NamedTuple):
    prompt: str
    forgotten: int
    """The exchanges that were left out."""


class GeneratedText(NamedTuple):
    text: str
    ending: Ending | None
    thought: str = ""
    """What was written before `text` and is no part of the reply."""


class ChatEngine:
    """A reply is `begin`, then `step` until it gives an ending. The caller may pause or give up at any step."""

    def __init__(
        self, path: Path, projector: Path | None, contexts: dict[str, int], device: str, threads: int
    ) -> None:
        from talkbooth.inference.engines.llama.context import Context
        from talkbooth.inference.engines.llama.model import Model

        self._model = Model(path, projector, gpu=device != "cpu", threads=threads)
        self._contexts = {name: Context(self._model, size, threads) for name, size in contexts.items()}
        self._replies: dict[str, Generation] = {}

    def prove(self) -> str:
        """Run a real inference and name the device that did it."""
        question = silence(1.0, SPEECH_RATE) if self._model.projector else "Hello."
        for name in self._contexts:
            self.begin(name, [Message("user", question)], Sampling())
            self.step(name)
            self.step(name)
        return self._model.device

    def warm_up(self) -> None:
        for context in self._contexts.values():
            context.warm_up()

    def prefill(
        self,
        context: str,
        messages: Sequence[Message],
        options: TemplateOptions,
        *,
        whole: bool,
        most: int | None,
    ) -> bool:
        """Read up to `most` more tokens of a prompt ahead of time, and say whether that was all of it.

        Whatever start it shares with the real prompt is then free. Unless the last message is `whole`, the
        template's words after it are left unread, since more of the message will come first.
        """
        with self._fitted(context, messages, options) as (messages, prompt):
            units = prompt.units
            if not whole:
                longer = [*messages[:-1], Message("user", f"{messages[-1].content} …")]
                with self._model.prompt(longer, options) as other:
                    units = units[: shared_start(units, other.units)]
            return self._contexts[context].read(units, most)

    def begin(
        self,
        context: str,
        messages: Sequence[Message],
        sampling: Sampling,
        options: TemplateOptions = _USUAL,
    ) -> Begun:
        """Read the prompt."""
        from talkbooth.inference.engines.llama.generation import Generation

        own = self._contexts[context]
        with self._fitted(context, messages, options) as (kept, prompt):
            own.read(prompt.units)
            room = self._size(context, options) - positions(prompt.units)
            self._replies[context] = Generation(
                own, self._model.template, prompt.text, sampling, options.thinking, room
            )
            return Begun(prompt.text, (len(messages) - len(kept)) // 2)

    def step(self, context: str) -> GeneratedText:
        return self._replies[context].step()

    def _size(self, context: str, options: TemplateOptions) -> int:
        """For the prompt and the reply."""
        return self._contexts[context].size - (THOUGHT_TOKENS if options.thinking else 0)

    @contextlib.contextmanager
    def _fitted(
        self, context: str, messages: Sequence[Message], options: TemplateOptions
    ) -> Iterator[tuple[Sequence[Message], TokenPrompt]]:
        """Without as many of the oldest exchanges as it takes. The system prompt and the question stay."""
        head, size = int(messages[0].role == "system"), self._size(context, options)
        while True:
            with self._model.prompt(messages, options) as prompt:
                needed = positions(prompt.units)
                if needed <= HISTORY_SHARE * size or len(messages) - head < 3:
                    if needed + LEAST_ROOM > size:
                        raise ValueError(
                            f"the conversation takes {needed} tokens, which leaves no room for a reply "
                            f"in a context of {size}. Raise `context` for this system."
                        )
                    yield messages, prompt
                    return
            messages = [*messages[:head], *messages[head + 2 :]]
