"""What a system is told of the conversation so far: only what was heard."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field

from talkbooth.inference.base.system import ToolRound, Turn
from talkbooth.inference.conversation.spoken_reply import SpokenReply

# Of the user's sound. A system that never forgets gets older turns as their transcripts.
MOST_SOUND_S = 300
# For a reply that was stopped before its first word, since chat templates want the roles to alternate.
NOTHING_HEARD = "…"


@dataclass
class HeardExchange:
    question: Turn
    tool_rounds: Sequence[ToolRound] = ()
    """They took effect, however little of the reply was heard."""
    reply: SpokenReply = field(default_factory=SpokenReply)
    heard_s: float = 0.0
    audio_id: str | None = None

    @property
    def heard(self) -> str:
        return self.reply.heard(self.heard_s)

    def turns(self) -> list[Turn]:
        # A server that kept the sound would take all of it as heard.
        audio_id = self.audio_id if self.heard == self.reply.text.strip() else None
        question = dataclasses.replace(self.question, tool_rounds=tuple(self.tool_rounds))
        return [question, Turn("assistant", text=self.heard or NOTHING_HEARD, audio_id=audio_id)]


class HeardHistory:
    """The latest exchange stays open, since its reply may still be playing."""

    def __init__(self, *, keeps_sound: bool) -> None:
        self._most_sound_s = MOST_SOUND_S if keeps_sound else 0
        self._closed: list[list[Turn]] = []
        self.latest: HeardExchange | None = None
        self.count = 0
        """Of exchanges, with those that were forgotten."""

    def turns(self) -> list[Turn]:
        exchanges = [*self._closed, *([self.latest.turns()] if self.latest else [])]
        turns, sound_s = [], 0.0
        for turn in reversed([turn for exchange in exchanges for turn in exchange]):
            sound_s += turn.sound.seconds if turn.sound else 0.0
            turns.append(dataclasses.replace(turn, sound=None) if sound_s > self._most_sound_s else turn)
        return turns[::-1]

    def begin(self, question: Turn, tool_rounds: Sequence[ToolRound]) -> HeardExchange:
        turns = self.turns()
        self._closed = [turns[start : start + 2] for start in range(0, len(turns), 2)]
        self.latest, self.count = HeardExchange(question, tool_rounds), self.count + 1
        return self.latest

    def take_back(self) -> None:
        self.latest, self.count = None, self.count - 1

    def forget(self, exchanges: int) -> None:
        del self._closed[:exchanges]

    def forget_before(self, exchange: int) -> None:
        """Counted from 0 at the start of the conversation."""
        first = self.count - len(self._closed) - bool(self.latest)
        self.forget(max(0, exchange - first))
