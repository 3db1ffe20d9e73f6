"""The keys of a `[[blocks]]` table."""

from typing import Annotated, Literal, Self

from pydantic import Field, Tag, model_validator

from talkbooth.inference.systems.specs import Name, StudyFileTable
from talkbooth.study.design.keys import Words, by_kind, refuse_repeats, unrecorded

# Of a hands-free conversation with no `seconds`.
LONGEST_CONVERSATION_S = 600


class TrialBlock(StudyFileTable):
    trials: int = Field(ge=1, le=1000, description="The number of trials for each participant.")
    instructions: Words | None = Field(None, description="Shown before the block.")
    practice: bool = Field(False, description="The trials are recorded but do not count.")
    turns: int = Field(
        1, ge=1, le=50, description="Live questions in each trial. An item brings its own turns."
    )
    tasks: tuple[Words, ...] = Field(
        (), description="Task cards, one shown per trial. With none, questions are free."
    )
    items: Name | None = Field(
        None, description="A folder of recorded questions or dialogues, used in place of the microphone."
    )
    item_voices: tuple[Name, ...] = Field(
        (),
        description="Voices for items that have only text, one for each speaker. With none, they stay text.",
    )
    show_cues: bool = Field(False, description="Show an item's notes on tone and sounds to the participant.")
    hands_free: bool = unrecorded(
        False, "The microphone stays open, and systems [take turns](hands-free.md) by ear."
    )
    seconds: int | None = Field(
        None,
        ge=5,
        le=3600,
        description="The length of a free conversation, in place of `turns`. Hands-free: 600.",
        exclude_if=lambda seconds: seconds is None,
    )
    captions: bool = unrecorded(True, "Hands-free: show the words as they are said.")
    end_early: bool = unrecorded(True, "Hands-free: offer “I am done”.")
    tool_tasks: tuple[Name, ...] = unrecorded(
        (), "Hands-free: [tasks with tools](tasks.md), by id, in place of `tasks`."
    )

    @property
    def length(self) -> int:
        """The trials that a participant sits through."""
        return self.trials

    @property
    def limit_s(self) -> int:
        """The longest that one conversation lasts, or 0 if its turns are counted."""
        return self.seconds or (LONGEST_CONVERSATION_S if self.hands_free else 0)

    @model_validator(mode="after")
    def _one_source_of_questions(self) -> Self:
        if self.tasks and self.items:
            raise ValueError("has both `tasks` and `items`. Keep one")
        if self.items and self.turns > 1:
            raise ValueError("takes its turns from its items. Remove `turns`")
        if not self.items and (self.item_voices or self.show_cues):
            raise ValueError("has `item_voices` or `show_cues`, which need `items`")
        if self.limit_s and (self.items or self.turns > 1):
            how = "hands-free" if self.hands_free else "timed by `seconds`"
            raise ValueError(f"is {how}, so it can have neither `turns` nor `items`")
        if not self.hands_free and not (self.captions and self.end_early):
            raise ValueError("has `captions` or `end_early`, which need hands_free = true")
        if self.tool_tasks and not self.hands_free:
            raise ValueError("has `tool_tasks`, which need hands_free = true")
        if self.tool_tasks and self.tasks:
            raise ValueError("has both `tasks` and `tool_tasks`. Keep one, or make two blocks")
        if not self.end_early and not self.seconds:
            raise ValueError("has end_early = false, so it needs `seconds`")
        return self


class PairBlock(TrialBlock):
    """Trials in which two systems answer and the participant votes."""

    kind: Literal["pair"] = "pair"
    vote: Literal["at_end", "each_turn"] = Field(
        "at_end", description="When to vote in a trial of several turns."
    )
    attention_checks: int = Field(
        0, ge=0, le=20, description="Extra trials with one reply on both sides, where a tie is right."
    )
    both_bad: bool = Field(False, description="Offer “Both are bad”.")
    reasons: bool = Field(True, description="Ask why after each vote.")

    @property
    def length(self) -> int:
        return self.trials + self.attention_checks

    @model_validator(mode="after")
    def _can_be_held(self) -> Self:
        if self.seconds and not self.hands_free:
            raise ValueError("has `seconds`, which in a pair block needs hands_free = true")
        if self.hands_free and self.vote == "each_turn":
            raise ValueError(
                'is hands-free, so the vote comes after both conversations. Remove vote = "each_turn"'
            )
        if self.hands_free and self.attention_checks:
            raise ValueError("is hands-free, and no two conversations are alike. Remove `attention_checks`")
        return self


class RatingBlock(TrialBlock):
    """Trials in which one system answers and the participant rates it."""

    kind: Literal["rating"]
    scales: tuple[Name, ...] = Field((), description="The ids of the scales to ask, in order.")
    rubric: bool = Field(False, description="Ask the rubric's criteria.")

    @model_validator(mode="after")
    def _scales_differ(self) -> Self:
        refuse_repeats(self.scales, "the scale")
        return self


class BreakBlock(StudyFileTable):
    """A rest."""

    kind: Literal["break"]
    seconds: int = Field(0, ge=0, le=3600, description="The least time before the participant can go on.")
    instructions: Words | None = Field(
        None, description="What the screen shows, in place of the usual words."
    )


class QuestionnaireBlock(StudyFileTable):
    """A [questionnaire](questionnaires.md)."""

    kind: Literal["questionnaire"]
    questionnaire: Name = Field(description="The id of one of the study's questionnaires.")
    after_each_system: bool = Field(
        False, description="Ask it about each system of the block before, as soon as that one is met."
    )
    instructions: Words | None = Field(None, description="Shown before the block.")


Block = Annotated[
    Annotated[PairBlock, Tag("pair")]
    | Annotated[RatingBlock, Tag("rating")]
    | Annotated[QuestionnaireBlock, Tag("questionnaire")]
    | Annotated[BreakBlock, Tag("break")],
    by_kind("pair"),
]
