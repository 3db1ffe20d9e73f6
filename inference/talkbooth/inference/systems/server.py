"""A system behind an OpenAI-compatible address that the study names."""

import base64
import contextlib
import email.utils
import ipaddress
import json
import os
import re
import socket
import threading
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any
from urllib.parse import urlsplit

import httpx2
import numpy as np

from talkbooth.inference.engines.chat import Message
from talkbooth.inference.errors import ModelError, ResponseError
from talkbooth.inference.sound import SPEECH_RATE, Sound, join, resample
from talkbooth.inference.sound_files import SoundFileError, decode, wav_bytes
from talkbooth.inference.system import Capabilities, Cut, Phrase, Piece, Request, Text
from talkbooth.inference.systems.local import Hear, as_messages
from talkbooth.inference.systems.specs import ServerSpec
from talkbooth.resources.errors import Cause

TRIES = 3
BUSY = (429, 502, 503)
# What OpenAI's "pcm16" means: mono, little-endian, at this rate.
PCM_RATE = 24_000
# A word of an error that shares this many characters in a row with the key is taken out.
KEY_PART = 6


class ServerSystem:
    """Without `hear`, the server gets the recording itself."""

    def __init__(self, spec: ServerSpec, prompt: str, hear: Hear | None, *, speech: bool) -> None:
        self._spec = spec
        self._prompt = prompt
        self._hear = hear
        self._speaks = speech and spec.server_voice is not None
        self._key = os.environ.get(spec.key_variable, "").strip() if spec.key_variable else ""
        if spec.key_variable and not (self._key and self._key.isascii() and self._key.isprintable()):
            raise ModelError(
                f"The system {spec.name!r} takes its key from the environment variable "
                f"{spec.key_variable}, which holds no key. Set it, then start Talkbooth again.",
                Cause.API_KEY,
            )

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            live=True, audio_in=self._hear is None, audio_out=self._speaks, grammar=self._spec.grammar
        )

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        messages, heard = as_messages(self._prompt, request.turns, self._hear)
        if heard:
            yield heard
        try:
            with self._post(self._body(messages, request), cancel) as response:
                if response:
                    yield from self._pieces(response, cancel)
            return
        except ResponseError as error:
            cause = str(error)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.InvalidURL) as error:
            cause = f"cannot be reached: {error}"
        except httpx2.TimeoutException:
            cause = f"sent nothing for {self._spec.timeout_s:g} s."
        except httpx2.HTTPError as error:
            cause = f"broke off its reply: {error}"
        except (ValueError, LookupError, TypeError, AttributeError, SoundFileError) as error:
            cause = f"sent something that is not a chat completion: {error}"
        # Out here the first error, which can hold the key, is not chained to this one.
        if not cancel.is_set():
            raise ResponseError(
                f"The server at {self._spec.url} {self._without_key(cause[:1000])[:400]}", Cause.SERVER
            )

    def _without_key(self, text: str) -> str:
        """Servers quote a key that they refuse, whole or in part, and errors go into the journal."""
        key = self._key
        parts = {key[start : start + KEY_PART] for start in range(max(1, len(key) - KEY_PART + 1))} - {""}
        return re.sub(r"\S+", lambda word: "[key]" if any(p in word[0] for p in parts) else word[0], text)

    def _body(self, messages: list[Message], request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._spec.model,
            "messages": [{"role": message.role, "content": _content(message)} for message in messages],
            "stream": True,
            "temperature": self._spec.temperature,
            "top_p": self._spec.top_p,
            "seed": request.seed,
        }
        if request.grammar:
            body["grammar"] = request.grammar
        if self._speaks:
            body["modalities"] = ["text", "audio"]
            body["audio"] = {"voice": self._spec.server_voice, "format": "pcm16"}
        return body

    @contextlib.contextmanager
    def _post(self, body: dict[str, Any], cancel: threading.Event) -> Iterator[httpx2.Response | None]:
        """The accepted request's response, or None if it was cancelled. Redirects are not followed."""
        spec = self._spec
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        url = f"{spec.url}/chat/completions"
        with (
            _hanging_up_on(cancel) as trace,
            httpx2.Client(timeout=spec.timeout_s, headers=headers, trust_env=not _nearby(url)) as client,
        ):
            for attempt in range(1, TRIES + 1):
                if cancel.is_set():
                    break
                with client.stream("POST", url, json=body, extensions={"trace": trace}) as response:
                    if response.is_success:
                        yield response
                        return
                    pause = _pause_asked(response, default=0.5 * attempt)
                    if response.status_code not in BUSY or attempt == TRIES or pause > spec.timeout_s:
                        raise ResponseError(_refusal(response))
                cancel.wait(pause)
        yield None

    def _pieces(self, response: httpx2.Response, cancel: threading.Event) -> Iterator[Piece]:
        text, sound, ending = "", [], None
        last_news = time.monotonic()
        for document in _documents(response):
            if cancel.is_set():
                return
            if document.get("error"):
                raise ResponseError(f"reported an error: {document['error']}")
            for choice in document.get("choices") or []:
                part = choice.get("delta") or choice.get("message") or {}
                audio = part.get("audio") or {}
                if audio.get("data"):
                    sound.append(base64.b64decode(audio["data"]))
                if more := part.get("content") or audio.get("transcript") or part.get("refusal"):
                    text += more
                    yield Text(more)
                ending = choice.get("finish_reason") or ending
                if any(part.values()):
                    last_news = time.monotonic()
            if document.get("done"):
                # llama_cpp.server sends a bare [DONE] when another request interrupts this one, so text
                # needs its finish reason. Sound is taken without.
                ending = ending or ("stop" if sound else None)
                break
            # Keep-alive lines hold the connection open, but they are no answer.
            if time.monotonic() - last_news > self._spec.timeout_s:
                raise httpx2.ReadTimeout("")
        if ending in (None, "error", "abort"):
            raise ResponseError("broke off its reply before the end.")
        if self._speaks:
            if not sound:
                raise ResponseError("sent no sound, though `server_voice` asks for it.")
            yield Phrase(text, _sound(sound))
        if ending in ("length", "content_filter"):
            yield Cut()


