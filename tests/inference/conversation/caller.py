"""The client's side of a conversation on the sample clock: it speaks, plays the replies and notes what happens."""

import time
from dataclasses import dataclass

import numpy as np

from talkbooth.inference import HoldReply, ReplyEnded, ReplyPhrase, ResumeReply, StopReply
from talkbooth.inference.base.sound import SPEECH_RATE

TICK = 320


@dataclass
class Playback:
    reply: int
    seconds: float = 0.0
    place: float = 0.0
    held: bool = False
    ended: bool = False


class Caller:
    """While `waits_for` is busy the clock stands still, so the models seem to take no time."""

    def __init__(self, conversation, waits_for=None, room=np.zeros):
        self.conversation, self.waits_for, self.room = conversation, waits_for or conversation, room
        self.now, self.events, self.playing = 0.0, [], None
        self.audible = []
        """The start of each tick in which a reply was played."""

    def say(self, samples):
        samples = np.pad(samples, (0, -len(samples) % TICK))
        for chunk in (samples + self.room(len(samples))).astype(np.float32).reshape(-1, TICK):
            self._play()
            self.now += TICK / SPEECH_RATE
            self.conversation.hear(chunk)
            self.catch_up()
        return self

    def wait(self, seconds):
        return self.say(np.zeros(round(seconds * SPEECH_RATE)))

    def catch_up(self):
        deadline = time.perf_counter() + 600
        while True:
            busy = self.waits_for.busy
            self.poll()
            if not busy and not self.waits_for.busy:
                return
            assert time.perf_counter() < deadline
            time.sleep(0.0005)

    def of(self, kind):
        return [event for _, event in self.events if isinstance(event, kind)]

    def times(self, kind):
        return [at for at, event in self.events if isinstance(event, kind)]

    def poll(self):
        for event in self.conversation.poll():
            self.events.append((self.now, event))
            if isinstance(event, ReplyPhrase):
                self.playing = self.playing or Playback(event.reply)
                self.playing.seconds += event.phrase.sound.seconds if event.phrase.sound else 0
            elif self.playing:
                match event:
                    case ReplyEnded():
                        self.playing.ended = True
                    case HoldReply():
                        self.playing.held = True
                    case ResumeReply():
                        self.playing.held, self.playing.place = False, event.from_s
                    case StopReply():
                        self.conversation.played(event.reply, self.playing.place, over=True)
                        self.playing = None

    def _play(self):
        if (playing := self.playing) and not playing.held:
            if playing.place < playing.seconds:
                self.audible.append(self.now)
            playing.place = min(playing.seconds, playing.place + TICK / SPEECH_RATE)
            over = playing.ended and playing.place == playing.seconds
            self.conversation.played(playing.reply, playing.place, over=over)
            self.playing = None if over else playing
