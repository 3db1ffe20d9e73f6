"""A fixed delay before the replies of any conversation."""

from dataclasses import dataclass, field

from talkbooth.inference.base.conversation import (
    Conversation,
    ConversationEvent,
    HoldReply,
    ReplyPhrase,
    ResumeReply,
    StopReply,
)
from talkbooth.inference.base.sound import SPEECH_RATE, Samples


@dataclass
class _Withheld:
    until: int
    events: list[ConversationEvent] = field(default_factory=list)

    def is_due(self, heard: int) -> bool:
        holds = sum(isinstance(each, HoldReply) - isinstance(each, ResumeReply) for each in self.events)
        return heard >= self.until and not holds


class DelayedConversation:
    """Each reply starts so much later than it could have. One that is stopped meanwhile is never heard."""

    def __init__(self, conversation: Conversation, delay_s: float) -> None:
        self._conversation = conversation
        self._delay = round(delay_s * SPEECH_RATE)
        self._heard = self._begun = 0
        self._withheld: dict[int, _Withheld] = {}

    @property
    def busy(self) -> bool:
        return bool(getattr(self._conversation, "busy", False))

    def hear(self, samples: Samples) -> None:
        self._heard += len(samples)
        self._conversation.hear(samples)

    def poll(self) -> list[ConversationEvent]:
        events: list[ConversationEvent] = []
        for event in self._conversation.poll():
            if isinstance(event, ReplyPhrase) and event.reply > self._begun:
                self._begun, self._withheld[event.reply] = event.reply, _Withheld(self._heard + self._delay)
            reply = getattr(event, "reply", 0)
            if isinstance(event, StopReply) and reply in self._withheld:
                del self._withheld[reply]
                self._conversation.played(reply, 0.0, over=True)
            (self._withheld[reply].events if reply in self._withheld else events).append(event)
        for reply in [reply for reply, each in self._withheld.items() if each.is_due(self._heard)]:
            events += self._withheld.pop(reply).events
        return events

    def played(self, reply: int, seconds: float, *, over: bool) -> None:
        self._conversation.played(reply, seconds, over=over)

    def close(self) -> None:
        self._conversation.close()