@contextlib.contextmanager
def _hanging_up_on(cancel: threading.Event) -> Iterator[Callable[[str, dict[str, Any]], None]]:
    """A trace hook for requests. Their connections are cut on `cancel`, which ends a wait for the server."""
    sockets: list[socket.socket] = []
    over = threading.Event()

    def trace(event: str, details: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            # A copy, since TLS takes the socket itself over.
            sockets.append(details["return_value"].get_extra_info("socket").dup())

    def watch() -> None:
        while not over.wait(0.05):
            for each in sockets if cancel.is_set() else ():
                with contextlib.suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)

    watcher = threading.Thread(target=watch, name="server watch", daemon=True)
    watcher.start()
    try:
        yield trace
    finally:
        over.set()
        watcher.join()
        for each in sockets:
            each.close()


def _refusal(response: httpx2.Response) -> str:
    status = f"answered {response.status_code} {response.reason_phrase}."
    if response.status_code == 401:
        # Its own words may quote a few characters of the key, which no search would find.
        return f"{status} Check `key_variable`, and the key that it holds."
    if response.is_redirect:
        return f"{status} Questions go only to the address that the study names, so correct `url`."
    return f"{status} {next(response.iter_text(), '')}"


def _documents(response: httpx2.Response) -> Iterator[dict[str, Any]]:
    if "event-stream" not in response.headers.get("content-type", ""):
        # A server that does not stream sends the whole reply at once.
        yield json.loads(response.read())
        return
    # As bytes, since text would also be split at the Unicode line separators that a reply can hold.
    rest = b""
    for chunk in response.iter_bytes():
        *lines, rest = re.split(rb"[\r\n]", rest + chunk)
        for line in lines or [b""]:
            data = line.removeprefix(b"data:").strip() if line.startswith(b"data:") else b""
            yield {"done": True} if data == b"[DONE]" else json.loads(data or b"{}")


def _content(message: Message) -> object:
    if isinstance(message.content, str):
        return message.content
    data = base64.b64encode(wav_bytes(resample(message.content, SPEECH_RATE))).decode()
    return [{"type": "input_audio", "input_audio": {"data": data, "format": "wav"}}]


def _sound(chunks: list[bytes]) -> Sound:
    if chunks[0].startswith(b"RIFF"):
        whole_files = all(chunk.startswith(b"RIFF") for chunk in chunks)
        return join([decode(chunk) for chunk in (chunks if whole_files else [b"".join(chunks)])])
    return Sound(np.frombuffer(b"".join(chunks), "<i2").astype(np.float32) / np.float32(32768), PCM_RATE)


def _pause_asked(response: httpx2.Response, default: float) -> float:
    asked = response.headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        return max(0.0, float(asked))
    with contextlib.suppress(ValueError):
        return max(0.0, email.utils.parsedate_to_datetime(asked).timestamp() - time.time())
    return default


def _nearby(url: str) -> bool:
    """Whether the server is this machine or on its network, where no proxy should see the questions."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith(".local")
