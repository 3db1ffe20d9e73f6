"""A hands-free conversation with any `System`: this decides when it speaks, and when it yields."""

import contextlib
import functools
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from talkbooth.inference.base.conversation import (
    ConversationEvent,
    ConversationSetup,
    HoldReply,
    ReplyEnded,
    ReplyPhrase,
    ResumeReply,
    StopReply,
    UserSaid,
    UserStarted,
    UserStopped,
)
from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound import Samples
from talkbooth.inference.base.system import Cut, Forgot, Kept, Phrase, Request, Retracted, System, Turn
from talkbooth.inference.conversation.history import HeardExchange, HeardHistory
from talkbooth.inference.conversation.reply_job import ReplyJob
from talkbooth.inference.conversation.speech_tracker import Detector, SpeechStretch, SpeechTracker
from talkbooth.inference.conversation.spoken_reply import SpokenReply
from talkbooth.inference.conversation.turn_taking import TurnTaking
from talkbooth.inference.conversation.turn_transcriber import ONE_WORD_S, TurnTranscriber
from talkbooth.inference.conversation.turn_words import has_question, plain
from talkbooth.inference.conversation.user_turn import SETTLE_AFTER_S, TurnDraft, UserTurn
from talkbooth.inference.conversation.voice_cues import breaks_off

# Speech that starts within so much of a reply goes on with the turn that the reply answers.
CONTINUING_S = 1.0
# Of voice. No backchannel is longer.
LONGEST_BACKCHANNEL_S = 1.5
# No noise is this sure to be speech for so long.
SURE = 0.95
# The silence before a reply carries on. "Yes, but …" has a shorter one.
RESUME_AFTER_S = 0.4
# Around the place where a reply was held: a question mark there is being answered, and words there may be its echo.
JUST_SAID_S, ABOUT_TO_SAY_S = 1.5, 0.6
# Of the silence that is left, before which no reply is started on speculation.
SPECULATE_WITHIN_S = 1.0
SEEDS = 2**31


@dataclass(frozen=True)
class AdapterParts:
    system: System
    detector: Detector
    transcriber: TurnTranscriber
    turn_taking: TurnTaking = field(default_factory=TurnTaking)
    hears_history: bool = True
    longest_turn_s: float = 120.0
    read_ahead: Callable[[Sequence[Turn]], object] = lambda history: None
    """Lets the model read the conversation so far, while it waits for the next turn."""
    is_crowded: Callable[[Sequence[Turn]], bool] = lambda history: False


@dataclass
class _CurrentReply:
    number: int
    job: ReplyJob
    answers: UserTurn
    exchange: HeardExchange
    place_s: float = 0.0
    resumed_s: float = -1.0
    held: bool = False
    cut: bool = False

    @property
    def has_begun(self) -> bool:
        """Before its first word, there is nothing to agree with and nothing to echo."""
        return bool(self.exchange.heard)


