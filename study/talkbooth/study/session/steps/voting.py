"""The vote and its reason, and ratings."""

import dataclasses
import typing
from concurrent.futures import Future

from talkbooth.inference.base.sound import Sound
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.record import events
from talkbooth.study.responses.answering import Reply
from talkbooth.study.session.commands import (
    CONTINUE,
    POINT,
    SKIP,
    Choose,
    Command,
    Press,
    Release,
    Replay,
    Type,
)
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.pages import yes_or_no
from talkbooth.study.session.steps.trial import TrialStep
from talkbooth.study.session.trial.dialogue import TrialDialogue
from talkbooth.study.session.trial.presenter import Playback
from talkbooth.study.session.trial.take import Take, talk_view
from talkbooth.study.session.views import Choice, Panel, StepName, View

# If the test for speech takes longer, a spoken reason is taken on trust. A doubtful sound costs a pass of Whisper.
SPEECH_CHECK_S = 10.0


class ReviewStep(TrialStep):
    """The responses in full, each of which can be played again."""

    def __init__(
        self, context: SessionContext, dialogue: TrialDialogue, replies: tuple[Reply, ...], prompt: Prompt
    ) -> None:
        super().__init__(context, dialogue)
        self.whole = dialogue.is_whole
        self.prompt = prompt.text
        self.opened = context.devices.clock()
        self._replies = replies
        self._can_replay = self.settings.responses.mode != "text" and not self.block.hands_free
        # A finished conversation stands after a stop, and its captions may be what was stopped.
        self._can_read = self.shows_words and not (self.block.hands_free and dialogue.state.stopped)
        self.replay: tuple[events.Side, Playback] | None = None
        self.recording = context.recording_of(prompt)
        context.say(self.recording)

    def review(self, step: StepName) -> View:
        playing = self.replay[0] if self.replay else None
        panels = [
            Panel(reply.text, "playing" if side == playing else "done", self._can_replay)
            for side, reply in zip(events.SIDES, self._replies, strict=False)
        ]
        return dataclasses.replace(
            self.frame(step),
            question=self.question_line(self._replies),
            panels=self.written(panels, self._replies) if self._can_replay or self._can_read else (),
            prompt=self.prompt,
            has_recording=self.recording is not None,
        )

    def handle(self, command: Command) -> None:
        if not isinstance(command, Replay):
            return
        devices, side = self.context.devices, command.side
        stopping = self.replay is not None and self.replay[0] == side
        self.replay = None
        self.context.say(None if side else self.recording)
        audible = events.SIDES[: len(self._replies)] if self._can_replay else ()
        if side and side in audible and not stopping:
            self.replay = (
                side,
                Playback(self._replies[events.SIDES.index(side)], devices.speaker, devices.clock),
            )
            self.context.record.write(
                events.Replayed(trial=self.assignment.trial, attempt=self.attempt, side=side)
            )

    def tick(self) -> None:
        if self.replay:
            self.replay[1].tick()
            if self.replay[1].end is not None:
                self.replay = None

    def on_show(self) -> tuple[events.Failure, ...]:
        if not self.replay:
            return ()
        system = self.assignment.systems[events.SIDES.index(self.replay[0])]
        return (events.Failure(system=system, error="Stopped by the moderator during a replay."),)


class VoteStep(ReviewStep):
    def __init__(self, context: SessionContext, dialogue: TrialDialogue, replies: tuple[Reply, ...]) -> None:
        key = (
            "vote_hands_free"
            if dialogue.block.hands_free
            else "vote_dialogue"
            if dialogue.is_whole
            else "vote"
        )
        super().__init__(context, dialogue, replies, context.texts.prompt(key))

    def view(self) -> View:
        return dataclasses.replace(self.review("vote"), choices=self.vote_choices())

    def handle(self, command: Command) -> None:
        super().handle(command)
        if isinstance(command, Choose) and command.value in (choice.value for choice in self.vote_choices()):
            voted = events.Voted(
                trial=self.assignment.trial,
                attempt=self.attempt,
                winner=typing.cast(events.Winner, command.value),
                decision_s=round(self.context.devices.clock() - self.opened, 3),
                assisted=command.assisted,
            )
            self.context.record.write(voted)
            self.over = True


