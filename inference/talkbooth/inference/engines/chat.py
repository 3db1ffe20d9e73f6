"""Chat and audio models on llama.cpp: one set of weights, and a context for each system that uses it."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from talkbooth.inference.engines.llama.prompt import Prompt, positions, shared_start
from talkbooth.inference.hardware.cuda import preload_libraries
from talkbooth.inference.sound import SPEECH_RATE, Sound, silence

Ending = Literal["stop", "context"]

# The share of a context that a conversation may fill. The rest is kept for the reply.
HISTORY_SHARE = 0.75
# llama.cpp's own default.
TOP_K = 40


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


class ChatEngine:
    """A reply is `begin`, then `step` until it gives an ending. The caller may pause or give up at any step."""

    def __init__(
        self, path: Path, projector: Path | None, contexts: dict[str, int], device: str, threads: int
    ) -> None:
        preload_libraries()
        from talkbooth.inference.engines.llama.context import Context
        from talkbooth.inference.engines.llama.model import Model

        self._model = Model(path, projector, gpu=device != "cpu", threads=threads)
        self._contexts = {name: Context(self._model, size, threads) for name, size in contexts.items()}

    def prove(self) -> str:
        """Run a real inference and name the device that did it."""
        question = silence(1.0, SPEECH_RATE) if self._model.projector else "Hello."
        for name in self._contexts:
            self.begin(name, [Message("user", question)], Sampling())
            self.step(name)
            self.step(name)
        return self._model.device

    def prefill(self, context: str, messages: Sequence[Message], *, whole: bool, most: int) -> bool:
        """Read up to `most` more tokens of a prompt ahead of time, and say whether that was all of it.

        Whatever start it shares with the real prompt is then free. Unless the last message is `whole`, the
        template's words after it are left unread, since more of the message will come first.
        """
        with self._fitted(context, messages) as (messages, prompt):
            units = prompt.units
            if not whole:
                longer = [*messages[:-1], Message("user", f"{messages[-1].content} …")]
                with self._model.prompt(longer) as other:
                    units = units[: shared_start(units, other.units)]
            return self._contexts[context].read(units, most)

    def begin(self, context: str, messages: Sequence[Message], sampling: Sampling) -> tuple[str, int]:
        """Read the prompt. Returns any text with which the template opens the reply, and the exchanges left out."""
        with self._fitted(context, messages) as (kept, prompt):
            self._contexts[context].read(prompt.units)
            self._contexts[context].start(sampling)
            return prompt.opening, (len(messages) - len(kept)) // 2

    def step(self, context: str) -> tuple[str, Ending | None]:
        return self._contexts[context].step()

    @contextlib.contextmanager
    def _fitted(
        self, context: str, messages: Sequence[Message]
    ) -> Iterator[tuple[Sequence[Message], Prompt]]:
        """Without as many of the oldest exchanges as it takes. The system prompt and the question stay."""
        head = int(messages[0].role == "system")
        while True:
            with self._model.prompt(messages) as prompt:
                fits = positions(prompt.units) <= HISTORY_SHARE * self._contexts[context].size
                if fits or len(messages) - head < 3:
                    yield messages, prompt
                    return
            messages = [*messages[:head], *messages[head + 2 :]]
