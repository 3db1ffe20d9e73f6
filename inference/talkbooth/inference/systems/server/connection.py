"""HTTP to one server: kept open between requests, tried again when busy, and cut at any moment."""

import contextlib
import email.utils
import ipaddress
import json
import socket
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx2

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.systems.polling import whenever
from talkbooth.resources.errors import Cause

TRIES = 3
# 529 is Anthropic's "overloaded".
BUSY = (408, 429, 500, 502, 503, 504, 529)
CONNECT_S = 10.0
# Routers forget an idle connection without a word, the quickest after about four minutes.
IDLE_S = 200.0
# After the last event, the end of the body must be read, or the connection cannot be used again.
DRAIN_S = 0.1
# A quarter of an hour of sound.
MOST_BYTES = 64_000_000
# A word of an error that shares this many characters in a row with the key is taken out.
KEY_PART = 6


class ServerError(Exception):
    """Its text continues "The server at …", and may still hold the key."""

    def __init__(self, text: str, cause: Cause = Cause.SERVER) -> None:
        super().__init__(text)
        self.cause = cause


class RefusedError(ServerError):
    def __init__(self, response: httpx2.Response, body: bytes) -> None:
        self.status = response.status_code
        # A 401 may quote a few characters of the key, which no search would find.
        words = "Check `key_variable`, and the key that it holds."
        if response.is_redirect:
            words = "Questions go only to the address that the study names, so correct `url`."
        elif self.status != 401:
            words = body.decode(errors="replace")
        cause = Cause.API_KEY if self.status in (401, 403) else Cause.SERVER
        super().__init__(f"answered {self.status} {response.reason_phrase}. {words}", cause)
        self.too_long = self.status == 413
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            error = json.loads(body)["error"]
            # OpenAI's mark and llama-server's. The others have none.
            self.too_long |= error.get("code") == "context_length_exceeded"
            self.too_long |= error.get("type") == "exceed_context_size_error"

    @property
    def of_the_body(self) -> bool:
        """Whether the server might take the request with other contents."""
        return self.status in (400, 413, 422)


@dataclass
class ResponseBody:
    """An accepted request's body, as it arrives."""

    chunks: Iterator[bytes]
    is_stream: bool
    complete: bool = False
    """Set by the reader once it has all that it expects."""


class Connection:
    """Requests can be made from several threads at once. Redirects are not followed."""

    def __init__(self, url: str, key: str) -> None:
        self._url, self._key = url, key
        self._idle: list[_Client] = []
        self._lock = threading.Lock()
        self._closed = False
        # Windows tries ::1 first, and takes two seconds to learn that a server listens only on 127.0.0.1.
        self._ipv4_only = self._is_localhost = urlsplit(url).hostname == "localhost"

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    def fetch(self, url: str, body: object, cancel: threading.Event, wait_s: float) -> Any:
        with self.request(url, body, cancel, wait_s) as answer:
            return json.loads(b"".join(answer.chunks))

    @contextlib.contextmanager
    def request(
        self, url: str, body: object, cancel: threading.Event, wait_s: float
    ) -> Iterator[ResponseBody]:
        """A POST, or with no body a GET. `cancel` ends any wait for the server with an error."""
        for attempt in range(1, TRIES + 1):
            if cancel.is_set():
                raise ServerError("was not asked.")
            with self._client() as client, whenever(cancel.is_set, client.hang_up):
                reused = client.is_connected
                try:
                    response = client.send(url, body, wait_s)
                except httpx2.ConnectError:
                    if not self._is_localhost or attempt == TRIES:
                        raise
                    self._ipv4_only = not self._ipv4_only
                    continue
                except (httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError):
                    # A server can close an idle connection just as it is used again.
                    if not reused or attempt == TRIES:
                        raise
                    continue
                with contextlib.closing(response):
                    kind = response.headers.get("content-type", "")
                    answer = ResponseBody(_limited(response, cancel), "event-stream" in kind)
                    if response.is_success:
                        yield answer
                        client.reusable = answer.complete and client.drain(answer.chunks)
                        client.reusable |= response.is_closed
                        return
                    refusal = RefusedError(response, next(answer.chunks, b""))
                    client.reusable = client.drain(answer.chunks)
            pause_s = _pause_asked(response, default=0.5 * attempt)
            if refusal.status not in BUSY or attempt == TRIES or pause_s > wait_s:
                raise refusal
            cancel.wait(pause_s)

    def in_words(self, error: Exception) -> ResponseError:
        cause = Cause.SERVER
        if isinstance(error, ServerError):
            text, cause = str(error), error.cause
        elif isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            text = f"cannot be reached: {error}"
        elif isinstance(error, httpx2.InvalidURL):
            text = f"has an address that cannot be used: {error}"
        elif isinstance(error, httpx2.TimeoutException):
            text, cause = "stopped answering.", Cause.TIMEOUT
        elif isinstance(error, httpx2.HTTPError):
            text = f"broke off its reply: {error}"
        else:
            text = f"sent something that is not a chat completion: {error}"
        return without_key(self._url, self._key, text, cause)

    @contextlib.contextmanager
    def _client(self) -> Iterator["_Client"]:
        with self._lock:
            idle = self._idle.pop() if self._idle else None
        client = idle or _Client(self._url, self._key, ipv4_only=self._ipv4_only)
        client.reusable = False
        try:
            yield client
        finally:
            with self._lock:
                if client.reusable and not self._closed:
                    self._idle.append(client)
                else:
                    client.close()


