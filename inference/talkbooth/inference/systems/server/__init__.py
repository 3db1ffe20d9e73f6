"""A system behind an OpenAI-compatible address that the study names."""

import base64
import contextlib
import json
import math
import threading
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import Any, Self
from urllib.parse import urlencode, urlsplit

import httpx2

from talkbooth.inference.base.sound import SPEECH_RATE, Sound, resample, silence
from talkbooth.inference.base.sound_files import SoundFileError, wav_bytes
from talkbooth.inference.base.system import Capabilities, Forgot, Piece, Prompted, Request, Sent, Tool
from talkbooth.inference.engines.chat import HISTORY_SHARE, Message
from talkbooth.inference.engines.tool_chat import Chat
from talkbooth.inference.systems.local import as_messages
from talkbooth.inference.systems.polling import whenever
from talkbooth.inference.systems.server import dialects
from talkbooth.inference.systems.server.connection import (
    BUSY,
    Connection,
    RefusedError,
    ResponseBody,
    ServerError,
)
from talkbooth.inference.systems.server.grammar import after_the_thought
from talkbooth.inference.systems.server.keys import ServerKeys
from talkbooth.inference.systems.server.stream import read_reply
from talkbooth.inference.systems.server.tool_calls import tool_fields, with_rounds
from talkbooth.inference.systems.shared_settings import SharedSettings
from talkbooth.inference.systems.specs import TEMPERATURE, TOP_P, SystemParts
from talkbooth.inference.systems.time_limits import TimeLimits

WORD_S = 30.0
# The wait for a server to load its model, in waits for a word.
LOADING_WAITS = 4
# How long a warm-up reads on in the hope of the reply's end, which leaves the connection open.
GREETING_S = 3.0
KEEP_WARM_S = 120.0
# A reply's sound may last this long, or as long as the whole reply may take.
LEAST_SOUND_S = 300.0
# No context is smaller than a request of this many characters, so a shorter one is refused for another cause.
SHORTEST_OVERFLOW = 1000
_FAULTS = (
    *(ServerError, httpx2.HTTPError, httpx2.InvalidURL, SoundFileError),
    *(ValueError, LookupError, TypeError, AttributeError, RecursionError),
)


class ServerSpec(ServerKeys):
    """A server that speaks OpenAI's chat completions."""

    title = "A server"
    described_as = ("model on a server", "models on a server")
    incidental = frozenset({"key_variable", "grammar"})

    def build(self, parts: SystemParts) -> "ServerSystem":
        return ServerSystem(self, parts)

    def hears(self) -> bool:
        return self.audio_in

    def voice_of_its_own(self, shared: SharedSettings) -> str | None:
        # A voice is the same from one system to the next only on the same server.
        return self.server_voice and f"{self.url} {self.server_voice}"

    def time_limits(self, engine_s: float, max_words: int) -> TimeLimits:
        return super().time_limits(engine_s if self.thinking else WORD_S, max_words)

    def identity(self, shared: SharedSettings) -> dict[str, Any]:
        # The first fingerprints are of servers that were all sent the defaults, so that is the unmarked case.
        if not self.send_defaults:
            return super().identity(shared) | {"send_defaults": False}
        defaults = {"send_defaults": True, "temperature": TEMPERATURE, "top_p": TOP_P}
        return {key: value for key, value in super().identity(shared).items() if defaults.get(key) != value}

    def settings(self, shared: SharedSettings) -> dict[str, Any]:
        return super().settings(shared) | self.sampling

    def as_frozen(self, stored: Sequence[Mapping[str, Any]]) -> Self:
        """Release 0.2.0 had no `send_defaults`, and sent them to every server.

        A server is known by its model, so that a new name or address changes nothing in its requests.
        """
        alike = [each for each in stored if each.get("kind") == self.kind and each["model"] == self.model]
        alike = [each for each in alike if each["name"] == self.name] or alike
        if "send_defaults" not in self.model_fields_set and alike and alike[0].get("send_defaults", True):
            return self.model_copy(update={"send_defaults": True})
        return self

    def judging_defaults(self) -> dict[str, Any]:
        # Some servers' models refuse any temperature, so there it is only wished for.
        return super().judging_defaults() if self.send_defaults else {}

    def advice_on_thinking(self) -> str | None:
        if self.thinking:
            return None
        return (
            "If its server has one, set it in `extra`. Else set thinking = true, which allows it more time."
        )


