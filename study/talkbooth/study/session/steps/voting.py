"""The vote and its reason, and ratings."""

import dataclasses
import functools
import typing

from talkbooth.study.design.blocks import PairBlock
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.rubric import RatingQuestion
from talkbooth.study.record import events
from talkbooth.study.responses.answering import Reply
from talkbooth.study.session.commands import (
    CONTINUE,
    POINT,
    SKIP,
    Choose,
    Command,
    Replay,
)
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.open_answer import OpenAnswer
from talkbooth.study.session.steps.pages import yes_or_no
from talkbooth.study.session.steps.sequence import QuestionSequence, Screen
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.steps.trial import VOTE_TEXTS, TrialStep
from talkbooth.study.session.trial.dialogue import TrialDialogue
from talkbooth.study.session.trial.presenter import Playback
from talkbooth.study.session.views import Choice, Panel, StepName, View


def judging(
    context: SessionContext, dialogue: TrialDialogue, replies: tuple[Reply, ...]
) -> Step | events.Fact:
    """All that is asked about the trial's last turn, any of which can be changed until it is left."""
    turn, block, texts = dialogue.state.turns[-1], dialogue.block, context.texts
    left = events.Confirmed(trial=turn.asked.trial, attempt=turn.asked.attempt)

    def of_a_pair() -> list[Screen]:
        vote = Screen(
            texts(VOTE_TEXTS[turn.vote.winner]) if turn.vote else None,
            lambda: VoteStep(context, dialogue, replies),
        )
        return [vote, *([Screen(None, lambda: ReasonStep(context, dialogue, replies))] if has_reason else [])]

    def of_one() -> list[Screen]:
        return [
            Screen(
                next(
                    (
                        x.label
                        for x, value in _points(context, each).items()
                        if value == turn.rated.get(each.id)
                    ),
                    None,
                ),
                functools.partial(RateStep, context, dialogue, replies, each),
            )
            for each in dialogue.questions
        ]

    has_reason = isinstance(block, PairBlock) and block.reasons
    if isinstance(block, PairBlock) or dialogue.questions:
        return QuestionSequence(
            context, of_a_pair if isinstance(block, PairBlock) else of_one, None if has_reason else left
        )
    return left if block.hands_free else LeaveStep(context, dialogue, replies, left)


def _points(context: SessionContext, question: RatingQuestion) -> dict[Choice, int]:
    points = {Choice(f"{POINT} {n}", label): n for n, label in enumerate(question.points, start=1)}
    return points or dict(zip(yes_or_no(context), (1, 0), strict=True))


class ReviewStep(TrialStep):
    """The responses in full, each of which can be played again."""

    def __init__(
        self,
        context: SessionContext,
        dialogue: TrialDialogue,
        replies: tuple[Reply, ...],
        prompt: Prompt | None,
    ) -> None:
        super().__init__(context, dialogue)
        self.whole = dialogue.is_whole
        self.prompt = prompt.text if prompt else ""
        self.opened = context.devices.clock()
        self._replies = replies
        self._can_replay = self.settings.responses.mode != "text" and not self.block.hands_free
        # A finished conversation stands after a stop, and its captions may be what was stopped.
        self._can_read = self.shows_words and not (self.block.hands_free and dialogue.state.stopped)
        self.replay: tuple[events.Side, Playback] | None = None
        self.recording = context.recording_of(prompt) if prompt else None
        context.say(self.recording)

    def decided(self) -> float:
        """The seconds since the screen opened, or since the answer before."""
        opened, self.opened = self.opened, self.context.devices.clock()
        return round(self.opened - opened, 3)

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


class LeaveStep(ReviewStep):
    """The end of a trial about which nothing is asked, since a questionnaire is to come."""

    def __init__(
        self, context: SessionContext, dialogue: TrialDialogue, replies: tuple[Reply, ...], left: events.Fact
    ) -> None:
        super().__init__(context, dialogue, replies, None)
        self._left = left

    def view(self) -> View:
        return dataclasses.replace(
            self.review("rate"), choices=(Choice(CONTINUE, self.context.texts("continue")),)
        )

    def handle(self, command: Command) -> None:
        super().handle(command)
        if isinstance(command, Choose) and command.value == CONTINUE:
            self.context.record.write(self._left)
            self.over = True


