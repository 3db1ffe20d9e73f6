"""The keys of study.toml. This is a stored format, and docs/study-file.md is generated from it."""

import datetime
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    SerializeAsAny,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from talkbooth.inference.conversation.turn_taking import TurnTaking
from talkbooth.inference.engines.chat import DATE
from talkbooth.inference.systems.kinds import read_spec
from talkbooth.inference.systems.specs import Name, StudyFileTable, SystemSpec
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.tool_tasks import ToolTask, built_in_tasks

FORMAT = 1
# Of a hands-free conversation with no `seconds`.
LONGEST_CONVERSATION_S = 600


Words = Annotated[Prompt, BeforeValidator(lambda value: {"text": value} if isinstance(value, str) else value)]


class Questions(StudyFileTable):
    """How spoken questions are taken and transcribed."""

    whisper: Name = Field(description="The Whisper model that transcribes questions and spoken reasons.")
    max_seconds: float = Field(120, ge=1, le=600, description="A take stops by itself at this length.")
    quick_decoding: bool = Field(
        False, description="Shortcut: greedy decoding in a shorter window. It can change a transcript."
    )
    transcribe_early: bool = Field(
        False, description="Shortcut: transcribe while the person speaks. It can change a transcript."
    )


class Responses(StudyFileTable):
    """What the systems are told, and how their replies reach the participant."""

    mode: Literal["both", "speech", "text"] = Field(
        "both", description="Whether participants hear responses, read them, or both."
    )
    prompt: str = Field(
        "You are a helpful voice assistant. Answer briefly in plain spoken sentences.",
        description="The system prompt. In a language other than English, `Answer in ….` is added.",
    )
    voice: Name | None = Field(None, description="The voice of every system that has none of its own.")
    max_words: int = Field(
        250, ge=5, le=5000, description="A response ends with the sentence that reaches this many words."
    )
    date: datetime.date = Field(
        DATE,
        description="The date that local models are told it is. A new study gets the day that it is made.",
    )


class Blinding(StudyFileTable):
    """What is done to [keep the comparison blind](protocol.md#blinding)."""

    timing: Literal["equal", "natural"] = Field(
        "equal",
        description="`equal` hides differences in speed. `natural` runs each side alone and keeps its delays.",
    )
    characters_per_second: float = Field(
        30, ge=5, le=1000, description="The pace at which text appears when there is no speech."
    )
    clean_text: bool = Field(True, description="Remove Markdown, emoji, list numbers and stop tokens.")
    trim_silence: bool = Field(True, description="Give every phrase the same silence before and after.")
    match_loudness: bool = Field(True, description="Bring every phrase to -23 LUFS.")
    show_transcript: bool = Field(True, description="Show the question's transcript, if both systems got it.")
    identity_questions: tuple[Name, ...] = Field(
        (
            "who are you",
            "your name",
            "who made you",
            "who built you",
            "who created you",
            "who trained you",
            "who developed you",
            "model are you",
        ),
        description="If a question holds one of these, its trial is flagged and does not count.",
    )
    reveal: bool = Field(False, description="Name the two systems after each trial. This ends the blind.")
    max_attempts: int = Field(3, ge=1, le=10, description="After this many failures a trial is skipped.")


class Consent(StudyFileTable):
    """With this table, a session starts with consent. Sessions, pilots and kits need it or `consent_outside`."""

    information: Words = Field(description="Your information sheet. A template's placeholder is refused.")
    oral: bool = Field(False, description="Allow consent to be given aloud, before a named witness.")


class Question(StudyFileTable):
    """A question for the participant, with choices or else a typed answer."""

    id: Name = Field(description="Its name in the data.")
    prompt: Words = Field(description="The question.")
    choices: tuple[Name, ...] = Field(
        (), max_length=9, description="Up to nine. With none, the answer is typed."
    )
    optional: bool = Field(False, description="It can be left unanswered.")

    @model_validator(mode="after")
    def _choices_differ(self) -> Self:
        _refuse_repeats(self.choices, "the choice")
        return self


class EntryQuestion(Question):
    """A screening or background question."""

    accept: tuple[Name, ...] | None = Field(
        None, min_length=1, description="Only people who give one of these choices may take part."
    )
    quota: dict[str, Annotated[int, Field(ge=0)]] = Field(
        {}, description='The most participants for a choice, such as `{ "18 to 29" = 10 }`.'
    )

    @model_validator(mode="after")
    def _rules_name_choices(self) -> Self:
        for answer in (*(self.accept or ()), *self.quota):
            if answer not in self.choices:
                raise ValueError(f"{answer!r} is not one of its choices")
        return self