class ServerSystem:
    """Without a Whisper, the server gets the recording itself."""

    def __init__(self, spec: ServerKeys, parts: SystemParts) -> None:
        self._spec, self._shared, self._hear, self._limits = spec, parts.shared, parts.hear, parts.limits
        self._prompt = spec.full_prompt(parts.shared)
        self._speaks = parts.shared.blinding_options.speech and spec.server_voice is not None
        self._connection = Connection(spec.url, spec.read_key())
        self._root = spec.url.removesuffix("/v1")
        self._dialect = dialects.BY_HOST.get(urlsplit(spec.url).hostname or "")
        self._context: int | None = None
        self._template = ""
        self._shows_tools = False
        self._form: dialects.RequestForm | None = None
        self._used_at = time.perf_counter()
        self._closed = threading.Event()
        self._keeper: threading.Thread | None = None
        self.warmed_up = False

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            live=True,
            audio_in=self._hear is None,
            audio_out=self._speaks,
            grammar=self._spec.grammar,
            tools=True,
        )

    def close(self) -> None:
        self._closed.set()
        self._connection.close()
        if self._keeper:
            self._keeper.join(1)

    def warm_up(self) -> list[Piece]:
        """Have it load its model, and return what it said. A fault is left for the next reply to report."""
        said: list[Piece] = []
        deadline, stop = time.perf_counter() + LOADING_WAITS * self._limits.word_s, threading.Event()
        with (
            whenever(lambda: self._closed.is_set() or time.perf_counter() > deadline, stop.set),
            contextlib.suppress(*_FAULTS),
        ):
            said = self._greet([self._form] if self._form else self._forms(stop), stop)
        self.warmed_up, self._used_at = True, time.perf_counter()
        return said

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        messages, heard = as_messages(self._prompt, request.turns, self._hear)
        if heard:
            yield heard
        try:
            yield from self._reply(messages, request, cancel)
            return
        except _FAULTS as error:
            fault = self._connection.in_words(error)
        finally:
            self._used_at = time.perf_counter()
        # Out here the first error, which can hold the key, is not chained to this one.
        if not cancel.is_set():
            raise fault

    def _reply(self, messages: list[Message], request: Request, cancel: threading.Event) -> Iterator[Piece]:
        if self._form is None and len(forms := self._forms(cancel)) > 1:
            self._greet(forms, cancel)
        form = self._form or forms[0]
        dialect = self._dialect or dialects.PLAIN
        fields = self._fields(form, request.seed) | tool_fields(request, dialect)
        if request.tools and dialect.shows_template and not self._shows_tools:
            self._see_that_it_shows(request.tools, fields, cancel)
        audio_ids = [turn.audio_id if self._speaks else None for turn in request.turns]
        forgotten, first_refusal = 0, None
        while True:
            head = len(messages) - len(request.turns)
            kept = [*messages[:head], *messages[head + 2 * forgotten :]]
            chat = _chat(kept, [*[None] * head, *audio_ids[2 * forgotten :]], form)
            chat = with_rounds(chat, request.turns[2 * forgotten :], dialect)
            can_forget = len(kept) - head >= 3
            if can_forget and self._crowds_the_context(kept, fields | {"messages": chat}, cancel):
                forgotten += 1
                continue
            if request.grammar:
                fields["grammar"] = self._grammar(request.grammar, fields | {"messages": chat}, cancel)
            try:
                with self._post(fields | {"messages": chat}, cancel, self._limits.word_s) as answer:
                    yield Sent(fields)
                    yield Prompted(_without_sound(chat))
                    if forgotten:
                        yield Forgot(forgotten)
                    yield from self._read(answer, request.tools)
                    return
            except RefusedError as refusal:
                first_refusal = first_refusal or refusal
                if not refusal.of_the_body:
                    raise
                if any(audio_ids) and not refusal.too_long:
                    # OpenAI keeps a sound for an hour. Given replies in text, its model would answer in text.
                    audio_ids = [None] * len(audio_ids)
                    messages = [
                        Message("system", f"You said aloud: {each.content}")
                        if each.role == "assistant"
                        else each
                        for each in messages
                    ]
                elif can_forget and (refusal.too_long or _size(kept) >= SHORTEST_OVERFLOW):
                    forgotten += 1
                else:
                    raise first_refusal from None

    def _forms(self, cancel: threading.Event) -> list[dialects.RequestForm]:
        spec = self._spec
        if self._dialect is None:
            listing = None
            try:
                listing = self._connection.fetch(f"{spec.url}/models", None, cancel, self._limits.word_s)
            except RefusedError as refusal:
                # One that is still starting must not be taken for an unknown kind.
                if refusal.status in BUSY and refusal.status != 500:
                    raise
            except (ValueError, httpx2.RemoteProtocolError):
                if cancel.is_set():
                    raise
            dialect, self._context = dialects.recognise(listing, spec.model, urlsplit(spec.url).port)
            if dialect.shows_template:
                props = f"props?{urlencode({'model': spec.model})}"
                self._template = str(self._look_up(props, None, "chat_template", cancel) or "")
            self._dialect = dialect
        if self._dialect.unloads and self._keeper is None:
            self._keeper = threading.Thread(target=self._keep_warm, name="keeping warm", daemon=True)
            self._keeper.start()
        return dialects.forms(
            spec, self._dialect, self._shared.wished_fields, self._template, self._shared.date
        )

    def _greet(self, forms: Sequence[dialects.RequestForm], cancel: threading.Event) -> list[Piece]:
        """Settle on the first form that the server takes, by a request that holds nobody's words."""
        # OpenAI's audio models refuse a request that has no sound in it and asks for none.
        greeting = Message("user", silence(1.0, SPEECH_RATE) if self._spec.audio_in else "Say only: OK.")
        messages = [*([Message("system", self._prompt)] if self._prompt else []), greeting]
        said: list[Piece] = []
        stop, deadline = threading.Event(), math.inf
        with whenever(lambda: cancel.is_set() or time.perf_counter() > deadline, stop.set):
            for form in forms:
                body = self._fields(form, 0) | {"messages": _chat(messages, [None] * len(messages), form)}
                try:
                    with self._post(body, stop, LOADING_WAITS * self._limits.word_s) as answer:
                        self._form = form
                        deadline = time.perf_counter() + min(GREETING_S, self._limits.word_s / 2)
                        with contextlib.suppress(*_FAULTS):
                            said.extend(self._read(answer))
                        break
                except RefusedError as refusal:
                    if not refusal.of_the_body or form is forms[-1]:
                        raise
        return said

    def _keep_warm(self) -> None:
        while not self._closed.wait(KEEP_WARM_S / 4):
            if time.perf_counter() - self._used_at > KEEP_WARM_S:
                self.warm_up()

    def _fields(self, form: dialects.RequestForm, seed: int) -> dict[str, Any]:
        fields = {**form.fields, "model": self._spec.model, "stream": True}
        if form.seed:
            fields[form.seed] = seed
        if self._speaks:
            fields["modalities"] = ["text", "audio"]
            fields["audio"] = {"voice": self._spec.server_voice, "format": "pcm16"}
        return fields

    def _post(
        self, body: dict[str, Any], cancel: threading.Event, wait_s: float
    ) -> contextlib.AbstractContextManager[ResponseBody]:
        return self._connection.request(f"{self._spec.url}/chat/completions", body, cancel, wait_s)

    def _read(self, answer: ResponseBody, tools: Sequence[Tool] = ()) -> Iterator[Piece]:
        return read_reply(answer, max(LEAST_SOUND_S, self._limits.reply_s) if self._speaks else None, tools)

    def _look_up(self, path: str, body: object, key: str, cancel: threading.Event) -> Any:
        """From an endpoint that only some versions have, or that a proxy may hide. None without it."""
        with contextlib.suppress(RefusedError, ValueError, LookupError, TypeError):
            return self._connection.fetch(f"{self._root}/{path}", body, cancel, self._limits.word_s)[key]
        return None

    def _crowds_the_context(self, kept: list[Message], body: dict[str, Any], cancel: threading.Event) -> bool:
        """Whether it leaves less room for the reply than a local model keeps, if the server can tell."""
        has_sound = any(isinstance(message.content, Sound) for message in kept)
        if not (self._dialect and self._context) or has_sound or self._spec.send_defaults:
            return False
        asked: dict[str, Any] = {key: body[key] for key in ("model", "messages", "tools") if key in body}
        if self._dialect.shows_template:
            asked = {
                "model": self._spec.model,
                "content": self._look_up("apply-template", body, "prompt", cancel),
            }
        tokens = self._look_up("tokenize", asked, "tokens", cancel) or ()
        return len(tokens) > HISTORY_SHARE * self._context

    def _see_that_it_shows(
        self, tools: Sequence[Tool], fields: dict[str, Any], cancel: threading.Event
    ) -> None:
        """llama-server drops tools without a word, if the chat template has no place for them."""
        body = fields | {"messages": [{"role": "user", "content": "?"}]}
        prompt = self._look_up("apply-template", body, "prompt", cancel)
        self._shows_tools = prompt is None or tools[0].name in prompt
        if not self._shows_tools:
            raise ServerError(
                "has a chat template with no place for tools. Start it with a --chat-template-file "
                'that has one, or run the model as kind = "cascade", which needs none.'
            )

    def _grammar(self, grammar: str, body: dict[str, Any], cancel: threading.Event) -> str:
        prompt = self._look_up("apply-template", body, "prompt", cancel) if self._template else None
        return after_the_thought(grammar, self._template, prompt or "", thinking=self._spec.thinking)