class RateStep(ReviewStep):
    """The next scale or criterion."""

    def __init__(self, context: SessionContext, dialogue: TrialDialogue, replies: tuple[Reply, ...]) -> None:
        self._asked = question = dialogue.unrated[0]
        super().__init__(context, dialogue, replies, question.prompt)
        points = tuple(Choice(f"{POINT} {n}", label) for n, label in enumerate(question.points, start=1))
        self._values = dict(zip(points, range(1, len(points) + 1), strict=True))
        self._values = self._values or dict(zip(yes_or_no(context), (1, 0), strict=True))

    def view(self) -> View:
        view, questions = self.review("rate"), self.dialogue.questions
        place = self.context.texts(
            "progress_rating", number=questions.index(self._asked) + 1, total=len(questions)
        )
        return dataclasses.replace(
            view,
            screen=f"{view.screen} {self._asked.id}",
            progress=f"{view.progress} · {place}",
            choices=tuple(self._values),
        )

    def handle(self, command: Command) -> None:
        super().handle(command)
        values = {choice.value: value for choice, value in self._values.items()}
        if isinstance(command, Choose) and command.value in values:
            rated = events.Rated(
                trial=self.assignment.trial,
                attempt=self.attempt,
                question=self._asked.id,
                level=self._asked.level,
                text=self.prompt,
                value=values[command.value],
                top=max(values.values()),
                decision_s=round(self.context.devices.clock() - self.opened, 3),
                assisted=command.assisted,
            )
            self.context.record.write(rated)
            self.over = True


class ReasonStep(ReviewStep):
    def __init__(self, context: SessionContext, dialogue: TrialDialogue, replies: tuple[Reply, ...]) -> None:
        super().__init__(context, dialogue, replies, context.texts.prompt("reason"))
        self.needs_microphone = context.study.listens
        self._screen = self.frame("reason").screen
        self._take: Take | None = None
        self._spoken: tuple[Take, Sound, Future[bool], float] | None = None
        self._notice = ""

    def view(self) -> View:
        texts, vote = self.context.texts, self.dialogue.state.turns[-1].vote
        chosen = next(choice.label for choice in self.vote_choices() if vote and choice.value == vote.winner)
        return dataclasses.replace(
            self.review("reason"),
            prompt=texts("reason", choice=chosen),
            notice=self._notice,
            field=texts("reason_field" if self.needs_microphone else "answer_field"),
            typed=self.context.drafts.get(self._screen, ""),
            choices=(Choice(CONTINUE, texts("continue")), Choice(SKIP, texts("skip"))),
            enabled=not (self._take or self._spoken),
            talk=talk_view(self.context, self._take) if self.needs_microphone else None,
        )

    def handle(self, command: Command) -> None:
        devices = self.context.devices
        match command:
            case Type():
                self.context.drafts[self._screen] = command.text
            case Release() if self._take:
                take, sound, self._take = self._take, self._take.finish(), None
                self._spoken = (
                    take,
                    sound,
                    self.context.start(lambda: devices.runtime.has_speech(sound)),
                    devices.clock(),
                )
            case _ if self._take or self._spoken:
                pass
            case Press() if self.needs_microphone:
                self.replay, self._notice = None, ""
                self._take = Take(self.context, "reason")
            case Choose():
                if command.value == SKIP:
                    self.context.drafts.pop(self._screen, None)
                self._store(assisted=command.assisted)
            case _:
                super().handle(command)

    def tick(self) -> None:
        super().tick()
        if self._take:
            self._take.pump()
            if self._take.full:
                self.handle(Release())
        elif self._spoken:
            take, _, speech, since = self._spoken
            if speech.done() and not speech.exception() and not speech.result():
                take.discard()
                self._spoken, self._notice = None, self.context.texts("no_speech")
                self.context.say(self.context.recording_for("no_speech"))
            elif speech.done() or self.context.devices.clock() > since + SPEECH_CHECK_S:
                self._store()

    def interrupt(self, *, closing: bool) -> None:
        self.handle(Release())
        if self._spoken or (closing and self.context.drafts.get(self._screen, "").strip()):
            self._store()

    def _store(self, *, assisted: bool = False) -> None:
        take, sound = self._spoken[:2] if self._spoken else (None, None)
        reason = events.Reasoned(
            trial=self.assignment.trial,
            attempt=self.attempt,
            text=self.context.drafts.pop(self._screen, "").strip() or None,
            audio=take.name if take else None,
            spoken=take is not None,
            assisted=assisted,
        )
        self.context.record.write(reason, take.files(sound) if take and sound else None)
        if sound:
            self.context.transcribe_reason(reason, sound)
        self._spoken, self.over = None, True