class Flow(StudyFileTable):
    """The fixed steps of a session."""

    design: Literal["rotating", "one_pair"] = Field(
        "rotating", description="Each participant meets every pair in turn, or one pair throughout."
    )
    sound_check: bool = Field(True, description="The participant records a sentence and hears it back.")
    instructions: Words | None = Field(None, description="Shown before the first block.")
    ask_recognition: bool = Field(True, description="Ask at the end whether they recognised a system.")
    debrief: Words | None = Field(None, description="The last screen, above the withdrawal code.")


class Scale(StudyFileTable):
    """A rating scale, which blocks name in `scales`. Its points count from 1."""

    id: Name = Field(description="Its name in the data.")
    prompt: Words = Field(description="The question.")
    points: tuple[Name, ...] = Field(
        min_length=2, max_length=9, description="The words for each point, from the lowest to the highest."
    )


class Rubric(StudyFileTable):
    """Yes-or-no criteria, worded so that yes is good. Each item can add its own."""

    general: tuple[Words, ...] = Field((), description="Asked of every response.")
    semantic: tuple[Words, ...] = Field((), description="Asked for items of this dimension.")
    paralinguistic: tuple[Words, ...] = Field((), description="Asked for items of this dimension.")
    ambient: tuple[Words, ...] = Field((), description="Asked for items of this dimension.")