def _chat(messages: Sequence[Message], audio_ids: Sequence[str | None], form: dialects.RequestForm) -> Chat:
    chat: Chat = [
        # A model that speaks goes on doing so only if it is given its own earlier sound.
        {"role": message.role, "content": _content(message)} | ({"audio": {"id": id_}} if id_ else {})
        for message, id_ in zip(messages, audio_ids, strict=True)
    ]
    if not form.system_role and chat[0]["role"] == "system":
        prompt, first = chat.pop(0)["content"], chat[0]["content"]
        is_text = isinstance(first, str)
        chat[0]["content"] = f"{prompt}\n\n{first}" if is_text else [{"type": "text", "text": prompt}, *first]
    return chat


def _content(message: Message) -> object:
    if isinstance(message.content, str):
        return message.content
    data = base64.b64encode(wav_bytes(resample(message.content, SPEECH_RATE))).decode()
    return [{"type": "input_audio", "input_audio": {"data": data, "format": "wav"}}]


def _without_sound(chat: Chat) -> str:
    def written(content: Any) -> Any:
        return (
            content if isinstance(content, str | None) else [part.get("text", "<sound>") for part in content]
        )

    return json.dumps([each | {"content": written(each["content"])} for each in chat], ensure_ascii=False)


def _size(messages: Sequence[Message]) -> float:
    """In characters. A second of sound takes as much of a context as about a hundred."""
    return sum(len(m.content) if isinstance(m.content, str) else 100 * m.content.seconds for m in messages)
