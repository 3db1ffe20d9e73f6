"""The participant talks hands-free with one side of a trial."""

import dataclasses
from concurrent.futures import Future
from typing import Literal

from talkbooth.inference.base.conversation import Conversation, ConversationSetup
from talkbooth.inference.base.errors import ResponseError
from talkbooth.study.design.schedule import derive_seed
from talkbooth.study.record import events
from talkbooth.study.responses.live_conversation import LiveConversation
from talkbooth.study.responses.task_state import TaskState
from talkbooth.study.responses.tracks import TrackFile
from talkbooth.study.session.commands import CONTINUE, Choose, Command, Replay
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.trial import TrialStep
from talkbooth.study.session.trial.dialogue import TrialDialogue
from talkbooth.study.session.views import Choice, Panel, Speakers, View

# A server takes longer to connect than a local model. The reading of the task and this wait hide that.
START_S = 1.5
# A conversation with no `seconds` shows the time only when it is this near to its limit.
WARN_AT_S = 30


class ConversationTrialStep(TrialStep):
    """Each conversation is an attempt of its own, so that one can be void while the other stands."""

    needs_microphone = True

    def __init__(self, context: SessionContext, dialogue: TrialDialogue) -> None:
        super().__init__(context, dialogue, asks=True)
        self.whole = True
        self.side = events.SIDES[self.turn - 1]
        self.system = self.assignment.systems[self.turn - 1]
        self.seed = derive_seed(self.assignment.seed, self.attempt, self.turn - 1)
        number, card = self.assignment.task, self.assignment.card
        self.task = self.block.tasks[number - 1] if number and not card else None
        self.toolbox: TaskState | None = None
        if number and card:
            task = self.settings.tool_task(self.block.tool_tasks[number - 1])
            self.task = task.cards[(card - 1 + self.turn - 1) % len(task.cards)]
            self.toolbox = TaskState(task, self.task, self.settings.language)

    def begin(self, *, connected: bool) -> events.ConversationStarted:
        context, runtime, trial = self.context, self.context.devices.runtime, self.assignment.trial
        context.record.write(events.Asked(trial=trial, attempt=self.attempt, audio=None, seconds=None))
        started = events.ConversationStarted(
            trial=trial,
            attempt=self.attempt,
            side=self.side,
            system=self.system,
            fingerprint=runtime.descriptions[self.system]["fingerprint"],
            seed=self.seed,
            devices=runtime.devices(self.system),
            task=self.task.text if self.task else None,
            audio=context.record.audio_name("conversation") if connected and context.keeps_audio else None,
            echo_cancelled=self.settings.machine.loudspeakers,
        )
        context.record.write(started)
        return started

    def fail(self, error: ResponseError) -> None:
        failures = (events.Failure(system=self.system, error=str(error)),)
        self.context.record.write(
            events.Voided(
                trial=self.assignment.trial, attempt=self.attempt, cause="failure", failures=failures
            )
        )
        self.context.notice, self.over = "failed", True


class ConversationStartStep(ConversationTrialStep):
    """Shows the task, and connects meanwhile."""

    def __init__(self, context: SessionContext, dialogue: TrialDialogue) -> None:
        super().__init__(context, dialogue)
        self._notice = context.take_notice()
        self._starts_at: float | None = None
        setup = ConversationSetup(seed=self.seed, toolbox=self.toolbox)
        self.connecting = context.start(lambda: context.devices.runtime.connect(self.system, setup))
        self._heading = "converse_side" if self.assignment.system_b else "converse"
        if self.task and not self.toolbox and self.side == "b":
            self._heading = "converse_same_task"
        self._recording = context.recording_of(self.task or context.texts.prompt("ask_dialogue"))
        context.say(*map(context.recording_for, (self._notice, self._heading)), self._recording)

    def view(self) -> View:
        texts, waiting = self.context.texts, self._starts_at is not None
        card = self.task.text if self.task else texts("ask_dialogue")
        return dataclasses.replace(
            self.frame("ask"),
            heading=texts(self._heading, side=texts(f"side_{self.side}")),
            body=card,
            prompt=texts("wait" if waiting else "converse_how"),
            notice=texts(self._notice) if self._notice else "",
            choices=(Choice(CONTINUE, texts("converse_start")),),
            enabled=not waiting,
            has_recording=self._recording is not None and not waiting,
        )

    def handle(self, command: Command) -> None:
        match command:
            case Replay() if self._starts_at is None:
                self.context.say(self._recording)
            case Choose() if self._starts_at is None:
                self.context.say()
                self._starts_at = self.context.devices.clock() + START_S

    def tick(self) -> None:
        if (
            self._starts_at is None
            or self.context.devices.clock() < self._starts_at
            or not self.connecting.done()
        ):
            return
        try:
            self.successor = ConversationStep(
                self.context, self.dialogue, self.connecting.result(), self.toolbox
            )
            self.over = True
        except ResponseError as error:
            self.begin(connected=False)
            self.fail(error)

    def interrupt(self, *, closing: bool) -> None:
        def hang_up(connecting: Future[Conversation]) -> None:
            if not connecting.cancelled() and not connecting.exception():
                connecting.result().close()

        self.connecting.add_done_callback(hang_up)


