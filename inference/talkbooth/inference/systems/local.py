"""Systems whose model runs on this machine: the cascade and the audio model."""

import threading
from collections.abc import Callable, Generator, Sequence

from talkbooth.inference.base.sound import Sound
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
    Turn,
)
from talkbooth.inference.engines.chat import ChatEngine, Message, Sampling, TemplateOptions
from talkbooth.inference.systems.specs import AudioModelSpec, CascadeSpec
from talkbooth.inference.workers.worker import Worker

Hear = Callable[[Sound], Heard]

# Few enough that the end of the question never waits long for them.
READ_AHEAD_TOKENS = 4


def as_messages(prompt: str, turns: Sequence[Turn], hear: Hear | None) -> tuple[list[Message], Heard | None]:
    """The conversation for a model, and what was heard of its last turn.

    A spoken question goes through `hear`, or stays sound if there is none. Replies always go in as text.
    """
    messages = [Message("system", prompt)] if prompt else []
    heard = None
    for turn in turns:
        heard = None
        if turn.role == "assistant" or turn.sound is None:
            messages.append(Message(turn.role, turn.text or ""))
        elif hear:
            heard = hear(turn.sound)
            messages.append(Message("user", heard.text))
        else:
            messages.append(Message("user", turn.sound))
    return messages, heard


class LocalSystem:
    """A llama.cpp model. With `hear` it is a cascade; without, the model gets the waveform."""

    def __init__(
        self,
        spec: CascadeSpec | AudioModelSpec,
        prompt: str,
        options: TemplateOptions,
        worker: Callable[[], Worker[ChatEngine]],
        hear: Hear | None,
    ) -> None:
        self._spec = spec
        self._prompt = prompt
        self._options = options
        self._worker = worker
        self._hear = hear
        # One context holds one reply, so a new request waits until the last one has let go.
        self._busy = threading.Lock()

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(live=True, audio_in=self._hear is None, grammar=True)

    def read_ahead(self, draft: str, whole: bool, history: Sequence[Turn] = ()) -> bool:
        """Read a little more of the prompt and the question so far. True once there is no more to read."""
        if not self._busy.acquire(blocking=False):
            return True
        try:
            messages, _ = as_messages(self._prompt, [*history, Turn("user", text=draft)], None)
            most = READ_AHEAD_TOKENS if draft else None
            return self._worker().call(
                ChatEngine.prefill, self._spec.name, messages, self._options, whole=whole, most=most
            )
        finally:
            self._busy.release()

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        spec = self._spec
        messages, heard = as_messages(self._prompt, request.turns, self._hear)
        if heard:
            yield heard
        sampling = Sampling(spec.temperature, spec.top_p, spec.repeat_penalty, request.seed, request.grammar)
        with self._busy:
            if cancel.is_set():
                return
            worker = self._worker()
            prompt, forgotten = worker.call(ChatEngine.begin, spec.name, messages, sampling, self._options)
            yield Prompted(prompt)
            if forgotten:
                yield Forgot(forgotten)
            ending = None
            while ending is None and not cancel.is_set():
                text, ending, thought = worker.call(ChatEngine.step, spec.name)
                if thought:
                    yield Thought(thought)
                if text:
                    yield Text(text)
        if ending == "context":
            yield Cut()
