"""Runs one hands-free conversation between a microphone, a system and the speakers, and records it."""

import contextlib
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from talkbooth.inference.base import conversation as live
from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound import SPEECH_RATE, Samples
from talkbooth.study.base.clock import Clock
from talkbooth.study.base.sound_devices import Microphone, Speaker
from talkbooth.study.record import events
from talkbooth.study.responses import echo
from talkbooth.study.responses.playout import Playout
from talkbooth.study.responses.speech_meter import Span, SpeechMeter, audible
from talkbooth.study.responses.tracks import TrackClock, Tracks

# So much sound is written and measured at a time.
BATCH = SPEECH_RATE // 10
# A turn's edge moves no further outwards than this to meet the speech that was measured.
SLACK_S = 0.3
# By so long after a turn, its speech has been measured.
SETTLED_S = 0.6
# Once so much of its reply has been heard, a user's turn can no longer go on.
ANSWERED_S = 2.0


@dataclass
class _ReplyInHand:
    number: int
    playout: Playout
    start_s: float | None = None
    held_at_s: float | None = None
    cut: bool = False


@dataclass
class _Batch:
    raw: list[Samples] = field(default_factory=list)
    clean: list[Samples] = field(default_factory=list)
    played: list[Samples] = field(default_factory=list)


class LiveConversation:
    """One thread calls `tick` every few hundredths of a second. It waits for no model and no sound file."""

    def __init__(
        self,
        conversation: live.Conversation,
        started: events.ConversationStarted,
        *,
        microphone: Microphone,
        speaker: Speaker,
        clock: Clock,
        detector: Callable[[Samples], Samples],
        record: Callable[[events.Fact], None],
        tracks: Tracks | None,
    ) -> None:
        self._conversation, self._record, self._tracks = conversation, record, tracks
        self._microphone, self._speaker, self._clock = microphone, speaker, clock
        self._key: dict[str, Any] = started.model_dump(include={"trial", "attempt", "side"})
        self._echo = echo.EchoRemover() if started.echo_cancelled else None
        self._timeline = TrackClock(microphone, speaker, echo.LEAD if self._echo else 0)
        self._meters = SpeechMeter(detector), SpeechMeter(audible)
        self._speech: dict[events.Party, list[Span]] = {"user": [], "assistant": []}
        self._batch = _Batch()
        self._writer = ThreadPoolExecutor(1, "conversation tracks")
        self._writing: deque[Future[list[tuple[events.Party, Span]]]] = deque()
        self._reply: _ReplyInHand | None = None
        self._handed_s = self._measured_s = 0.0
        self._last_reply = 0
        self._recorded: list[events.TurnSpoken] = []
        self._unrecorded: list[events.TurnSpoken] = []
        self._underruns = speaker.underruns
        self._closed = False
        speaker.stop()
        speaker.follow()
        microphone.start(clock())

    @property
    def seconds(self) -> float:
        return self._timeline.seconds

    @property
    def replying(self) -> bool:
        return self._reply is not None

    @property
    def busy(self) -> bool:
        """Whether sound is still being written or measured."""
        return not all(job.done() for job in self._writing)

    @property
    def user_speaking(self) -> bool:
        """From the sound, since a system's own word on this would tell it from another."""
        return self._meters[0].speaking

    @property
    def assistant_speaking(self) -> bool:
        return self._reply is not None and self._clock() < self._speaker.quiet_at

    @property
    def underruns(self) -> int:
        return self._speaker.underruns - self._underruns

    @property
    def turns(self) -> list[events.TurnSpoken]:
        """So far, with as much of the reply in hand as has been heard."""
        turns = [*self._recorded, *self._unrecorded, *self._turn_of(self._reply, interrupted=False)]
        return sorted(turns, key=lambda turn: turn.start_s)

    def tick(self) -> None:
        """Raises `ResponseError` if the system is broken, and `OSError` if the tracks cannot be written."""
        if len(clean := self._listen()):
            self._conversation.hear(clean)
        for event in self._conversation.poll():
            self._handle(event)
        self._play()
        while self._writing and self._writing[0].done():
            self._note_speech(self._writing.popleft().result())
            self._measured_s = self._handed_s
        self._record_turns(self._is_settled)
        # On a slow disk the batches grow, so that no backlog does.
        if not self._writing and sum(map(len, self._batch.raw)) >= BATCH:
            self._hand_over(last=False)

    def close(self) -> None:
        """Keeps all that can be kept, whatever has failed."""
        if self._closed:
            return
        self._closed = True
        self._listen()
        self._microphone.stop()
        self._speaker.fade()
        self._unrecorded += self._turn_of(self._reply, interrupted=False)
        self._reply = None
        with contextlib.suppress(ResponseError):
            self._conversation.close()
        self._hand_over(last=True)
        for job in self._writing:
            with contextlib.suppress(OSError, ResponseError):
                self._note_speech(job.result())
        self._writer.shutdown()
        if self._tracks:
            with contextlib.suppress(OSError):
                self._tracks.close()
        self._record_turns(lambda turn: True)

    def _listen(self) -> Samples:
        raw, played, ahead = self._timeline.read()
        clean = self._echo.remove(raw, ahead) if self._echo and len(raw) else raw
        self._batch.raw.append(raw)
        self._batch.clean.append(clean)
        self._batch.played.append(played)
        return clean

    def _hand_over(self, *, last: bool) -> None:
        batch, self._batch, self._handed_s = self._batch, _Batch(), self.seconds

        def job() -> list[tuple[events.Party, Span]]:
            raw, clean, played = map(np.concatenate, (batch.raw, batch.clean, batch.played))
            if self._tracks:
                self._tracks.write(raw, played)
            user, assistant = self._meters
            found: list[tuple[events.Party, Span]] = [("user", x) for x in user.measure(clean, last=last)]
            return found + [("assistant", x) for x in assistant.measure(played, last=last)]

        self._writing.append(self._writer.submit(job))

    def _note_speech(self, found: list[tuple[events.Party, Span]]) -> None:
        for speaker, (start_s, end_s) in found:
            self._speech[speaker].append((start_s, end_s))
            self._record(events.SpeechMeasured(**self._key, speaker=speaker, start_s=start_s, end_s=end_s))

    def _handle(self, event: live.ConversationEvent) -> None:
        match event:
            case live.UserSaid(text, start_s, end_s):
                self._unrecorded = [
                    x for x in self._unrecorded if (x.speaker, x.start_s) != ("user", start_s)
                ]
                turn = events.TurnSpoken(**self._key, speaker="user", start_s=start_s, end_s=end_s, text=text)
                self._unrecorded.append(turn)
            case (
                live.ReplyPhrase()
                | live.ReplyEnded()
                | live.HoldReply()
                | live.ResumeReply()
                | live.StopReply()
            ):
                if event.reply > self._last_reply:
                    self._stop()
                    self._reply = _ReplyInHand(event.reply, Playout(self._speaker))
                    self._last_reply = event.reply
                if self._reply and self._reply.number == event.reply:
                    self._steer(self._reply, event)

    def _steer(self, reply: _ReplyInHand, event: live.ConversationEvent) -> None:
        match event:
            case live.ReplyPhrase():
                reply.playout.add(event.phrase)
            case live.ReplyEnded():
                reply.playout.complete, reply.cut = True, event.cut
            case live.HoldReply():
                self._hold(reply)
            case live.ResumeReply():
                self._note_interruption(reply, "resumed")
                reply.playout.resume(event.from_s)
            case live.StopReply():
                self._stop()

    def _play(self) -> None:
        if reply := self._reply:
            reply.playout.tick()
            self._note_start(reply, self._clock())
            if reply.playout.finished:
                self._finish(reply, interrupted=False)
            else:
                self._conversation.played(reply.number, reply.playout.place_s, over=False)

    def _note_start(self, reply: _ReplyInHand, time: float) -> None:
        playout = reply.playout
        if reply.start_s is None and (playout.place_s or (playout.heard and not playout.reply.seconds)):
            reply.start_s = self._timeline.place_of(time - playout.place_s)

    def _hold(self, reply: _ReplyInHand) -> None:
        if not reply.playout.held:
            reply.playout.hold()
            self._note_start(reply, self._speaker.quiet_at)
            if reply.start_s is not None:
                reply.held_at_s = self._timeline.place_of(max(self._clock(), self._speaker.quiet_at))

    def _stop(self) -> None:
        if reply := self._reply:
            self._hold(reply)
            self._note_interruption(reply, "stopped")
            self._finish(reply, interrupted=True)

    def _note_interruption(self, reply: _ReplyInHand, outcome: Literal["resumed", "stopped"]) -> None:
        at_s, reply.held_at_s = reply.held_at_s, None
        if at_s is not None:
            decided_s = max(at_s, self._timeline.place_of(self._clock()))
            self._record(
                events.ReplyInterrupted(**self._key, at_s=at_s, decided_s=decided_s, outcome=outcome)
            )

    def _finish(self, reply: _ReplyInHand, *, interrupted: bool) -> None:
        self._unrecorded += self._turn_of(reply, interrupted=interrupted)
        self._reply = None
        playout = reply.playout
        self._conversation.played(
            reply.number, playout.furthest_s if interrupted else playout.reply.seconds, over=True
        )

    def _turn_of(self, reply: _ReplyInHand | None, *, interrupted: bool) -> list[events.TurnSpoken]:
        """None, unless some of it has been heard."""
        if reply is None or reply.start_s is None:
            return []
        end_s = self._timeline.place_of(self._speaker.quiet_at)
        turn = events.TurnSpoken(
            **self._key,
            speaker="assistant",
            start_s=reply.start_s,
            end_s=max(reply.start_s, min(end_s, self.seconds) if self._closed else end_s),
            text=reply.playout.heard,
            whole_text=reply.playout.reply.text.strip(),
            interrupted=interrupted,
            cut=reply.cut,
        )
        return [turn]

    def _is_settled(self, turn: events.TurnSpoken) -> bool:
        """A turn waits until its times can be taken from the sound, and until it can no longer be replaced."""
        if turn.end_s > self._measured_s - SETTLED_S:
            return False
        if turn.speaker == "assistant" or (self._reply and self._reply.playout.furthest_s >= ANSWERED_S):
            return True
        later = (x for x in (*self._recorded[-2:], *self._unrecorded) if x.start_s > turn.start_s)
        return any(not x.interrupted or x.end_s - x.start_s >= ANSWERED_S for x in later)

    def _record_turns(self, is_due: Callable[[events.TurnSpoken], bool]) -> None:
        for turn in sorted(self._unrecorded, key=lambda turn: turn.start_s):
            if is_due(turn):
                self._unrecorded.remove(turn)
                self._recorded.append(_fitted(turn, self._speech[turn.speaker]))
                self._record(self._recorded[-1])


def _fitted(turn: events.TurnSpoken, speech: list[Span]) -> events.TurnSpoken:
    within = [(start, end) for start, end in speech if start < turn.end_s and end > turn.start_s]
    start_s, end_s = (within[0][0], within[-1][1]) if within else (turn.start_s, turn.end_s)
    times = {"start_s": max(start_s, turn.start_s - SLACK_S), "end_s": min(end_s, turn.end_s + SLACK_S)}
    return turn.model_copy(update={key: round(value, 3) for key, value in times.items()})
