"""One session with a realtime server: events go out without waiting, and come in under their current names."""

import base64
import contextlib
import itertools
import json
import math
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any
from urllib.parse import urlencode

import httpx2
import numpy as np
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import reconnect

from talkbooth.inference.base.errors import UnheardError
from talkbooth.inference.base.sound import Samples
from talkbooth.inference.systems.polling import POLL_S
from talkbooth.inference.systems.server.connection import (
    BUSY,
    CONNECT_S,
    MOST_BYTES,
    TRIES,
    RefusedError,
    ServerError,
    is_nearby,
    without_key,
)
from talkbooth.inference.systems.server.stream import PCM_RATE
from talkbooth.resources.errors import Cause

Event = dict[str, Any]

CLOSE_S = 0.2
# A network that fails closes nothing, so a server is lost once it leaves a ping unanswered for so long.
PING_S = 10.0
# An error that names no event is put down to one that the server was free to refuse, if that is this recent.
REFUSAL_S = 2.0
# The server's turn detection got there first.
HARMLESS = {"response_cancel_not_active", "conversation_already_has_active_response"}
BETA_NAMES = {
    f"response.{part}.{stage}": f"response.output_{part}.{stage}"
    for part in ("audio", "audio_transcript", "text")
    for stage in ("delta", "done")
}
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


class _OccupiedError(ServerError):
    """It serves only so many clients at a time."""


class NoSpeechFoundError(ServerError):
    pass


class _Connector(reconnect):
    def process_redirect(self, exc: Exception) -> Exception:
        # Sound goes only to the address that the study names.
        return exc


@contextlib.contextmanager
def faults_in_words(url: str, key: str) -> Iterator[None]:
    try:
        yield
        return
    except NoSpeechFoundError as error:
        raise UnheardError(f"The server at {url} {error}", Cause.SERVER) from None
    except ServerError as error:
        text, cause = str(error), error.cause
    except ConnectionClosed as error:
        text, cause = f"broke off the connection: {error}", Cause.SERVER
    except (OSError, WebSocketException, ImportError) as error:
        text, cause = f"cannot be reached: {error}", Cause.SERVER
    except _MALFORMED as error:
        text, cause = f"sent something that is not a Realtime event: {error!r}", Cause.SERVER
    raise without_key(url, key, text, cause) from None


