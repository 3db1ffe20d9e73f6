"""The participant speaks a question."""

import dataclasses

from talkbooth.inference.base.system import Turn
from talkbooth.study.record import events
from talkbooth.study.session.commands import Command, Press, Release, Replay
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.listening import LiveStep
from talkbooth.study.session.steps.trial import TrialStep
from talkbooth.study.session.trial.dialogue import TrialDialogue
from talkbooth.study.session.trial.take import Take, talk_view
from talkbooth.study.session.views import Panel, View


class AskStep(TrialStep):
    needs_microphone = True

    def __init__(self, context: SessionContext, dialogue: TrialDialogue) -> None:
        super().__init__(context, dialogue, asks=True)
        task = self.assignment.task
        self._task = self.block.tasks[task - 1] if task else None
        opening = self._task or context.texts.prompt("ask_dialogue" if dialogue.has_several_turns else "ask")
        self._prompt = opening if self.turn == 1 else context.texts.prompt("ask_next")
        self._notice = context.take_notice()
        self._recording = context.recording_of(self._prompt)
        self._take: Take | None = None
        self._opened = context.devices.clock()
        self._waited_s = 0.0
        # One system on both sides answers once, so its history is the first side's.
        systems = list(dict.fromkeys(self.assignment.systems))
        self._histories = {name: dialogue.history(side, self.turn - 1) for side, name in enumerate(systems)}
        context.say(context.recording_for(self._notice), self._recording)

    def view(self) -> View:
        texts = self.context.texts
        view = dataclasses.replace(
            self.frame("ask", self._left_s()),
            notice=texts(self._notice) if self._notice and not self._take else "",
            talk=talk_view(self.context, self._take),
            has_recording=self._recording is not None,
        )
        task = self._task.text if self._task else ""
        if self.turn == 1 or self.settings.responses.mode == "speech":
            first_task = self._task and self.turn == 1
            return dataclasses.replace(
                view, heading=texts("ask_task") if first_task else self._prompt.text, body=task
            )
        panels = self.written([Panel(status="done")] * len(self.assignment.systems))
        return dataclasses.replace(view, task=task, panels=panels, prompt=self._prompt.text)

    def handle(self, command: Command) -> None:
        match command:
            case Press() if not self._take:
                self._waited_s = self._open_s()
                # Where delays are kept, a head start for cascades alone is the study's to ask for.
                early = self.settings.blinding.timing == "equal" or self.settings.questions.transcribe_early
                listeners = self.context.devices.runtime.listen(self._histories) if early else []
                self._take = Take(self.context, "question", listeners)
            case Release():
                self._finish(answer=True)
            case Replay() if not self._take:
                self.context.say(self._recording)

    def tick(self) -> None:
        left = self._left_s()
        if self._take:
            self._take.pump()
            if self._take.full:
                self._finish(answer=True)
        elif left is not None and left <= 0:
            self.context.record.write(self.dialogue.time_up())
            self.over = True
        elif not self.context.devices.runtime.is_ready(self.assignment.systems):
            # A worker died while idle. Restarting it now spares the participant a wasted question.
            self.over = True

    def interrupt(self, *, closing: bool) -> None:
        self._finish(answer=False)

    def _open_s(self) -> float:
        """The clock of a conversation starts with its first question."""
        return round(self.context.devices.clock() - self._opened, 3) if self.turn > 1 else 0.0

    def _left_s(self) -> float | None:
        limit = self.dialogue.limit_s
        return None if limit is None else limit - self.dialogue.state.talked_s - self._open_s()

    def _finish(self, *, answer: bool) -> None:
        if self._take is None:
            return
        take, self._take, released = self._take, None, self.context.devices.clock()
        sound, trial = take.finish(), self.assignment.trial
        if answer:
            # The engines start before the take is synced, so that nobody waits for the disk.
            question = Turn("user", sound=sound)
            self.successor = LiveStep(
                self.context, self.dialogue, self._histories, question, released, take.full
            )
        self.context.takes = {key: each for key, each in self.context.takes.items() if key[0] == trial}
        self.context.takes[trial, self.attempt] = sound
        asked = events.Asked(
            trial=trial,
            attempt=self.attempt,
            turn=self.turn,
            audio=take.name,
            seconds=sound.seconds,
            hit_limit=take.full,
            waited_s=self._waited_s,
        )
        self.context.record.write(asked, take.files(sound))
        self.over = True