class ConversationStep(ConversationTrialStep):
    def __init__(
        self,
        context: SessionContext,
        dialogue: TrialDialogue,
        conversation: Conversation,
        toolbox: TaskState | None,
    ) -> None:
        super().__init__(context, dialogue)
        self.toolbox = toolbox
        devices, started = context.devices, self.begin(connected=True)
        self.live = LiveConversation(
            conversation,
            started,
            microphone=devices.microphone,
            speaker=devices.speaker,
            clock=devices.clock,
            detector=devices.runtime.voice_detector(),
            record=context.record.write,
            tracks=TrackFile(context.study.folder / started.audio) if started.audio else None,
        )

    def view(self) -> View:
        texts, live, block = self.context.texts, self.live, self.block
        left, title = block.limit_s - live.seconds, self.title(self.side)
        name = title if self.assignment.system_b else texts.name("turn_assistant")
        return dataclasses.replace(
            self.frame("converse", left if block.seconds or left <= WARN_AT_S else None),
            task=self.task.text if self.task else "",
            task_state=self.toolbox.shown(texts("yes"), texts("no")) if self.toolbox else (),
            speakers=Speakers(live.user_speaking, live.assistant_speaking, name),
            panels=(Panel(status="done", messages=self.dialogue.captions(live.turns)),)
            if self.shows_words
            else (),
            choices=(Choice(CONTINUE, texts("converse_done")),) if block.end_early else (),
        )

    def handle(self, command: Command) -> None:
        if isinstance(command, Choose) and self.block.end_early:
            self._end("done")

    def tick(self) -> None:
        try:
            self.live.tick()
        except ResponseError as error:
            self._end("failure")
            self.fail(error)
            return
        self._record_calls()
        if self.live.seconds >= self.block.limit_s:
            self._end("time_up")

    def interrupt(self, *, closing: bool) -> None:
        self._end("interrupted")

    def on_show(self) -> tuple[events.Failure, ...]:
        return (events.Failure(system=self.system, error="Stopped by the moderator."),)

    def _record_calls(self) -> None:
        for call in self.toolbox.take_calls() if self.toolbox else ():
            self.context.record.write(
                events.ToolCalled(
                    trial=self.assignment.trial,
                    attempt=self.attempt,
                    side=self.side,
                    at_s=round(self.live.seconds, 3),
                    **vars(call),
                )
            )

    def _end(self, cause: Literal["done", "time_up", "failure", "interrupted"]) -> None:
        live, self.over = self.live, True
        live.close()
        if self.toolbox:
            self.toolbox.close()
        self._record_calls()
        ended = events.ConversationEnded(
            trial=self.assignment.trial,
            attempt=self.attempt,
            side=self.side,
            cause=cause,
            seconds=round(live.seconds, 3),
            underruns=live.underruns,
            success=self.toolbox.success if self.toolbox else None,
            state=self.toolbox.tables if self.toolbox else None,
            named_itself=self.dialogue.flag_of_spoken(live.turns) == "named_itself",
            # A void attempt is tried again with the same sides, so what it gave away stays known.
            flag=self.dialogue.flag_of_spoken([*self.dialogue.state.spoken, *live.turns]),
        )
        self.context.record.write(ended)
