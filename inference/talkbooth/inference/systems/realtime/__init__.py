"""A speech-to-speech server that speaks OpenAI's Realtime protocol over WebSocket."""

import contextlib
import functools
import queue
import threading
from collections.abc import Generator, Iterator, Sequence
from typing import Any

from talkbooth.inference.base.conversation import ConversationSetup
from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.system import Capabilities, Piece, Request, Sent, Tool
from talkbooth.inference.engines.tool_chat import tool_choice
from talkbooth.inference.systems.polling import POLL_S
from talkbooth.inference.systems.realtime import one_reply
from talkbooth.inference.systems.realtime.channel import Channel, faults_in_words
from talkbooth.inference.systems.realtime.conversation import RealtimeConversation
from talkbooth.inference.systems.realtime.keys import Fields, RealtimeKeys
from talkbooth.inference.systems.server import LEAST_SOUND_S, WORD_S
from talkbooth.inference.systems.shared_settings import SharedSettings
from talkbooth.inference.systems.specs import SystemParts
from talkbooth.inference.systems.time_limits import TimeLimits


class RealtimeSpec(RealtimeKeys):
    """A [speech-to-speech server](servers.md#realtime-servers) that speaks OpenAI's Realtime protocol."""

    title = "A realtime server"
    described_as = ("speech-to-speech model on a server", "speech-to-speech models on a server")
    can_judge = False
    incidental = frozenset({"key_variable"})

    def build(self, parts: SystemParts) -> "RealtimeSystem":
        return RealtimeSystem(self, parts)

    def hears(self) -> bool:
        return True

    def voice_of_its_own(self, shared: SharedSettings) -> str:
        return f"{self.url} {self.server_voice or self.model}"

    def time_limits(self, engine_s: float, max_words: int) -> TimeLimits:
        return super().time_limits(WORD_S, max_words)

    def identity(self, shared: SharedSettings) -> dict[str, Any]:
        keys = super().identity(shared)
        unused = {key for key in keys if key.startswith("turn_taking.")} - {"turn_taking.delay_s"}
        return {key: keys[key] for key in keys if key not in unused} | {"yields": self.yields_in(shared)}

    def settings(self, shared: SharedSettings) -> dict[str, Any]:
        if not shared.hands_free:
            return super().settings(shared)
        return super().settings(shared) | {
            "turn_taking.interruptions": "as_the_server_decides" if self.yields_in(shared) else "never",
            "hands_free_session": self.session(shared, self.detection_in(shared)),
        }


class RealtimeSystem:
    """Every reply and every conversation has a session of its own, so the server keeps nobody's history."""

    honours = frozenset({"interruptions"})

    def __init__(self, spec: RealtimeKeys, parts: SystemParts) -> None:
        self._spec, self._shared, self._limits, self._key = spec, parts.shared, parts.limits, spec.read_key()
        speaks = parts.shared.blinding_options.speech
        self._most_sound_s = max(LEAST_SOUND_S, parts.limits.reply_s) if speaks else None
        self._faults = functools.partial(faults_in_words, spec.url, self._key)
        self._takes_commits: bool | None = None
        self._probing = threading.Lock()
        self._closed = threading.Event()
        self.capabilities = Capabilities(live=True, audio_in=True, audio_out=speaks, tools=True)
        self.warmed_up = False

    def warm_up(self) -> Sequence[Piece]:
        """A fault is left for the next reply to report."""
        with contextlib.suppress(ResponseError), self._faults():
            self._probe(self._closed)
        self.warmed_up = True
        return ()

    def close(self) -> None:
        self._closed.set()

    def connect(self, setup: ConversationSetup) -> RealtimeConversation:
        detection, toolbox = self._spec.detection_in(self._shared), setup.toolbox
        with self._faults():
            channel = self._open(self._closed, detection, toolbox.tools if toolbox else ())
        yields = self._spec.yields_in(self._shared)
        return RealtimeConversation(
            channel, toolbox, self._limits, self._most_sound_s, self._faults, yields=yields
        )

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        pieces: queue.SimpleQueue[Piece | ResponseError | None] = queue.SimpleQueue()
        stop = threading.Event()

        # Apart from the caller, who may hold this side back while the other waits for a server's only session.
        def fetch() -> None:
            try:
                with self._faults():
                    for piece in self._reply(request, stop):
                        pieces.put(piece)
                pieces.put(None)
            except ResponseError as error:
                pieces.put(error)

        thread = threading.Thread(target=fetch, name="realtime reply", daemon=True)
        thread.start()
        try:
            while not (cancel.is_set() or self._closed.is_set()):
                with contextlib.suppress(queue.Empty):
                    piece = pieces.get(timeout=POLL_S)
                    if isinstance(piece, ResponseError):
                        raise piece
                    if piece is None:
                        return
                    yield piece
            if not cancel.is_set():
                raise ResponseError("It was unloaded.")
        finally:
            stop.set()
            thread.join(1)

    def _open(self, cancel: threading.Event, detection: Fields | None, tools: Sequence[Tool] = ()) -> Channel:
        def session(beta: bool) -> Fields:
            return self._spec.session(self._shared, detection, tools, beta=beta)

        return Channel.open(self._spec.url, self._spec.model, self._key, self._limits.word_s, cancel, session)

    def _probe(self, cancel: threading.Event) -> bool:
        with self._probing:
            if self._takes_commits is None:
                with contextlib.closing(self._open(cancel, None)) as channel:
                    self._takes_commits = one_reply.takes_commits(channel)
            return self._takes_commits

    def _reply(self, request: Request, stop: threading.Event) -> Iterator[Piece]:
        sounds = [turn.sound for turn in request.turns if turn.role == "user" and turn.sound]
        detection = one_reply.patient_detection(sounds) if sounds and not self._probe(stop) else None
        for quotes in (False, True):
            with contextlib.closing(self._open(stop, detection, request.tools)) as channel:
                yield Sent(channel.asked)
                yield one_reply.tell(channel, request.turns, detection, quotes=quotes)
                channel.send("response.create", response=tool_choice(request))
                try:
                    yield from one_reply.read(channel, self._most_sound_s)
                    return
                except one_reply.WrittenReplyError:
                    if quotes or len(request.turns) == 1:
                        raise
