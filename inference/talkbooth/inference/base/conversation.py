"""The interface of a hands-free conversation: sound goes in all the time, and events come out.

The client owns the microphone and the playback. `at_s`, `start_s` and `end_s` count the sound given to `hear`.
Replies are numbered from 1. A place in a reply counts the sound of its phrases, end to end.
"""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from talkbooth.inference.base.sound import Samples
from talkbooth.inference.base.system import Phrase, Tool

# After so many rounds of calls, a reply must come to its words.
MOST_TOOL_ROUNDS = 4


class Toolbox(Protocol):
    """The tools of one conversation's task."""

    @property
    def tools(self) -> tuple[Tool, ...]: ...

    def call(self, name: str, arguments: str) -> str:
        """From JSON to JSON, at once and on any thread. A bad call raises nothing: its result names the error."""
        ...


@dataclass(frozen=True, kw_only=True)
class ConversationSetup:
    seed: int = 0
    toolbox: Toolbox | None = None

    @property
    def tools(self) -> tuple[Tool, ...]:
        return self.toolbox.tools if self.toolbox else ()


@dataclass(frozen=True)
class UserStarted:
    """A sound began that may be speech."""

    at_s: float


@dataclass(frozen=True)
class UserStopped:
    """That sound ended. The turn may still go on."""

    at_s: float


@dataclass(frozen=True)
class UserSaid:
    """A turn of the user's. If they go on with it, another with the same `start_s` replaces this one."""

    text: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class ReplyPhrase:
    """More of a reply, to be played as soon as what came before it has been."""

    reply: int
    phrase: Phrase


@dataclass(frozen=True)
class ReplyEnded:
    """No more phrases follow. With `cut`, a limit ended the reply before the model did."""

    reply: int
    cut: bool = False


@dataclass(frozen=True)
class HoldReply:
    """Fall silent at once, and keep the rest. `ResumeReply` or `StopReply` follows."""

    reply: int


@dataclass(frozen=True)
class ResumeReply:
    """Play on from this place in the reply, which may be a little before where it was held."""

    reply: int
    from_s: float


@dataclass(frozen=True)
class StopReply:
    """Fall silent at once, and drop the rest. Nothing more comes of this reply, not even `ReplyEnded`."""

    reply: int


ConversationEvent = (
    UserStarted | UserStopped | UserSaid | ReplyPhrase | ReplyEnded | HoldReply | ResumeReply | StopReply
)


class Conversation(Protocol):
    """One thread calls these, every few hundredths of a second. None of them waits for a model."""

    def hear(self, samples: Samples) -> None:
        """The next of the microphone's sound, at 16 kHz and without echo. Silence is sent too."""
        ...

    def poll(self) -> list[ConversationEvent]:
        """The events since the last call. Raises `ResponseError` once the conversation is broken.

        Callers skip events of a type that they do not know, and those about a reply that is over.
        """
        ...

    def played(self, reply: int, seconds: float, *, over: bool) -> None:
        """The place that playback has reached, told as it moves. `over` comes once, after the end or a stop."""
        ...

    def close(self) -> None: ...


@runtime_checkable
class ConversationalSystem(Protocol):
    """A system that takes turns by itself. Any other `System` is given turn-taking by Talkbooth."""

    def connect(self, setup: ConversationSetup) -> Conversation:
        """A new conversation with no history. This may take seconds, and raises `ResponseError` if it fails."""
        ...
