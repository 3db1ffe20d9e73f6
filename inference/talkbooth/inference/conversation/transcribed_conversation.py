"""Talkbooth's own ear, beside a system that takes turns by itself and need not transcribe anything."""

import threading
from collections.abc import Generator

from talkbooth.inference.base.conversation import (
    Conversation,
    ConversationEvent,
    ConversationSetup,
    UserSaid,
    UserStarted,
    UserStopped,
)
from talkbooth.inference.base.sound import Samples
from talkbooth.inference.base.system import Capabilities, Piece, Request
from talkbooth.inference.conversation.adapter import AdapterParts, TurnTakingAdapter

_OF_THE_USER = (UserStarted, UserStopped, UserSaid)


class SilentSystem:
    capabilities = Capabilities(live=True)

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        yield from ()


class TranscribedConversation:
    """The user's captions and turns come as for any other system, so that they cannot give this one away.

    The system of `parts` is a `SilentSystem`.
    """

    def __init__(self, conversation: Conversation, parts: AdapterParts) -> None:
        self._conversation, self._ear = conversation, TurnTakingAdapter(parts, ConversationSetup())

    @property
    def busy(self) -> bool:
        return self._ear.busy or bool(getattr(self._conversation, "busy", False))

    def hear(self, samples: Samples) -> None:
        self._ear.hear(samples)
        self._conversation.hear(samples)

    def poll(self) -> list[ConversationEvent]:
        heard = [event for event in self._ear.poll() if isinstance(event, _OF_THE_USER)]
        return [*heard, *(x for x in self._conversation.poll() if not isinstance(x, _OF_THE_USER))]

    def played(self, reply: int, seconds: float, *, over: bool) -> None:
        self._conversation.played(reply, seconds, over=over)

    def close(self) -> None:
        self._ear.close()
        self._conversation.close()