class Channel:
    """`wait_s` is the longest that the server may keep it waiting, and `cancel` ends any wait."""

    def __init__(self, url: str, model: str, key: str, wait_s: float, cancel: threading.Event) -> None:
        self.wait_s, self._cancel = wait_s, cancel
        self._socket = _Connector(
            f"{url}?{urlencode({'model': model})}",
            additional_headers={"Authorization": f"Bearer {key}"} if key else None,
            ssl=httpx2.create_ssl_context() if url.lower().startswith("wss") else None,
            proxy=None if is_nearby(url) else True,
            compression=None,
            open_timeout=min(wait_s, CONNECT_S),
            close_timeout=CLOSE_S,
            ping_interval=PING_S / 5,
            ping_timeout=PING_S,
            max_size=MOST_BYTES,
            max_queue=1024,
        ).__enter__()
        self._sender = ThreadPoolExecutor(1, "realtime sender")
        self._sending: deque[tuple[float, Future[None]]] = deque()
        self._numbers = itertools.count(1)
        self._refusable_until = -math.inf
        self.beta = False
        self.asked: Event = {}
        """The session's fields as they were sent."""
        self.granted: Event = {}
        """And as the server then reported them."""

    @classmethod
    def open(
        cls,
        url: str,
        model: str,
        key: str,
        wait_s: float,
        cancel: threading.Event,
        session: Callable[[bool], Event],
    ) -> "Channel":
        """`session` gives the fields for the current protocol or, with True, for the beta."""
        deadline = time.perf_counter() + wait_s
        for attempt in itertools.count(1):
            pause_s = min(0.1 * attempt, 0.5)
            try:
                with contextlib.ExitStack() as on_failure:
                    channel = cls(url, model, key, wait_s, cancel)
                    on_failure.callback(channel.close)
                    channel._configure(session)
                    on_failure.pop_all()
                    break
            except InvalidStatus as error:
                status, pause_s = error.response.status_code, 0.5 * attempt
                if status not in BUSY or attempt >= TRIES:
                    raise RefusedError(httpx2.Response(status), bytes(error.response.body)) from None
            except _OccupiedError:
                if time.perf_counter() + 2 * pause_s > deadline:
                    raise
            if cancel.wait(pause_s):
                raise ServerError("was not asked.")
        return channel

    def send(self, kind: str, *, refusable: bool = False, **fields: Any) -> None:
        """The session goes on if the server refuses an event that is `refusable`."""
        now = time.perf_counter()
        if refusable:
            self._refusable_until = now + REFUSAL_S
        event = {
            "type": kind,
            "event_id": f"{'wish' if refusable else 'event'}_{next(self._numbers)}",
            **fields,
        }
        self._sending.append((now, self._sender.submit(self._socket.send, json.dumps(event))))

    def append(self, samples: Samples) -> None:
        """At `PCM_RATE`."""
        pcm = np.round(np.clip(samples, -1, 1) * 32767).astype("<i2")
        for start in range(0, len(pcm), PCM_RATE):
            audio = base64.b64encode(pcm[start : start + PCM_RATE].tobytes()).decode()
            self.send("input_audio_buffer.append", audio=audio)

    def add_item(self, kind: str, *, refusable: bool = False, **item: Any) -> None:
        self.send("conversation.item.create", refusable=refusable, item={"type": kind, **item})

    def add_text(self, role: str, text: str, *, refusable: bool = False, **fields: Any) -> None:
        kind = "input_text" if role != "assistant" else "text" if self.beta else "output_text"
        item = {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}
        self.send("conversation.item.create", refusable=refusable, item=item, **fields)

    def receive(self, wait_s: float = 0) -> Event | None:
        while self._sending and self._sending[0][1].done():
            self._sending.popleft()
        if self._sending and time.perf_counter() - self._sending[0][0] > self.wait_s:
            raise ServerError(f"took no sound for {self.wait_s:g} s.", Cause.TIMEOUT)
        if self._cancel.is_set():
            raise ServerError("was cut off.")
        try:
            event: Event = json.loads(self._socket.recv(wait_s))
        except TimeoutError:
            return None
        if event["type"] == "error":
            self._judge(event["error"])
        return event | {"type": BETA_NAMES.get(event["type"], event["type"])}

    def wait_for(self, *kinds: str, wait_s: float) -> Event | None:
        """Events of other kinds are dropped."""
        deadline = time.perf_counter() + wait_s
        while time.perf_counter() < deadline:
            if (event := self.receive(POLL_S)) and event["type"] in kinds:
                return event
        return None

    def expect(self, *kinds: str) -> Event:
        if event := self.wait_for(*kinds, wait_s=self.wait_s):
            return event
        raise ServerError(f"sent no {kinds[0]} within {self.wait_s:g} s.", Cause.TIMEOUT)

    def close(self) -> None:
        self._sender.shutdown(wait=False, cancel_futures=True)
        # A sender that is stuck would hold up the closing handshake.
        if not all(job.done() for _, job in self._sending):
            with contextlib.suppress(OSError):
                self._socket.socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
        self._sender.shutdown()

    def _configure(self, session: Callable[[bool], Event]) -> None:
        try:
            offered = self.expect("session.created").get("session") or {}
        except ConnectionClosed as error:
            # 1013 is "try again later".
            raise _OccupiedError("is busy.") if error.rcvd and error.rcvd.code == 1013 else error from None
        self.beta = "type" not in offered and bool({"modalities", "input_audio_format"} & offered.keys())
        self.asked = session(self.beta)
        self.send("session.update", session=self.asked)
        self.granted = self.expect("session.updated").get("session") or {}

    def _judge(self, error: Event) -> None:
        marks, event_id = {error.get("type"), error.get("code")}, str(error.get("event_id") or "")
        recently_refusable = not event_id and time.perf_counter() < self._refusable_until
        if marks & HARMLESS or event_id.startswith("wish") or recently_refusable:
            return
        if "invalid_api_key" in marks:
            raise ServerError(
                "refused the key. Check `key_variable`, and the key that it holds.", Cause.API_KEY
            )
        kind = _OccupiedError if "session_limit_reached" in marks else ServerError
        raise kind(f"reported an error: {error.get('message') or error}")