class VoteStep(ReviewStep):
    one_key = True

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
        vote = self.dialogue.state.turns[-1].vote
        return dataclasses.replace(
            self.review("vote"), choices=self.vote_choices(), chosen=(vote.winner,) if vote else ()
        )

    def handle(self, command: Command) -> None:
        super().handle(command)
        view = self.view()
        if isinstance(command, Choose) and command.value in (choice.value for choice in view.choices):
            if command.value not in view.chosen:
                voted = events.Voted(
                    trial=self.assignment.trial,
                    attempt=self.attempt,
                    winner=typing.cast(events.Winner, command.value),
                    decision_s=self.decided(),
                    assisted=command.assisted,
                )
                self.context.answer(voted, replaces=bool(view.chosen))
            self.over = True


class RateStep(ReviewStep):
    """One scale or criterion."""

    one_key = True

    def __init__(
        self,
        context: SessionContext,
        dialogue: TrialDialogue,
        replies: tuple[Reply, ...],
        question: RatingQuestion,
    ) -> None:
        super().__init__(context, dialogue, replies, question.prompt)
        self._asked, self._values = question, _points(context, question)

    def view(self) -> View:
        view, questions = self.review("rate"), self.dialogue.questions
        place = self.context.texts(
            "progress_rating", number=questions.index(self._asked) + 1, total=len(questions)
        )
        return dataclasses.replace(
            view,
            screen=f"{view.screen} {self._asked.id}",
            progress=f"{view.progress} · {place}" if questions[1:] else view.progress,
            choices=tuple(self._values),
            chosen=tuple(choice.value for choice, value in self._values.items() if value == self._given),
        )

    @property
    def _given(self) -> int | None:
        return self.dialogue.state.turns[-1].rated.get(self._asked.id)

    def handle(self, command: Command) -> None:
        super().handle(command)
        values = {choice.value: value for choice, value in self._values.items()}
        if isinstance(command, Choose) and command.value in values:
            if values[command.value] != self._given:
                rated = events.Rated(
                    trial=self.assignment.trial,
                    attempt=self.attempt,
                    question=self._asked.id,
                    level=self._asked.level,
                    text=self.prompt,
                    value=values[command.value],
                    top=max(values.values()),
                    decision_s=self.decided(),
                    assisted=command.assisted,
                )
                self.context.answer(rated, replaces=self._given is not None)
            self.over = True


class ReasonStep(ReviewStep):
    def __init__(self, context: SessionContext, dialogue: TrialDialogue, replies: tuple[Reply, ...]) -> None:
        super().__init__(context, dialogue, replies, context.texts.prompt("reason"))
        self._open = OpenAnswer(context, self.frame("reason").screen, "reason")
        self.needs_microphone = self._open.aloud

    def view(self) -> View:
        texts, vote = self.context.texts, self.dialogue.state.turns[-1].vote
        assert vote
        view = dataclasses.replace(
            self.review("reason"),
            prompt=texts("reason", choice=texts(VOTE_TEXTS[vote.winner])),
            choices=(Choice(CONTINUE, texts("continue")), Choice(SKIP, texts("skip"))),
        )
        return self._open.shown(view, "reason_field")

    def handle(self, command: Command) -> None:
        if self._open.takes(command):
            self.replay = None if self._open.busy else self.replay
        elif isinstance(command, Choose) and command.value in (CONTINUE, SKIP):
            self._store(skipped=command.value == SKIP, assisted=command.assisted)
        else:
            super().handle(command)

    def tick(self) -> None:
        super().tick()
        self._open.tick()

    def interrupt(self, *, closing: bool) -> None:
        self._open.finish()
        if closing and not self._open.busy:
            if not self._open.is_empty:
                self._store()
            self._open.forget()

    def _store(self, *, skipped: bool = False, assisted: bool = False) -> None:
        spoken = None if skipped else self._open.spoken
        reason = events.Reasoned(
            trial=self.assignment.trial,
            attempt=self.attempt,
            text=None if skipped else self._open.typed.strip() or None,
            audio=spoken.audio if spoken else None,
            spoken=spoken is not None,
            transcript=spoken.text if spoken else None,
            assisted=assisted,
        )
        self.context.record.write(reason)
        self.over = True