class TurnTakingAdapter:
    """All decisions are made in `poll`, by the clock of the sound. The models work on other threads.

    A turn that begins over a reply holds it, until its words show whether the reply stops or carries on.
    """

    def __init__(self, parts: AdapterParts, setup: ConversationSetup) -> None:
        self._parts, self._setup, self._policy = parts, setup, parts.turn_taking
        self._words = parts.transcriber.words
        self._hears = parts.system.capabilities.audio_in
        self._speech = SpeechTracker(parts.detector)
        self._history = HeardHistory(keeps_sound=self._hears and parts.hears_history)
        self._transcribing = ThreadPoolExecutor(1, "turn transcriber")
        self._replying: threading.Thread | None = None
        self._events: list[ConversationEvent] = []
        self._stretch: SpeechStretch | None = None
        self._overlong: SpeechStretch | None = None
        self._turn: UserTurn | None = None
        self._drafting: Future[Callable[[], None]] | None = None
        self._speculation: tuple[Turn, ReplyJob] | None = None
        self._reply: _CurrentReply | None = None
        self._replies = 0
        self._kept_from: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._failure: ResponseError | None = None

    @property
    def busy(self) -> bool:
        """Whether a model is at work for it. Polling until this is false takes their speed out of a measurement."""
        jobs = [self._speculation and self._speculation[1], self._reply and self._reply.job]
        return self._speech.busy or bool(self._drafting) or any(job and job.busy for job in jobs)

    def hear(self, samples: Samples) -> None:
        self._speech.hear(samples)

    def poll(self) -> list[ConversationEvent]:
        if self._failure:
            raise self._failure
        while not self._kept_from.empty():
            self._history.forget_before(self._kept_from.get())
        try:
            for frame in self._speech.advance():
                self._follow(frame)
            if self._drafting and self._drafting.done():
                note, self._drafting = self._drafting.result(), None
                note()
            if self._turn and self._reply:
                self._judge_overlap(self._turn, self._reply)
            if self._turn and not self._reply:
                self._judge_turn(self._turn)
            if self._reply:
                self._deliver(self._reply)
        except ResponseError as error:
            self._failure = error
            raise
        events, self._events = self._events, []
        return events

    def played(self, reply: int, seconds: float, *, over: bool) -> None:
        if reply != self._replies or not (exchange := self._history.latest):
            return
        exchange.heard_s = max(exchange.heard_s, seconds)
        if self._reply:
            self._reply.place_s = seconds
            if over:
                self._end_reply(self._reply)

    def close(self) -> None:
        self._discard_speculation()
        if self._reply:
            self._reply.job.cancel()
        self._turn = None
        self._speech.close()
        self._transcribing.shutdown(wait=False, cancel_futures=True)

    def _follow(self, frame: Samples) -> None:
        before, stretch = self._stretch, self._speech.stretch
        self._stretch = stretch
        if stretch is not before:
            self._events += [UserStopped(before.end_s)] if before else []
            self._events += [UserStarted(stretch.start_s)] if stretch else []
        if turn := self._turn:
            if not self._is_full(turn):
                turn.hear(frame, stretch, self._speech.now_s)
            if self._is_full(turn):
                self._overlong = stretch
        elif stretch and stretch.is_voice and stretch is not self._overlong and self._listens:
            self._turn = UserTurn(stretch, self._speech.recent)
            if reply := self._reply:
                reply.held = True
                reply.job.pause(True)
                self._events.append(HoldReply(reply.number))

    @property
    def _listens(self) -> bool:
        return not (self._policy.interruptions == "never" and self._reply and self._reply.exchange.heard_s)

    def _is_full(self, turn: UserTurn) -> bool:
        return turn.seconds >= self._parts.longest_turn_s

    def _is_paused(self, turn: UserTurn) -> bool:
        return not self._speech.stretch or self._is_full(turn)

    def _is_silent_since(self, turn: UserTurn, since_s: float, seconds: float) -> bool:
        return self._is_full(turn) or (self._speech.is_quiet and self._speech.now_s - since_s >= seconds)

    def _judge_overlap(self, turn: UserTurn, reply: _CurrentReply) -> None:
        sure = turn.voice_s > LONGEST_BACKCHANNEL_S and max(each.peak for each in turn.stretches) >= SURE
        if sure or self._policy.interruptions == "any_speech":
            self._yield_to(turn, reply)
        elif not turn.is_drafted:
            self._draft(turn, brief=reply.has_begun and turn.voice_s <= LONGEST_BACKCHANNEL_S)
        elif self._takes_the_turn(turn, reply):
            self._yield_to(turn, reply)
        elif self._is_silent_since(turn, turn.voice_end_s, RESUME_AFTER_S):
            self._turn, reply.held = None, False
            reply.job.pause(False)
            # Never the same place twice, or a run of coughs would keep it there.
            natural_s = reply.exchange.reply.natural_start(reply.place_s)
            reply.place_s = reply.resumed_s = natural_s if natural_s > reply.resumed_s else reply.place_s
            self._events.append(ResumeReply(reply.number, reply.place_s))

    def _takes_the_turn(self, turn: UserTurn, reply: _CurrentReply) -> bool:
        text, spoken = turn.draft.text, reply.exchange.reply
        if self._words.interrupts(text):
            return True
        around = spoken.heard(reply.place_s + ABOUT_TO_SAY_S)[
            len(spoken.heard(reply.place_s - JUST_SAID_S)) :
        ]
        if has_question(around) or not reply.has_begun:
            return not self._words.is_filler(text)
        # Holding a reply ends its echo, so what an echo canceller lets through is short.
        echo = turn.voice_s <= ONE_WORD_S and f" {plain(text)} " in f" {plain(around)} "
        return not echo and not self._words.is_backchannel(text)

    def _yield_to(self, turn: UserTurn, reply: _CurrentReply) -> None:
        self._events.append(StopReply(reply.number))
        exchange, earlier = reply.exchange, reply.answers
        said_it_all = reply.job.ended and exchange.heard == exchange.reply.text.strip()
        room = earlier.seconds + turn.seconds < self._parts.longest_turn_s
        if exchange.heard_s < CONTINUING_S and not said_it_all and room and not exchange.tool_rounds:
            self._history.take_back()
            earlier.go_on(turn)
            self._turn = earlier
        self._end_reply(reply)

    def _end_reply(self, reply: _CurrentReply) -> None:
        reply.job.cancel()
        self._reply = None
        self._use_the_system(functools.partial(self._read_ahead, self._history.turns(), self._history.count))

    def _use_the_system(self, work: Callable[[], None]) -> None:
        """After its earlier work. Not in an executor, where a paused reply could keep the program from ending."""
        earlier = self._replying

        def run() -> None:
            if earlier:
                earlier.join()
            work()

        self._replying = threading.Thread(target=run, name="reply", daemon=True)
        self._replying.start()

    def _read_ahead(self, history: Sequence[Turn], count: int) -> None:
        # A model that fails here fails again in the next reply, where someone is waiting to be told.
        with contextlib.suppress(ResponseError):
            # A model that forgets has to read the rest anew. So it forgets much at once, while nobody waits.
            if len(history) > 2 and self._parts.is_crowded(history):
                kept = len(history) // 4
                history = history[-2 * kept :]
                self._kept_from.put(count - kept)
            self._parts.read_ahead(history)

    def _judge_turn(self, turn: UserTurn) -> None:
        if self._speculation:
            self._speculation[1].pause(not turn.is_drafted)
        if not turn.is_drafted:
            if turn.voice_end_s - turn.drafted_s > LONGEST_BACKCHANNEL_S:
                self._discard_speculation()
            self._draft(turn, brief=False)
            return
        wait_s = self._policy.silence_s + (0.0 if turn.finished else self._policy.thinking_s)
        since_s = turn.draft.end_s or turn.voice_end_s
        over = self._is_silent_since(turn, since_s, wait_s)
        if self._words.is_filler(turn.draft.text):
            self._turn = None if over else turn
            self._discard_speculation()
        elif over:
            self._answer(turn)
        elif self._policy.speculate and self._is_silent_since(turn, since_s, wait_s - SPECULATE_WITHIN_S):
            self._start_reply(turn)

    def _draft(self, turn: UserTurn, *, brief: bool) -> None:
        if self._drafting or not self._is_paused(turn):
            return
        samples, settled = turn.unsettled(), turn.settled
        frames, end_s, voice_s = len(turn.frames), turn.voice_end_s, turn.voice_s
        settles = turn.seconds - settled.seconds >= SETTLE_AFTER_S
        transcriber = self._parts.transcriber

        def outdated() -> bool:
            return self._turn is not turn or (turn.voice_end_s > end_s and not settles)

        def work() -> Callable[[], None]:
            text = transcriber.spot(samples, voice_s) if brief else None
            if text is None and not outdated():
                text = transcriber.transcribe(samples, continued=bool(settled.text), outdated=outdated)
            if text is None:
                return lambda: None
            draft = TurnDraft(f"{settled.text} {text}".strip(), frames, end_s)
            finished = self._words.finishes(draft.text)
            return lambda: self._note(turn, draft, not breaks_off(samples) if finished is None else finished)

        self._drafting = self._transcribing.submit(work)

    def _note(self, turn: UserTurn, draft: TurnDraft, finished: bool) -> None:
        turn.drafted_s = max(turn.drafted_s, draft.end_s)
        # A cough adds no word. It neither starts the wait again, nor costs the reply that is under way.
        if turn is self._turn and plain(draft.text) not in ("", plain(turn.draft.text)):
            turn.draft, turn.finished = draft, finished
            self._discard_speculation()

    def _start_reply(self, turn: UserTurn) -> tuple[Turn, ReplyJob]:
        if not self._speculation:
            question = Turn("user", text=turn.draft.text, sound=turn.sound() if self._hears else None)
            seed = (self._setup.seed + self._history.count) % SEEDS
            request = Request((*self._history.turns(), question), seed=seed, tools=self._setup.tools)
            job = ReplyJob(self._parts.system, request, self._setup.toolbox)
            self._use_the_system(job.run)
            self._speculation = question, job
        return self._speculation

    def _discard_speculation(self) -> None:
        if self._speculation:
            self._speculation[1].cancel()
        self._speculation = None

    def _answer(self, turn: UserTurn) -> None:
        question, job = self._start_reply(turn)
        job.confirm()
        self._turn = self._speculation = None
        self._replies += 1
        self._reply = _CurrentReply(self._replies, job, turn, self._history.begin(question, job.tool_rounds))
        self._events.append(UserSaid(turn.draft.text, turn.start_s, turn.draft.end_s))

    def _deliver(self, reply: _CurrentReply) -> None:
        if reply.job.ended or reply.held:
            return
        for piece in reply.job.take():
            match piece:
                case Phrase():
                    reply.exchange.reply.add(piece)
                    self._events.append(ReplyPhrase(reply.number, piece))
                case Retracted():
                    self._events.append(StopReply(reply.number))
                    reply.number = self._replies = self._replies + 1
                    reply.exchange.reply, reply.exchange.heard_s, reply.place_s = SpokenReply(), 0.0, 0.0
                case Cut():
                    reply.cut = True
                case Kept():
                    reply.exchange.audio_id = piece.audio_id
                case Forgot():
                    self._history.forget(piece.exchanges)
        if reply.job.ended and (reply.exchange.reply.text or reply.exchange.reply.seconds):
            self._events.append(ReplyEnded(reply.number, reply.cut))
        elif reply.job.ended:
            # A model that hears the waveform found no speech in it, or it made its calls without a word.
            self._events.append(StopReply(reply.number))
            if not reply.exchange.tool_rounds:
                self._history.take_back()
            self._end_reply(reply)
