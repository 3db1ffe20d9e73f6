"""A user's system that takes turns by itself, within its worker. Like `python_host`, it needs only NumPy."""

import faulthandler
import math
import numbers
import queue
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from talkbooth.inference.base import conversation as live
from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.system import Phrase, Tool, ToolCall
from talkbooth.inference.workers.python_host import PythonHost, plain_phrase, plain_text, users_code

# A call waits for `give_result`, after which the work goes on to its next outcome.
Outcome = list[live.ConversationEvent] | ToolCall


@dataclass(frozen=True)
class Played:
    reply: int
    seconds: float
    over: bool


class _RemoteToolbox:
    """The task's state stays in the app."""

    def __init__(self, tools: tuple[Tool, ...], ask: Callable[[ToolCall], None]) -> None:
        self.tools, self._ask = tools, ask
        self._one_at_a_time = threading.Lock()
        self.results: queue.SimpleQueue[str] = queue.SimpleQueue()

    def call(self, name: str, arguments: str) -> str:
        with self._one_at_a_time:
            self._ask(ToolCall(plain_text(name), plain_text(arguments)))
            return self.results.get()


class ConversationHost(PythonHost):
    """A conversation runs on a thread of its own, so that the worker can answer while it waits for a tool."""

    def connect(self, seed: int, tools: tuple[Tool, ...] | None, limit_s: float) -> Outcome:
        self._work: queue.SimpleQueue[Callable[[], list[Any]] | None] = queue.SimpleQueue()
        self._outcomes: queue.SimpleQueue[Outcome | Exception] = queue.SimpleQueue()
        self._toolbox = _RemoteToolbox(tools or (), self._outcomes.put)
        self._conversation: Any = None
        setup = live.ConversationSetup(seed=seed, toolbox=None if tools is None else self._toolbox)
        threading.Thread(target=_serve, args=(self._work, self._outcomes), daemon=True).start()

        def work() -> list[Any]:
            self._conversation = self.system.connect(setup)
            return []

        return self._run(work, limit_s)

    def exchange(self, told: Sequence[Sound | Played], limit_s: float) -> Outcome:
        def work() -> list[Any]:
            events: list[Any] = []
            for each in told:
                if isinstance(each, Played):
                    self._conversation.played(each.reply, each.seconds, over=each.over)
                else:
                    self._conversation.hear(each.samples)
                    events += self._conversation.poll() or []
            return events

        return self._run(work, limit_s)

    def disconnect(self, limit_s: float) -> Outcome:
        def work() -> list[Any]:
            conversation, self._conversation = self._conversation, None
            if conversation is not None:
                conversation.close()
            return []

        try:
            return self._run(work, limit_s)
        finally:
            self._work.put(None)

    def give_result(self, result: str, limit_s: float) -> Outcome:
        self._toolbox.results.put(result)
        return self._run(None, limit_s)

    def _run(self, work: Callable[[], list[Any]] | None, limit_s: float) -> Outcome:
        faulthandler.dump_traceback_later(limit_s)
        if work:
            self._work.put(work)
        outcome = self._outcomes.get()
        faulthandler.cancel_dump_traceback_later()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def _serve(
    work: "queue.SimpleQueue[Callable[[], list[Any]] | None]",
    outcomes: "queue.SimpleQueue[Outcome | Exception]",
) -> None:
    while task := work.get():
        try:
            with users_code():
                events = task()
            outcomes.put([_plain(event) for event in events])
        except Exception as error:
            outcomes.put(error)


def _plain(event: object) -> live.ConversationEvent:
    """A copy made only of Talkbooth's and Python's own types."""
    match event:
        case live.ReplyPhrase(reply, Phrase() as phrase):
            return live.ReplyPhrase(_reply(reply), plain_phrase(phrase))
        case live.ReplyPhrase():
            raise ResponseError("Its ReplyPhrase should hold a Phrase(words, sound).")
        case live.ReplyEnded(reply, cut):
            return live.ReplyEnded(_reply(reply), bool(cut))
        case live.HoldReply(reply):
            return live.HoldReply(_reply(reply))
        case live.ResumeReply(reply, from_s):
            return live.ResumeReply(_reply(reply), _seconds(from_s))
        case live.StopReply(reply):
            return live.StopReply(_reply(reply))
        case live.UserStarted(at_s):
            return live.UserStarted(_seconds(at_s))
        case live.UserStopped(at_s):
            return live.UserStopped(_seconds(at_s))
        case live.UserSaid(text, start_s, end_s):
            return live.UserSaid(plain_text(text), _seconds(start_s), _seconds(end_s))
    raise ResponseError(
        f"Its poll gave a {type(event).__name__}. Return a list of events, such as ReplyPhrase."
    )


def _reply(number: object) -> int:
    if not isinstance(number, numbers.Integral) or int(number) < 1:
        raise ResponseError(f"It numbered a reply {number!r}. Replies are numbered from 1.")
    return int(number)


def _seconds(seconds: object) -> float:
    if not isinstance(seconds, numbers.Real) or not 0 <= float(seconds) < math.inf:
        raise ResponseError(f"It gave {seconds!r} as a time, which should be 0 or more seconds.")
    return float(seconds)
