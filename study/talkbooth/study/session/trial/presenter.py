"""Showing replies on one clock and at one pace, whatever the speed of the systems behind them."""

import re
from collections.abc import Sequence
from typing import Protocol

from talkbooth.study.base.clock import Clock
from talkbooth.study.base.sound_devices import Speaker
from talkbooth.study.record.events import SIDES, Shown, Side
from talkbooth.study.responses.answering import Reply
from talkbooth.study.session.views import Panel

GAP_S = 0.6
# Words appear a little ahead of their sound, as subtitles do, and before the pause that ends a phrase.
LEAD = 1.12
_REST_OF_WORD = re.compile(r"[^\s\u2e80-\u9fff]*")


class Presenter(Protocol):
    @property
    def over(self) -> bool: ...

    @property
    def playing(self) -> Side | None: ...

    def tick(self) -> None: ...

    def panels(self) -> tuple[Panel, ...]: ...

    def shown(self, origin: float) -> tuple[Shown, ...]: ...


class Playback:
    """One reply through the speaker, with its text in step."""

    def __init__(self, reply: Reply, speaker: Speaker, clock: Clock, *, natural: bool = False) -> None:
        self._reply = reply
        self._speaker = speaker
        self._clock = clock
        self._natural = natural
        self._began = clock()
        self._queued = 0
        self._queued_s = 0.0
        self._played_s = 0.0
        self.onset: float | None = None
        self.end: float | None = None
        self.stalls = 0
        speaker.stop()

    def tick(self) -> None:
        if self.end is not None:
            return
        now, finished = self._clock(), self._reply.finished
        dry = self._queued > 0 and self._speaker.waiting_s == 0
        for phrase in self._reply.present()[self._queued :]:
            if self._natural and phrase.ready_s > now - self._began:
                finished = False
                break
            if phrase.sound and phrase.seconds:
                self._speaker.play(phrase.sound)
                self.stalls += dry
                dry = False
            self._queued += 1
            self._queued_s += phrase.seconds
        self._follow(now)
        if finished and self._played_s >= self._queued_s - 0.005:
            self.end = now

    def _follow(self, now: float) -> None:
        self._played_s = self._speaker.played_s
        if self.onset is None and self._played_s > 0:
            self.onset = now - self._played_s

    @property
    def text(self) -> str:
        if self.end is not None:
            return self._reply.text
        text, left = "", self._played_s
        for phrase in self._reply.phrases[: self._queued]:
            if left < phrase.seconds:
                reached = round(len(phrase.text) * min(1.0, LEAD * left / phrase.seconds))
                rest = _REST_OF_WORD.match(phrase.text, reached)
                return text + phrase.text[: rest.end()] if rest and left > 0 else text
            text, left = text + phrase.text, left - phrase.seconds
        return text


class SpeechPresenter:
    """A, a fixed gap, then B."""

    def __init__(self, replies: Sequence[Reply], speaker: Speaker, clock: Clock, *, natural: bool) -> None:
        self._replies = replies
        self._speaker = speaker
        self._clock = clock
        self._natural = natural
        self._playbacks = [Playback(replies[0], speaker, clock, natural=natural)]

    @property
    def over(self) -> bool:
        return len(self._playbacks) == len(self._replies) and self._playbacks[-1].end is not None

    @property
    def playing(self) -> Side | None:
        return SIDES[len(self._playbacks) - 1]

    def tick(self) -> None:
        end = self._playbacks[0].end
        if len(self._playbacks) < len(self._replies) and end is not None and self._clock() >= end + GAP_S:
            self._playbacks.append(
                Playback(self._replies[1], self._speaker, self._clock, natural=self._natural)
            )
        self._playbacks[-1].tick()

    def panels(self) -> tuple[Panel, ...]:
        panels = [
            Panel(
                each.text, "done" if each.end is not None else "waiting" if each.onset is None else "playing"
            )
            for each in self._playbacks
        ]
        if len(panels) == 2 and panels[1].status == "waiting" and not self._natural:
            del panels[1]
        return (*panels, Panel(status="next"))[: len(self._replies)]

    def shown(self, origin: float) -> tuple[Shown, ...]:
        return tuple(
            _shown(side, each.onset, each.end, each.stalls, origin)
            for side, each in zip(SIDES, self._playbacks, strict=False)
        )


class TextPresenter:
    """Both at once, character by character. If either runs dry, both wait."""

    playing = None

    def __init__(self, replies: Sequence[Reply], clock: Clock, pace: float, *, natural: bool) -> None:
        self._replies = replies
        self._clock = clock
        self._pace = pace
        self._natural = natural
        self._began = self._last = clock()
        self._position = 0.0
        self._texts = [""] * len(replies)
        self._onsets: list[float | None] = [None] * len(replies)
        self._ends: list[float | None] = [None] * len(replies)
        self._stalls = 0
        self._stalled = False

    @property
    def over(self) -> bool:
        return None not in self._ends

    def tick(self) -> None:
        now = self._clock()
        wanted = self._position + self._pace * (now - self._last)
        finished = [reply.finished for reply in self._replies]
        texts = ["".join(phrase.text for phrase in reply.present()) for reply in self._replies]
        in_hand = [len(text) for text, done in zip(texts, finished, strict=True) if not done]
        self._position, self._last = min([wanted, *in_hand]), now
        self._stalls += self._position < wanted and not self._stalled
        self._stalled = self._position < wanted
        for index, reply in enumerate(self._replies):
            if self._natural:
                shown = "".join(
                    phrase.text for phrase in reply.phrases if phrase.ready_s <= now - self._began
                )
            else:
                shown = texts[index][: int(self._position)]
            self._texts[index] = shown
            if shown and self._onsets[index] is None:
                self._onsets[index] = now
            if finished[index] and shown == texts[index] and self._ends[index] is None:
                self._ends[index] = now

    def panels(self) -> tuple[Panel, ...]:
        return tuple(Panel(text, "done" if text else "waiting") for text in self._texts)

    def shown(self, origin: float) -> tuple[Shown, ...]:
        times = zip(SIDES, self._onsets, self._ends, strict=False)
        return tuple(_shown(side, onset, end, self._stalls, origin) for side, onset, end in times)


def _shown(side: Side, onset: float | None, end: float | None, stalls: int, origin: float) -> Shown:
    assert end is not None
    onset_s = (end if onset is None else onset) - origin
    return Shown(side=side, onset_s=round(onset_s, 3), end_s=round(end - origin, 3), stalls=stalls)
