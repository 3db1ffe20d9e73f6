"""The facts of a hands-free conversation. Times are in seconds from the start of its tracks."""

from typing import Any, Literal

from talkbooth.study.record.events.base import Side
from talkbooth.study.record.events.session import AttemptFact

Party = Literal["user", "assistant"]


class ConversationFact(AttemptFact):
    """Belongs to one conversation. An attempt at a pair has one for each side."""

    side: Side


class ConversationStarted(ConversationFact):
    TYPE = "conversation_started"
    system: str
    fingerprint: str
    seed: int
    devices: dict[str, str]
    task: str | None = None
    # The raw microphone on the left and the assistant on the right. None without consent to keep the voice.
    audio: str | None
    echo_cancelled: bool


class SpeechMeasured(ConversationFact):
    """A stretch of speech, found in the sound itself. The user's is measured after the echo is removed."""

    TYPE = "speech_measured"
    speaker: Party
    start_s: float
    end_s: float


class TurnSpoken(ConversationFact):
    """`text` is what the other party got: the system's transcript, or a reply as far as it was heard."""

    TYPE = "turn_spoken"
    speaker: Party
    start_s: float
    end_s: float
    text: str
    # The rest describes a reply: all that was made of it, whether it was stopped, and whether a limit ended it.
    whole_text: str | None = None
    interrupted: bool = False
    cut: bool = False


class ReplyInterrupted(ConversationFact):
    """The system fell silent in a reply at `at_s`, and at `decided_s` went on with it or gave it up."""

    TYPE = "reply_interrupted"
    at_s: float
    decided_s: float
    outcome: Literal["resumed", "stopped"]


class ToolCalled(ConversationFact):
    TYPE = "tool_called"
    at_s: float
    tool: str
    arguments: dict[str, Any]
    result: str
    # A call that was refused changed nothing.
    refused: bool = False


class ConversationEnded(ConversationFact):
    """If the participant said that they were done, `seconds` is their time on task."""

    TYPE = "conversation_ended"
    cause: Literal["done", "time_up", "failure", "interrupted"]
    seconds: float
    underruns: int
    # None unless the task has a state.
    success: bool | None = None
    state: dict[str, Any] | None = None
    named_itself: bool = False
    flag: str | None = None
