"""A turn of the user's while it is spoken: its sound, and its transcript so far."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from talkbooth.inference.base.sound import SPEECH_RATE, Samples, Sound
from talkbooth.inference.conversation.speech_tracker import FRAME_S, SpeechStretch

# A long turn is settled piece by piece at its pauses, so that little is left to transcribe at its end.
SETTLE_AFTER_S = 8.0
# A longer pause is shortened in the turn's sound.
KEPT_PAUSE_S = 1.0


@dataclass(frozen=True)
class TurnDraft:
    """The transcript of a turn up to one of its pauses."""

    text: str = ""
    frames: int = 0
    end_s: float = 0.0

    @property
    def seconds(self) -> float:
        return self.frames * FRAME_S


class UserTurn:
    """It begins with a stretch that is a voice."""

    def __init__(self, first: SpeechStretch, lead: Iterable[Samples]) -> None:
        self.stretches = [first]
        self.frames = list(lead)
        self.draft = self.settled = TurnDraft()
        self.drafted_s = 0.0
        """The end of the last speech that a draft has covered, whether or not it held words."""
        self.finished = True

    @property
    def start_s(self) -> float:
        return self.stretches[0].start_s

    @property
    def voice_end_s(self) -> float:
        return max(each.end_s for each in self.stretches if each.is_voice)

    @property
    def voice_s(self) -> float:
        return sum(each.end_s - each.start_s for each in self.stretches if each.is_voice)

    @property
    def seconds(self) -> float:
        return len(self.frames) * FRAME_S

    @property
    def is_drafted(self) -> bool:
        return self.drafted_s >= self.voice_end_s

    def hear(self, frame: Samples, stretch: SpeechStretch | None, now_s: float) -> None:
        if stretch and stretch is not self.stretches[-1]:
            self.stretches.append(stretch)
        self.frames.append(frame)
        if now_s - self.stretches[-1].end_s > KEPT_PAUSE_S:
            del self.frames[-round(KEPT_PAUSE_S / 2 / FRAME_S)]

    def go_on(self, later: "UserTurn") -> None:
        self.stretches += later.stretches
        self.frames += later.frames

    def unsettled(self) -> Samples:
        """The sound that the next draft has to transcribe."""
        if self.draft.seconds - self.settled.seconds >= SETTLE_AFTER_S:
            self.settled = self.draft
        return np.concatenate(self.frames[self.settled.frames :])

    def sound(self) -> Sound:
        return Sound(np.concatenate(self.frames[: self.draft.frames]), SPEECH_RATE)