class _Client:
    """One request at a time, so that its socket is known and another thread can cut it."""

    def __init__(self, url: str, key: str, *, ipv4_only: bool) -> None:
        limits = httpx2.Limits(keepalive_expiry=IDLE_S)
        self._http = httpx2.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            trust_env=not is_nearby(url),
            limits=limits,
            transport=httpx2.HTTPTransport(limits=limits, local_address="0.0.0.0") if ipv4_only else None,
        )
        self._socket: socket.socket | None = None
        self.reusable = False

    @property
    def is_connected(self) -> bool:
        return self._socket is not None

    def send(self, url: str, body: object, wait_s: float) -> httpx2.Response:
        # The caller's own limit comes first. This one is for a platform where hanging up wakes no reader.
        timeout = httpx2.Timeout(wait_s + 1, connect=min(wait_s, CONNECT_S))
        method = "GET" if body is None else "POST"
        request = self._http.build_request(
            method, url, json=body, timeout=timeout, extensions={"trace": self._trace}
        )
        return self._http.send(request, stream=True)

    def drain(self, chunks: Iterator[bytes]) -> bool:
        """Whether the body came to its end at once."""
        deadline = time.perf_counter() + DRAIN_S
        with whenever(lambda: time.perf_counter() > deadline, self.hang_up):
            try:
                return all(time.perf_counter() < deadline for _ in chunks)
            except (httpx2.HTTPError, ServerError):
                return False

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            if connected := self._socket:
                connected.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._http.close()
        if self._socket:
            self._socket.close()

    def _trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            # A copy, since TLS takes the socket itself over.
            earlier, self._socket = self._socket, details["return_value"].get_extra_info("socket").dup()
            if earlier:
                earlier.close()


def without_key(url: str, key: str, text: str, cause: Cause) -> ResponseError:
    """Servers quote a key that they refuse, whole or in part, and errors go into the journal."""
    parts = {key[start : start + KEY_PART] for start in range(max(1, len(key) - KEY_PART + 1))} - {""}
    words = ("[key]" if any(part in word for part in parts) else word for word in text[:2000].split())
    return ResponseError(f"The server at {url} {' '.join(words)[:400]}", cause)


def _limited(response: httpx2.Response, cancel: threading.Event) -> Iterator[bytes]:
    size = 0
    for chunk in response.iter_bytes():
        size += len(chunk)
        if cancel.is_set():
            raise ServerError("was cut off.")
        if size > MOST_BYTES:
            raise ServerError(f"sent {MOST_BYTES // 1_000_000} MB without coming to an end.")
        yield chunk


def _pause_asked(response: httpx2.Response, default: float) -> float:
    asked = response.headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        return max(0.0, float(asked))
    with contextlib.suppress(ValueError):
        return max(0.0, email.utils.parsedate_to_datetime(asked).timestamp() - time.time())
    return default


def is_nearby(url: str) -> bool:
    """Whether the server is this machine or on its network, where no proxy should see the questions."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith(".local")
