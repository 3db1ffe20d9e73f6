"""A hands-free conversation in which a realtime server decides when to speak and when to yield."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
import soxr

from talkbooth.inference.base import conversation as live
from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound import SPEECH_RATE, Samples
from talkbooth.inference.systems.realtime.channel import Channel, Event
from talkbooth.inference.systems.realtime.reply import ServerReply, calls_of, status_of, storable
from talkbooth.inference.systems.realtime.unheard import UnheardSpeech
from talkbooth.inference.systems.server.connection import ServerError
from talkbooth.inference.systems.server.stream import PCM_RATE
from talkbooth.inference.systems.time_limits import TimeLimits
from talkbooth.resources.errors import Cause

# A turn whose transcript has not come by then is given without words.
TRANSCRIPT_S = 10.0
# So that a flood of events cannot hold up the caller.
MOST_EVENTS = 500
NOT_RUN = '{"error": "It was not run."}'


@dataclass
class _Reply:
    """It spans several of the server's responses if tools are called between them."""

    number: int
    content: ServerReply
    begun_at: float
    rounds: int = 0


class RealtimeConversation:
    """Without `yields`, the server hears silence while a reply plays. Time limits count the sound heard."""

    def __init__(
        self,
        channel: Channel,
        toolbox: live.Toolbox | None,
        limits: TimeLimits,
        most_sound_s: float | None,
        faults: Callable[[], AbstractContextManager[None]],
        *,
        yields: bool,
    ) -> None:
        self._channel, self._toolbox, self._limits, self._faults = channel, toolbox, limits, faults
        self._most_sound_s, self._yields = most_sound_s, yields
        # A higher quality would hold the sound back, and the server would be timed for that.
        self._resampler = soxr.ResampleStream(SPEECH_RATE, PCM_RATE, 1, quality="QQ")
        self._heard_s = 0.0
        self._started_at: float | None = None
        self._events: list[live.ConversationEvent] = []
        self._starts: dict[str, float] = {}
        self._untranscribed: dict[str, tuple[float, float, float]] = {}
        self._replies = 0
        self._arriving: _Reply | None = None
        self._playing: dict[int, ServerReply] = {}
        self._stopped = 0
        self._unheard = UnheardSpeech(channel)
        self._asked_to_go_on = False
        self._response: str | None = None
        self._unanswered: str | None = None
        self._waiting_since: float | None = None
        self._fault: ResponseError | None = None
        self._closed = False

    @property
    def busy(self) -> bool:
        """A server keeps real time, so a clock that skips must wait for it."""
        return self._started_at is not None and self._heard_s > time.perf_counter() - self._started_at

    def hear(self, samples: Samples) -> None:
        self._started_at = self._started_at or time.perf_counter()
        self._heard_s += len(samples) / SPEECH_RATE
        if not self._closed:
            is_deaf = not self._yields and any(reply.seconds for reply in self._playing.values())
            samples = np.zeros_like(samples) if is_deaf else samples
            self._channel.append(self._resampler.resample_chunk(np.ascontiguousarray(samples, np.float32)))

    def poll(self) -> list[live.ConversationEvent]:
        if not self._fault:
            try:
                with self._faults():
                    self._catch_up()
            except ResponseError as error:
                self._fault = error
        events, self._events = self._events, []
        # What was said before a fault is still recorded.
        if self._fault and not events:
            raise self._fault
        return events

    def played(self, reply: int, seconds: float, *, over: bool) -> None:
        content = self._playing.pop(reply, None) if over and not self._closed else None
        if content is None:
            return
        if self._arriving and self._arriving.number == reply:
            self._cancel()
        self._unheard.remove(content, seconds, self._heard_s)

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def _catch_up(self) -> None:
        for _ in range(MOST_EVENTS):
            if (event := self._channel.receive()) is None:
                break
            self._handle(event)
        self._give(last=False)
        self._unheard.follow_up(self._heard_s)
        now, limits = self._heard_s, self._limits
        for item, (_, _, stopped_s) in list(self._untranscribed.items()):
            if now - stopped_s > TRANSCRIPT_S:
                self._said(item, "")
        if self._waiting_since is not None and now - self._waiting_since > limits.word_s:
            raise ServerError(
                f"gave no word of a reply for {limits.word_s:g} s (`timeout_s`).", Cause.TIMEOUT
            )
        if self._arriving and now - self._arriving.begun_at > limits.reply_s:
            raise ServerError(
                f"did not end its reply within {limits.reply_s:g} s (`reply_timeout_s`).", Cause.TIMEOUT
            )

    def _handle(self, event: Event) -> None:
        item = str(event.get("item_id"))
        match event["type"]:
            case "input_audio_buffer.speech_started":
                self._starts[item] = self._place(event.get("audio_start_ms"))
                self._events.append(live.UserStarted(self._starts[item]))
                self._unanswered = None
                if self._yields:
                    self._stop()
                if not self._arriving:
                    self._waiting_since = None
            case "input_audio_buffer.speech_stopped":
                # It can come seconds late, so only the time within it counts.
                end_s = self._place(event.get("audio_end_ms"))
                self._untranscribed[item] = (min(self._starts.pop(item, end_s), end_s), end_s, self._heard_s)
                self._events.append(live.UserStopped(end_s))
                self._unanswered = None if self._arriving else item
            case (
                "conversation.item.input_audio_transcription.completed"
                | "conversation.item.input_audio_transcription.failed"
            ):
                self._said(item, storable(event.get("transcript") or "").strip())
            case "conversation.item.truncated":
                self._unheard.confirm()
            case "response.created":
                self._response, self._unanswered = str(event["response"].get("id")), None
                self._waiting_since = self._heard_s
                asked, self._asked_to_go_on = self._asked_to_go_on, False
                if asked and self._starts and not self._arriving:
                    # The user cut in while the result of a call was on its way.
                    self._cancel()
                elif not self._arriving:
                    self._replies += 1
                    self._arriving = _Reply(self._replies, ServerReply(self._most_sound_s), self._heard_s)
                    self._playing[self._replies] = self._arriving.content
            case "response.done":
                self._finish(event)
            case _ if self._arriving and str(event.get("response_id", self._response)) == self._response:
                if self._arriving.content.read(event):
                    self._waiting_since = self._heard_s

    def _place(self, milliseconds: float | None) -> float:
        return self._heard_s if milliseconds is None else min(max(0.0, milliseconds / 1000), self._heard_s)

    def _said(self, item: str, text: str) -> None:
        if times := self._untranscribed.pop(item, None):
            self._events.append(live.UserSaid(text, *times[:2]))
        # A noise may go unanswered, and words may not.
        if text and item == self._unanswered:
            self._waiting_since = self._heard_s

    def _give(self, *, last: bool) -> None:
        if self._arriving and (phrase := self._arriving.content.take(last=last)):
            self._events.append(live.ReplyPhrase(self._arriving.number, phrase))

    def _stop(self) -> None:
        """Sound comes faster than it plays, so the server may have finished a reply that is still being heard."""
        self._cancel()
        self._events += [live.StopReply(reply) for reply in self._playing if reply > self._stopped]
        self._stopped = self._replies

    def _cancel(self) -> None:
        if self._response:
            self._channel.send("response.cancel", refusable=True, response_id=self._response)
        self._arriving = self._response = self._waiting_since = None

    def _finish(self, done: Event) -> None:
        status, response = status_of(done), done["response"]
        reply = self._arriving if str(response.get("id")) == self._response else None
        calls = calls_of(done)
        # The call of a reply that was stopped must change nothing.
        may_call = reply and status == "completed" and reply.rounds < live.MOST_TOOL_ROUNDS
        toolbox = self._toolbox if may_call else None
        for call in calls:
            output = toolbox.call(call.name, call.arguments) if toolbox else NOT_RUN
            call_id = (call.echo or {})["id"]
            self._channel.add_item(
                "function_call_output", refusable=not toolbox, call_id=call_id, output=output
            )
        if reply is None:
            if self._most_sound_s:
                self._unheard.remove_late(response, self._playing.values())
            return
        self._response = None
        if status == "cancelled":
            self._stop()
        elif calls and toolbox:
            reply.rounds, self._waiting_since = reply.rounds + 1, self._heard_s
            self._asked_to_go_on = True
            must_answer = reply.rounds == live.MOST_TOOL_ROUNDS
            self._channel.send("response.create", response={"tool_choice": "none"} if must_answer else {})
        else:
            reply.content.require_sound()
            self._give(last=True)
            reply.content.whole = True
            self._events.append(live.ReplyEnded(reply.number, cut=status == "incomplete" or bool(calls)))
            self._arriving = self._waiting_since = None
