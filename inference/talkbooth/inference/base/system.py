"""The one interface behind which anything that answers can compete."""

import threading
from collections.abc import Generator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Protocol

from talkbooth.inference.base.sound import Sound


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a system can do. A study that asks for more is refused before it starts."""

    live: bool = False
    """Answers any question, and not only the items of a set."""
    audio_in: bool = False
    """Hears the waveform, and not only a transcript of it."""
    audio_out: bool = False
    """Answers with sound."""
    grammar: bool = False
    """Can be held to a GBNF grammar."""
    tools: bool = False
    """Can call the tools of a task."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """The JSON schema of its arguments."""


@dataclass(frozen=True)
class ToolCall:
    """The system wants a tool run. It ends its reply, and is asked again with the result in `tool_rounds`."""

    name: str
    arguments: str = "{}"
    """A JSON object, as text."""
    _: KW_ONLY
    echo: Mapping[str, Any] | None = None
    """What a server wants back with the call, such as its id."""


@dataclass(frozen=True)
class ToolRound:
    """Calls that were made together, and the result of each."""

    calls: tuple[ToolCall, ...]
    results: tuple[str, ...]
    text: str = ""
    """What the system said with them. Once its reply is over, that is in the reply's turn instead."""


@dataclass(frozen=True)
class Turn:
    """What one party said: as text, as sound or both."""

    role: Literal["user", "assistant"]
    _: KW_ONLY
    text: str | None = None
    sound: Sound | None = None
    audio_id: str | None = None
    """Of a reply: the name that the system gave in `Kept`."""
    tool_rounds: tuple[ToolRound, ...] = ()
    """Of a question: the calls that the system has made in answer to it."""


@dataclass(frozen=True)
class Request:
    """The conversation so far, which ends with the user's turn."""

    turns: tuple[Turn, ...]
    _: KW_ONLY
    item: str | None = None
    """The id of the item that the conversation comes from, if any."""
    seed: int = 0
    grammar: str | None = None
    tools: tuple[Tool, ...] = ()
    may_call: bool = True
    """False once it has made all the calls that one reply may."""
    must_call: bool = False
    """A benchmark wants the reply to begin with a call."""


@dataclass(frozen=True)
class Heard:
    """The transcript that the system answers, and how long it had to wait for it."""

    text: str
    seconds: float = 0.0


@dataclass(frozen=True)
class Text:
    """More of the reply, exactly as the model wrote it."""

    text: str


@dataclass(frozen=True)
class Thought:
    """More of what the model wrote before its reply. It is recorded, and never shown, spoken or counted."""

    text: str


@dataclass(frozen=True)
class Prompted:
    """What the model was given, as text, with a mark in place of each sound."""

    text: str


@dataclass(frozen=True)
class Phrase:
    """More of the reply as a listener gets it: some words, and their sound if it is spoken."""

    text: str
    sound: Sound | None = None
    _: KW_ONLY
    unfinished: bool = False
    """Its sound, and perhaps its last word, runs straight on into the next phrase."""


@dataclass(frozen=True)
class Sent:
    """The fields of the request that a server took, apart from its messages."""

    fields: Mapping[str, Any]


@dataclass(frozen=True)
class Kept:
    """The server keeps the reply's sound under this name, and wants it back in later turns."""

    audio_id: str


@dataclass(frozen=True)
class Retracted:
    """The phrases so far were a thought, which only its closing marker gave away. The reply starts here."""


@dataclass(frozen=True)
class Cut:
    """A limit ended the reply before the model did."""


@dataclass(frozen=True)
class Forgot:
    """So many of the oldest exchanges were left out, since the conversation outgrew the model's context."""

    exchanges: int


Piece = Heard | Prompted | Thought | Text | Phrase | Retracted | Cut | Forgot | Sent | Kept | ToolCall


class System(Protocol):
    @property
    def capabilities(self) -> Capabilities: ...

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        """Stream the reply to the last turn.

        Local work is done only while the caller waits for the next piece, so the caller decides who gets
        the processor. Setting `cancel`, or closing the generator, ends the stream early and leaves the
        system ready for another request. Raises `NoSpeechError` for a question without words and
        `ResponseError` for any other failure. Callers skip pieces of a type that they do not know.
        """
        ...
