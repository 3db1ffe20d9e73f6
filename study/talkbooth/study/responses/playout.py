"""Playing one reply of a conversation, which can be held, resumed and stopped."""

from talkbooth.inference.base.sound import Sound, join
from talkbooth.inference.base.system import Phrase
from talkbooth.inference.conversation.spoken_reply import SpokenReply
from talkbooth.study.base.sound_devices import FADE_S, Speaker, faded


class Playout:
    """All the sound that has come is queued at once, so a busy thread can cause no gap."""

    def __init__(self, speaker: Speaker) -> None:
        self._speaker = speaker
        self._sounds: list[Sound] = []
        self._from_s = self._queued_s = 0.0
        self.reply = SpokenReply()
        self.place_s = 0.0
        """How far the reply has been heard. After `hold`, it counts what is still on its way through the device."""
        self.furthest_s = 0.0
        self.held = False
        self.complete = False
        speaker.stop()

    @property
    def finished(self) -> bool:
        # A speaker that resamples can be a few samples out.
        return self.complete and not self.held and self.place_s >= self.reply.seconds - FADE_S

    @property
    def heard(self) -> str:
        is_whole = self.finished or not self._sounds
        return self.reply.text.strip() if is_whole else self.reply.heard(self.furthest_s)

    def add(self, phrase: Phrase) -> None:
        self.reply.add(phrase)
        if phrase.sound and len(phrase.sound.samples):
            self._sounds.append(phrase.sound)

    def tick(self) -> None:
        if self.held:
            return
        if self._sounds and self._queued_s < self.reply.seconds:
            self._speaker.play(self._rest())
            self._queued_s = self.reply.seconds
        self._reach(self._speaker.played_s)

    def hold(self) -> None:
        if not self.held:
            self.held = True
            self._reach(self._speaker.fade())

    def resume(self, from_s: float) -> None:
        if self.held:
            self.held = False
            self.place_s = self._from_s = self._queued_s = min(max(from_s, 0.0), self.reply.seconds)

    def _reach(self, played_s: float) -> None:
        self.place_s = max(self.place_s, min(self._from_s + played_s, self.reply.seconds))
        self.furthest_s = max(self.furthest_s, self.place_s)

    def _rest(self) -> Sound:
        """What has not been queued, in one piece."""
        parts, end_s = [], 0.0
        for sound in self._sounds:
            skipped = max(0, round((self._queued_s - end_s) * sound.rate))
            end_s += sound.seconds
            if skipped < len(sound.samples) or sound is self._sounds[-1]:
                parts.append(Sound(sound.samples[skipped:], sound.rate))
        rest = join(parts)
        if self._from_s and self._queued_s == self._from_s:
            count = round(FADE_S * rest.rate)
            rest.samples[:count] = faded(rest.samples[:count][::-1])[::-1]
        return rest