def _unrecorded(default: object, description: str) -> Any:
    """A key that is left out of the record until it is set, so that earlier releases can read the settings."""
    return Field(default, description=description, exclude_if=lambda value: value == default)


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
    hands_free: bool = _unrecorded(
        False, "The microphone stays open, and systems [take turns](hands-free.md) by ear."
    )
    seconds: int | None = Field(
        None,
        ge=5,
        le=3600,
        description="The length of a free conversation, in place of `turns`. Hands-free: 600.",
        exclude_if=lambda seconds: seconds is None,
    )
    captions: bool = _unrecorded(True, "Hands-free: show the words as they are said.")
    end_early: bool = _unrecorded(True, "Hands-free: offer “I am done”.")
    tool_tasks: tuple[Name, ...] = _unrecorded(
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
    def _asks_something(self) -> Self:
        if not self.scales and not self.rubric:
            raise ValueError("asks nothing. Give it `scales`, or rubric = true")
        _refuse_repeats(self.scales, "the scale")
        return self


class BreakBlock(StudyFileTable):
    """A rest."""

    kind: Literal["break"]
    seconds: int = Field(0, ge=0, le=3600, description="The least time before the participant can go on.")
    instructions: Words | None = Field(
        None, description="What the screen shows, in place of the usual words."
    )


TaskKind = Literal["transcription", "classification", "question_answering", "open"]


class Benchmark(StudyFileTable):
    """A [static benchmark](benchmarks.md). These can change at any time without an amendment."""

    items: Name = Field(description="A folder of items, relative to the study.")
    task: TaskKind = Field(description="How replies are scored.")
    name: Name | None = Field(None, description="Its name in results. Default: the folder's.")
    group: Literal["speaker_state", "speaker_identity", "content"] = Field(
        "content", description="What it tests."
    )
    answers: Name | None = Field(
        None, description="The column of right answers. Default: `label`, `answer` or the only spare one."
    )
    labels: tuple[Name, ...] = Field((), description="The classes. Default: those in that column.")
    prompts: tuple[Name, ...] = Field(
        (), description="Wordings of the instruction, each tried on every item. `{labels}` lists the classes."
    )
    voices: tuple[Name, ...] = Field(
        (), description="Voices for items that have only text. With none, systems get the text."
    )

    @model_validator(mode="after")
    def _only_classes_have_labels(self) -> Self:
        if self.labels and self.task != "classification":
            raise ValueError("has `labels`, which are for classification")
        return self


class Machine(StudyFileTable):
    """This computer. These can change at any time without an amendment."""

    site: Name | None = Field(None, description="The name of this site, for `rank --by site`.")
    device: Literal["auto", "cuda", "cpu"] = Field(
        "auto", description="Where models run. `cuda` never falls back to the CPU."
    )
    memory_gb: float | None = Field(
        None, gt=0, description="The most memory for models. Default: what is free."
    )
    threads: int | None = Field(
        None, ge=1, le=256, description="Processor threads. Default: the physical cores, up to 16."
    )
    timeout_s: float = Field(120, gt=0, description="An engine that is silent this long counts as hung.")
    microphone: Name | None = Field(None, description="Part of the device's name. Default: the system's.")
    speakers: Name | None = Field(None, description="Part of the device's name. Default: the system's.")
    loudspeakers: bool = Field(
        True,
        description="Keep playback and its echo out of takes. With headphones, false starts a take sooner.",
    )
    full_screen: bool = Field(True, description="The participant's window fills its screen.")
    tap_to_talk: bool = Field(
        False, description="Tap the key to start and stop a take, instead of holding it."
    )


def _kind(default: str) -> Discriminator:
    def kind_of(value: Any) -> str:
        return str(value.get("kind", default) if isinstance(value, dict) else getattr(value, "kind", default))

    return Discriminator(kind_of)


Block = Annotated[
    Annotated[PairBlock, Tag("pair")]
    | Annotated[RatingBlock, Tag("rating")]
    | Annotated[BreakBlock, Tag("break")],
    _kind("pair"),
]
SystemEntry = Annotated[SerializeAsAny[SystemSpec], BeforeValidator(read_spec)]


class Settings(StudyFileTable):
    """The keys that stand before the first table."""

    format: Literal[1] = Field(description="The version of this file's format.")
    title: Name = Field(description="For the investigator and the moderator. Participants do not see it.")
    language: str = Field("en", pattern="^[a-z]{2,3}$", description="Whisper's code for the spoken language.")
    seed: int = Field(0, description="The random seed for the schedule and for each response.")
    participants: int | None = Field(
        None, ge=1, le=100_000, description="How many completed sessions are planned, at all sites together."
    )
    consent_outside: Name | None = Field(
        None,
        description="How you take consent outside the app, in place of `[consent]`. The app then asks nobody and "
        "keeps everything. The methods section quotes your words.",
    )
    questions: Questions
    responses: Responses = Responses()
    blinding: Blinding = Blinding()
    # Out of the record unless it is set, so that a study without it is recorded as it always was.
    turn_taking: TurnTaking = Field(TurnTaking(), exclude_if=lambda table: table == TurnTaking())
    consent: Consent | None = None
    screening: tuple[EntryQuestion, ...] = ()
    session: Flow = Flow()
    blocks: tuple[Block, ...] = Field(min_length=1, max_length=200)
    tasks: tuple[ToolTask, ...] = Field((), validate_default=True, exclude_if=lambda tasks: not tasks)
    scales: tuple[Scale, ...] = ()
    rubric: Rubric = Rubric()
    closing: tuple[Question, ...] = ()
    systems: tuple[SystemEntry, ...] = Field(min_length=2, max_length=40)
    judges: tuple[SystemEntry, ...] = ()
    benchmarks: tuple[Benchmark, ...] = ()
    machine: Machine = Machine()
    texts: dict[str, Words] = Field(
        {}, description="Translations, by the names that `talkbooth texts` lists."
    )

    @property
    def trial_blocks(self) -> dict[int, PairBlock | RatingBlock]:
        """By their number among all blocks, from 1."""
        return {n: block for n, block in enumerate(self.blocks, start=1) if not isinstance(block, BreakBlock)}

    @property
    def pair_blocks(self) -> dict[int, PairBlock]:
        return {n: block for n, block in enumerate(self.blocks, start=1) if isinstance(block, PairBlock)}

    @property
    def hands_free(self) -> bool:
        return any(block.hands_free for block in self.trial_blocks.values())

    @property
    def sends_to_judge(self) -> bool:
        """Whether a judge on another computer is to get questions that participants ask themselves."""
        live = any(not block.items for block in self.trial_blocks.values())
        return live and any(judge.destination() for judge in self.judges)

    def tool_task(self, name: str) -> ToolTask:
        return next(task for task in self.tasks if task.id == name)

    @field_validator("tasks")
    @classmethod
    def _with_built_in_tasks(cls, own: tuple[ToolTask, ...], earlier: ValidationInfo) -> tuple[ToolTask, ...]:
        """They become part of the settings, so that they are frozen and recorded like the study's own."""
        _refuse_repeats((task.id for task in own), "the id")
        named = {x for block in earlier.data.get("blocks", ()) for x in dict(block).get("tool_tasks", ())}
        lacking = sorted(named - {task.id for task in own})
        return (*own, *(built_in_tasks()[name] for name in lacking if name in built_in_tasks()))

    @field_validator("systems", "judges")
    @classmethod
    def _names_differ(cls, systems: tuple[SystemEntry, ...]) -> tuple[SystemEntry, ...]:
        names = [system.name.casefold() for system in systems]
        for place, system in enumerate(systems):
            if names[place] in names[:place]:
                context = {"name": repr(system.name), "within": (place, "name")}
                raise PydanticCustomError("repeated", "the name {name} is used more than once", context)
        return systems

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        ids = [question.id for question in (*self.screening, *self.closing)]
        _refuse_repeats([*ids, RECOGNITION], "the question id")
        _refuse_repeats((scale.id for scale in self.scales), "the scale id")
        if self.consent and self.consent_outside:
            raise ValueError("has both [consent] and `consent_outside`. Keep one")
        if all(block.practice for block in self.trial_blocks.values()):
            raise ValueError("no block has trials that count. Add a [[blocks]] table with `trials`")
        return self


# The id of the built-in closing question.
RECOGNITION = "recognised_a_system"


def _refuse_repeats(names: Iterable[str], what: str) -> None:
    for name, times in Counter(name.casefold() for name in names).items():
        if times > 1:
            raise ValueError(f"{what} {name!r} is used more than once")
