"""The app's end of a conversation that a user's own class holds in its worker."""

import contextlib
import json
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager

from talkbooth.inference.base.conversation import ConversationEvent, ConversationSetup
from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound import SPEECH_RATE, Samples, Sound
from talkbooth.inference.base.system import ToolCall
from talkbooth.inference.workers.conversation_host import ConversationHost, Outcome, Played
from talkbooth.inference.workers.worker import Worker

# Past its time limit a system has this long to heed `cancel`, before its process is ended.
GRACE_S = 1.0


class PythonConversation:
    """A thread passes everything to the worker, so that no call waits for the user's code.

    That thread has the worker from `borrow` until the conversation is closed or broken, and `over` is set then.
    """

    def __init__(
        self,
        borrow: Callable[[], AbstractContextManager[Worker[ConversationHost]]],
        setup: ConversationSetup,
        over: threading.Event,
        *,
        connect_s: float,
        call_s: float,
    ) -> None:
        self._setup, self._over, self._connect_s, self._call_s = setup, over, connect_s, call_s
        self._told: queue.Queue[Sound | Played | None] = queue.Queue()
        self._events: queue.SimpleQueue[ConversationEvent] = queue.SimpleQueue()
        self._failure: ResponseError | None = None
        connected: Future[None] = Future()
        threading.Thread(target=self._run, args=(borrow, connected), name="conversation", daemon=True).start()
        connected.result()

    @property
    def busy(self) -> bool:
        return bool(self._told.unfinished_tasks) and not self._failure

    def hear(self, samples: Samples) -> None:
        self._told.put(Sound(samples.copy(), SPEECH_RATE))

    def poll(self) -> list[ConversationEvent]:
        if self._failure:
            raise self._failure
        return [self._events.get() for _ in range(self._events.qsize())]

    def played(self, reply: int, seconds: float, *, over: bool) -> None:
        self._told.put(Played(int(reply), float(seconds), bool(over)))

    def close(self) -> None:
        self._over.set()
        self._told.put(None)

    def _run(
        self, borrow: Callable[[], AbstractContextManager[Worker[ConversationHost]]], connected: Future[None]
    ) -> None:
        try:
            with borrow() as worker:
                try:
                    self._converse(worker, connected)
                finally:
                    self._over.set()
                    with contextlib.suppress(ResponseError):
                        self._finish(worker, worker.call(ConversationHost.disconnect, self._call_s))
        except Exception as error:
            self._failure = error if isinstance(error, ResponseError) else ResponseError(repr(error))
            if not connected.done():
                connected.set_exception(self._failure)

    def _converse(self, worker: Worker[ConversationHost], connected: Future[None]) -> None:
        toolbox = self._setup.toolbox
        tools = toolbox.tools if toolbox else None
        worker.set_timeout(self._connect_s + GRACE_S)
        outcome = worker.call(ConversationHost.connect, self._setup.seed, tools, self._connect_s)
        self._finish(worker, outcome, self._connect_s)
        worker.set_timeout(self._call_s + GRACE_S)
        connected.set_result(None)
        while True:
            told = [self._told.get(), *(self._told.get() for _ in range(self._told.qsize()))]
            if self._over.is_set():
                return
            self._finish(worker, worker.call(ConversationHost.exchange, [*filter(None, told)], self._call_s))
            for _ in told:
                self._told.task_done()

    def _finish(self, worker: Worker[ConversationHost], outcome: Outcome, limit_s: float = 0.0) -> None:
        while isinstance(outcome, ToolCall):
            if self._setup.toolbox and not self._over.is_set():
                result = self._setup.toolbox.call(outcome.name, outcome.arguments)
            else:
                result = json.dumps({"error": "The conversation is over."})
            outcome = worker.call(ConversationHost.give_result, result, limit_s or self._call_s)
        for event in outcome:
            self._events.put(event)
