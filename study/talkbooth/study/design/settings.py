"""The keys of study.toml. This is a stored format, and docs/study-file.md is generated from it."""

import datetime
from pathlib import PureWindowsPath
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from talkbooth.inference.conversation.turn_taking import TurnTaking
from talkbooth.inference.engines.chat import DATE
from talkbooth.inference.systems.kinds import read_spec
from talkbooth.inference.systems.specs import Name, StudyFileTable, SystemSpec
from talkbooth.study.design.blocks import Block, PairBlock, QuestionnaireBlock, RatingBlock
from talkbooth.study.design.keys import Words, refuse_repeats, unrecorded
from talkbooth.study.design.questionnaires import Questionnaire
from talkbooth.study.design.tool_tasks import ToolTask, built_in_tasks

FORMAT = 1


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
    confirm: bool = unrecorded(
        False, "Hold the replies back until the participant has confirmed their question's transcript."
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
    same_words: bool = unrecorded(
        False, "[Compare voices](voices.md): one reply is made, and each system's voice reads it."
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
    """A question for the participant, with choices or else an open answer."""

    id: Name = Field(description="Its name in the data.")
    prompt: Words = Field(description="The question.")
    choices: tuple[Name, ...] = Field(
        (), max_length=9, description="Up to nine. With none, the answer is typed or spoken."
    )
    ordered: bool | None = unrecorded(
        None,
        "The choices run from low to high, and are shown as a scale. Default: if their ends are a usual scale's.",
    )
    optional: bool = Field(False, description="It can be left unanswered.")

    @model_validator(mode="after")
    def _choices_differ(self) -> Self:
        refuse_repeats(self.choices, "the choice")
        return self


class EntryQuestion(Question):
    """A screening or background question."""

    accept: tuple[Name, ...] | None = Field(
        None, min_length=1, description="Only people who give one of these choices may take part."
    )
    quota: dict[str, Annotated[int, Field(ge=0)]] = Field(
        {}, description="For a choice, the most participants who give it."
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
    headphone_check: bool = unrecorded(
        False, "Only those who pass a [test for headphones](voices.md#the-headphone-check) take part."
    )
    answer_aloud: bool = unrecorded(
        False, "Take spoken reasons and answers even if no block needs the microphone."
    )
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


TaskKind = Literal["transcription", "classification", "question_answering", "open", "published"]


class BenchmarkSystem(StudyFileTable):
    """[Recorded replies](systems.md#recorded-responses) that are scored on this benchmark, and meet no participant."""

    name: Name = Field(description="Its name in results.")
    kind: Literal["recorded"] = "recorded"
    folder: Name = Field(description="The folder with the replies and their table, relative to the study.")


class Benchmark(StudyFileTable):
    """A [static benchmark](benchmarks.md). These can change at any time without an amendment."""

    items: Name = Field(description="A folder of items, relative to the study.")
    task: TaskKind = Field(
        description="How replies are scored. `published` is for [an imported set](published.md)."
    )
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
    systems: tuple[BenchmarkSystem, ...] = unrecorded(())

    @property
    def title(self) -> str:
        return self.name or PureWindowsPath(self.items).name

    @model_validator(mode="after")
    def _only_classes_have_labels(self) -> Self:
        if self.labels and self.task != "classification":
            raise ValueError("has `labels`, which are for classification")
        return self


class Machine(StudyFileTable):
    """This computer. These can change at any time without an amendment."""

    site: Name | None = Field(None, description="The name of this site, for `rank --by site`.")
    apparatus: Name | None = unrecorded(None, "The room, microphone and headphones, for the report to quote.")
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


SystemEntry = Annotated[SerializeAsAny[SystemSpec], BeforeValidator(read_spec)]


class Settings(StudyFileTable):
    """The keys that stand before the first table."""

    format: Literal[1] = Field(description="The version of this file's format.")
    title: Name = Field(description="For the investigator and the moderator. Participants do not see it.")
    language: str = Field(
        "en",
        pattern="^[a-z]{2,3}$",
        description="The [language](languages.md) that is spoken and shown, by Whisper's code.",
    )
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
    questionnaires: tuple[Questionnaire, ...] = unrecorded(())
    closing: tuple[Question, ...] = ()
    systems: tuple[SystemEntry, ...] = Field(min_length=2, max_length=40)
    judges: tuple[SystemEntry, ...] = ()
    benchmarks: tuple[Benchmark, ...] = ()
    machine: Machine = Machine()
    texts: dict[str, Words] = Field(
        {}, description="Texts in place of those of the language, by the names that `talkbooth texts` lists."
    )

    @property
    def trial_blocks(self) -> dict[int, PairBlock | RatingBlock]:
        """By their number among all blocks, from 1."""
        return {n: x for n, x in enumerate(self.blocks, start=1) if isinstance(x, PairBlock | RatingBlock)}

    def questionnaires_after(self, block: int) -> dict[int, QuestionnaireBlock]:
        """By their numbers, the blocks that are put about each system of this one."""
        found = {}
        for number, each in enumerate(self.blocks[block:], start=block + 1):
            if not (isinstance(each, QuestionnaireBlock) and each.after_each_system):
                break
            found[number] = each
        return found

    def questionnaire(self, name: str) -> Questionnaire:
        return next(each for each in self.questionnaires if each.id == name)

    @property
    def reads_sentences(self) -> bool:
        """Whether an item is a sentence for the systems to read aloud, and no question."""
        return any(system.reads_aloud for system in self.systems)

    @property
    def compares_voices(self) -> bool:
        return self.reads_sentences or self.responses.same_words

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
        refuse_repeats((task.id for task in own), "the id")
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
        refuse_repeats([*ids, RECOGNITION], "the question id")
        refuse_repeats((scale.id for scale in self.scales), "the scale id")
        refuse_repeats((each.id for each in self.questionnaires), "the questionnaire id")
        if self.consent and self.consent_outside:
            raise ValueError("has both [consent] and `consent_outside`. Keep one")
        if all(block.practice for block in self.trial_blocks.values()):
            raise ValueError("no block has trials that count. Add a [[blocks]] table with `trials`")
        return self


# The id of the built-in closing question.
RECOGNITION = "recognised_a_system"
