"""What the steps of one trial share."""

import dataclasses
import math
from collections.abc import Sequence

from talkbooth.study.design.blocks import PairBlock
from talkbooth.study.record import events
from talkbooth.study.responses.answering import Reply
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.trial.dialogue import TrialDialogue, shown
from talkbooth.study.session.views import Choice, Message, Panel, StepName, View

VOTE_TEXTS = {"model_a": "vote_a", "tie": "vote_tie", "model_b": "vote_b", "both_bad": "vote_both_bad"}


class TrialStep(Step):
    """It belongs to the last attempt, or with `asks` to the one that it is about to begin."""

    def __init__(self, context: SessionContext, dialogue: TrialDialogue, *, asks: bool = False) -> None:
        super().__init__(context)
        self.dialogue = dialogue
        self.assignment, self.block, state = dialogue.assignment, dialogue.block, dialogue.state
        self.settings = context.study.settings
        self.turn = len(state.turns) + asks
        self.attempt = state.attempt + 1 if asks else state.turns[-1].asked.attempt
        self.whole = False
        """The replies on show are the whole dialogue, and not only this turn's."""

    def frame(self, step: StepName, left_s: float | None = None) -> View:
        assignment, texts = self.assignment, self.context.texts
        alike = [
            each.trial for each in self.context.progress.schedule if each.practice == assignment.practice
        ]
        number = alike.index(assignment.trial) + 1
        key = "progress_dialogue" if self.dialogue.has_several_turns else "progress"
        progress = texts("progress_practice" if assignment.practice else key, number=number, total=len(alike))
        if self.dialogue.length > 1 and not self.whole:
            progress += f" · {texts('progress_turn', number=self.turn, total=self.dialogue.length)}"
        if left_s is not None:
            minutes, seconds = divmod(max(0, math.ceil(left_s)), 60)
            progress += f" · {texts('time_left', time=f'{minutes}:{seconds:02}')}"
        screen = f"trial {assignment.trial}.{self.attempt} {step}"
        return View(screen, step, progress=progress, done=(number - 1) / len(alike))

    def question_line(self, replies: Sequence[Reply]) -> str:
        question = "" if self._is_chat else self._question(replies)
        key = "question_was" if self.dialogue.item else "you_asked"
        return self.context.texts(key, question=question) if question else ""

    def title(self, side: events.Side) -> str:
        key = "dialogue" if self.dialogue.has_several_turns else "response"
        texts = self.context.texts
        return texts(key if self.assignment.system_b else f"{key}_one", side=texts(f"side_{side}"))

    def written(self, panels: Sequence[Panel], replies: Sequence[Reply] = ()) -> tuple[Panel, ...]:
        """With titles, and a dialogue as a chat. With `replies`, their question is part of it."""
        return tuple(
            dataclasses.replace(
                panel,
                title=self.title(events.SIDES[side]),
                text=panel.text if self.shows_words and not self._is_chat else "",
                messages=self._chat(side, panel.text, replies) if self._is_chat else (),
            )
            for side, panel in enumerate(panels)
        )

    @property
    def shows_words(self) -> bool:
        return self.settings.responses.mode != "speech" and self.block.captions

    @property
    def _is_chat(self) -> bool:
        return self.dialogue.has_several_turns and self.shows_words

    def _question(self, replies: Sequence[Reply]) -> str:
        heard = tuple(each.heard for each in replies)
        return (self.dialogue.question(self.turn, heard) if replies and not self.whole else None) or ""

    def _chat(self, side: int, text: str, replies: Sequence[Reply]) -> tuple[Message, ...]:
        dialogue = self.dialogue
        if self.block.hands_free:
            attempt = dialogue.state.turns[side].asked.attempt
            return dialogue.captions(each for each in dialogue.state.spoken if each.attempt == attempt)
        if self.whole:
            return shown(dialogue.messages(side, self.turn), len(text))
        latest = dialogue.message("user", self._question(replies)), dialogue.message("assistant", text)
        return shown([*dialogue.messages(side, self.turn - 1), *latest])

    def vote_choices(self) -> tuple[Choice, ...]:
        if not isinstance(self.block, PairBlock):
            return ()
        offered = [each for each in VOTE_TEXTS if each != "both_bad" or self.block.both_bad]
        return tuple(Choice(winner, self.context.texts(VOTE_TEXTS[winner])) for winner in offered)
