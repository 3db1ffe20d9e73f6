"""What the steps of one trial share."""

import dataclasses
from collections.abc import Sequence

from talkbooth.study.design.settings import PairBlock
from talkbooth.study.record import events
from talkbooth.study.responses.answering import Reply
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.trial.dialogue import TrialDialogue
from talkbooth.study.session.views import Choice, Panel, StepName, View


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
        self.earlier = dialogue.earlier(self.turn - 1)

    def frame(self, step: StepName) -> View:
        assignment, texts = self.assignment, self.context.texts
        alike = [
            each.trial for each in self.context.progress.schedule if each.practice == assignment.practice
        ]
        number = alike.index(assignment.trial) + 1
        key = "progress_dialogue" if self.dialogue.has_several_turns else "progress"
        progress = texts("progress_practice" if assignment.practice else key, number=number, total=len(alike))
        if self.dialogue.length > 1 and not self.whole:
            progress += f" · {texts('progress_turn', number=self.turn, total=self.dialogue.length)}"
        screen = f"trial {assignment.trial}.{self.attempt} {step}"
        return View(screen, step, progress=progress, done=(number - 1) / len(alike))

    def question_line(self, replies: Sequence[Reply]) -> str:
        question = (
            None if self.whole else self.dialogue.question(self.turn, tuple(each.heard for each in replies))
        )
        key = "question_was" if self.dialogue.item else "you_asked"
        return self.context.texts(key, question=question) if question else ""

    def written(self, panels: Sequence[Panel]) -> tuple[Panel, ...]:
        """With titles and the turns before this one. A study of speech alone shows no words."""
        texts, shown = self.context.texts, self.settings.responses.mode != "speech"
        titles = (
            ("dialogue_one", "dialogue") if self.dialogue.has_several_turns else ("response_one", "response")
        )
        return tuple(
            dataclasses.replace(
                panel,
                title=texts(titles[len(panels) - 1], side=texts(f"side_{side}")),
                text=panel.text if shown else "",
                earlier=earlier if shown and not self.whole else "",
            )
            for side, panel, earlier in zip(events.SIDES, panels, self.earlier, strict=False)
        )

    def vote_choices(self) -> tuple[Choice, ...]:
        if not isinstance(self.block, PairBlock):
            return ()
        keys = {"model_a": "vote_a", "tie": "vote_tie", "model_b": "vote_b"}
        if self.block.both_bad:
            keys["both_bad"] = "vote_both_bad"
        return tuple(Choice(winner, self.context.texts(key)) for winner, key in keys.items())

    def on_show(self) -> tuple[events.Failure, ...]:
        """The replies that the participant is getting just now, for the record of a stop."""
        return ()
