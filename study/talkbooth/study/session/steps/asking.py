"""The question of a trial: spoken by the participant, or played from an item set."""

import dataclasses

from talkbooth.inference.sound import SPEECH_RATE, Sound, resample
from talkbooth.inference.sound_files import read_sound
from talkbooth.inference.speech.levelling import match_loudness
from talkbooth.inference.system import Turn
from talkbooth.study.record import events
from talkbooth.study.session.commands import CONTINUE, Choose, Command, Press, Release, Replay
from talkbooth.study.session.stage import Stage
from talkbooth.study.session.steps.listening import Live
from talkbooth.study.session.steps.trial import TrialStep
from talkbooth.study.session.take import Take, talk_view
from talkbooth.study.session.views import Choice, View


class Ask(TrialStep):
    needs_microphone = True

    def __init__(self, stage: Stage, assignment: events.Assignment) -> None:
        super().__init__(stage, assignment)
        self._prompt = self.block.tasks[assignment.task - 1] if assignment.task else stage.texts.prompt("ask")
        self._notice = stage.take_notice()
        self._recording = stage.recording_of(self._prompt)
        self._take: Take | None = None
        stage.say(stage.recording_for(self._notice), self._recording)

    def view(self) -> View:
        texts, task = self.stage.texts, self.assignment.task
        return dataclasses.replace(
            self.frame("ask"),
            heading=texts("ask_task") if task else self._prompt.text,
            body=self._prompt.text if task else "",
            notice=texts(self._notice) if self._notice and not self._take else "",
            talk=talk_view(self.stage, self._take),
            has_recording=self._recording is not None,
        )

    def handle(self, command: Command) -> None:
        match command:
            case Press() if not self._take:
                self._take = Take(
                    self.stage, "question", self.stage.booth.lineup.listen(self.assignment.systems)
                )
            case Release():
                self._finish(answer=True)
            case Replay() if not self._take:
                self.stage.say(self._recording)

    def tick(self) -> None:
        if self._take:
            self._take.pump()
            if self._take.full:
                self._finish(answer=True)
        elif not self.stage.booth.lineup.is_ready(self.assignment.systems):
            # A worker died while idle. Restarting it now spares the participant a wasted question.
            self.over = True

    def interrupt(self, *, closing: bool) -> None:
        self._finish(answer=False)

    def _finish(self, *, answer: bool) -> None:
        if self._take is None:
            return
        take, self._take, released = self._take, None, self.stage.booth.clock()
        sound = take.finish()
        if answer:
            # The engines start before the take is synced, so that nobody waits for the disk.
            self.successor = Live(self.stage, self.assignment, Turn("user", sound=sound), released, take.full)
        asked = events.Asked(
            trial=self.assignment.trial,
            attempt=self.attempt,
            audio=take.name,
            seconds=sound.seconds,
            hit_limit=take.full,
        )
        self.stage.record.write(asked, take.files(sound))
        self.over = True


class PlayItem(TrialStep):
    """The responses start when the participant has heard the item and goes on."""

    def __init__(self, stage: Stage, assignment: events.Assignment) -> None:
        super().__init__(stage, assignment)
        assert self.item
        self._text = self.item.text
        self._sound = read_sound(self.item.audio) if self.item.audio else None
        self._audible = match_loudness(self._sound) if self._sound else None
        self._heard = self._sound is None
        self._notice = stage.take_notice()
        self._heading = "item" if self._sound else "item_text"
        self._play(stage.recording_for(self._notice), stage.recording_for(self._heading))

    def _play(self, *before: Sound | None) -> None:
        self._length_s = sum(sound.seconds for sound in (*before, self._audible) if sound)
        self.stage.say(*before, self._audible)

    def view(self) -> View:
        texts = self.stage.texts
        return dataclasses.replace(
            self.frame("ask"),
            heading=texts(self._heading),
            body=self._text or "",
            notice=texts(self._notice) if self._notice else "",
            choices=(Choice(CONTINUE, texts("continue")),),
            enabled=self._heard,
            has_recording=self._sound is not None,
        )

    def tick(self) -> None:
        if self.stage.booth.speaker.played_s >= self._length_s - 0.005:
            self._heard = True

    def handle(self, command: Command) -> None:
        match command:
            case Replay():
                self._play()
            case Choose() if self._heard:
                self.stage.say()
                turn = Turn("user", text=self._text, sound=self._sound and resample(self._sound, SPEECH_RATE))
                self.successor = Live(self.stage, self.assignment, turn, self.stage.booth.clock(), False)
                seconds = self._sound.seconds if self._sound else None
                trial, item = self.assignment.trial, self.assignment.item
                self.stage.record.write(
                    events.Asked(trial=trial, attempt=self.attempt, audio=None, seconds=seconds, item=item)
                )
                self.over = True
