"""A study folder, read and proven whole before anything runs."""

import dataclasses
import difflib
import hashlib
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.sound_files import SoundFileError, read_sound
from talkbooth.inference.speech.normalised_system import BlindingOptions
from talkbooth.inference.systems.config import WINDOW_S, SystemsConfig
from talkbooth.inference.systems.shared_settings import Recordings
from talkbooth.inference.systems.specs import SystemSpec
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design import rubric
from talkbooth.study.design.dialogues import Item, read_items
from talkbooth.study.design.items import find_file, read_replies
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.settings import RatingBlock, Settings
from talkbooth.study.design.study_file import FILE_NAME, parse_settings, read_text, study_folder
from talkbooth.study.design.texts import PLACEHOLDER, Texts, english
from talkbooth.study.design.toml_text import MOST_ERRORS, Fault, Key, fault_at, first_faults
from talkbooth.study.design.tool_tasks import built_in_tasks
from talkbooth.study.record import study_log
from talkbooth.study.record.events import Amended, ConsentChoice

T = TypeVar("T")
# A question and its reply in a timed conversation seldom take less.
SHORT_EXCHANGE_S = 20


@dataclass(frozen=True)
class Study:
    folder: Path
    source: str
    settings: Settings
    items: Mapping[int, Mapping[str, Item]]
    """By block number and id."""
    replies: Mapping[str, Recordings]
    """By the name of a recorded system."""
    files: Mapping[str, str]
    """Checksums of the item sets and prompt recordings, by the name that the study gives them."""
    first_defaults: bool = False
    """It was frozen by release 0.2.0, so its local systems keep that release's defaults."""
    runs_plug_ins: bool = False

    @property
    def texts(self) -> Texts:
        return Texts(self.settings.texts)

    @property
    def senders(self) -> set[str]:
        """The systems that send questions off this machine."""
        return {system.name for system in self.settings.systems if system.destination()}

    @property
    def sends_questions(self) -> bool:
        """Whether a participant's own words can leave this machine, which takes their consent."""
        return (self.listens and bool(self.senders)) or self.settings.sends_to_judge

    @property
    def consent_choices(self) -> list[ConsentChoice]:
        """What a study with a consent step asks, in order."""
        choices: list[ConsentChoice] = ["take_part", "keep_audio", "quote", "share"]
        if any(block.hands_free for block in self.settings.trial_blocks.values()):
            choices.append("share_audio")
        return [*choices, "send_to_server"] if self.sends_questions else choices

    @property
    def trials(self) -> int:
        """All that one participant sits through."""
        return sum(block.length for block in self.settings.trial_blocks.values())

    @property
    def listens(self) -> bool:
        """Whether participants ask aloud. A study of item sets alone needs no microphone."""
        return any(not block.items for block in self.settings.trial_blocks.values())

    @property
    def plays_sound(self) -> bool:
        sound_check = self.listens and self.settings.session.sound_check
        return self.settings.responses.mode != "text" or sound_check or bool(self.files)

    @property
    def most_turns(self) -> int:
        """Of any one conversation."""
        blocks = self.settings.trial_blocks.values()
        live = (max(x.turns, x.limit_s // SHORT_EXCHANGE_S) for x in blocks)
        return max([*live, *(len(item.turns) for items in self.items.values() for item in items.values())])

    @property
    def systems_config(self) -> SystemsConfig:
        questions, responses, blinding = (
            self.settings.questions,
            self.settings.responses,
            self.settings.blinding,
        )
        return SystemsConfig(
            specs=self.settings.systems,
            whisper=questions.whisper,
            voice=responses.voice,
            prompt=responses.prompt,
            language=self.settings.language,
            blinding_options=BlindingOptions(
                speech=responses.mode != "text",
                max_words=responses.max_words,
                clean_text=blinding.clean_text,
                trim_silence=blinding.trim_silence,
                match_loudness=blinding.match_loudness,
            ),
            quick_decoding=questions.quick_decoding,
            transcribe_early=questions.transcribe_early,
            replies=self.replies,
            item_voices=[name for each in self.settings.trial_blocks.values() for name in each.item_voices],
            live=self.listens,
            hands_free=self.settings.hands_free,
            only_hands_free=all(block.hands_free for block in self.settings.trial_blocks.values()),
            uses_tools=any(block.tool_tasks for block in self.settings.trial_blocks.values()),
            turn_taking=self.settings.turn_taking,
            longest_turn_s=questions.max_seconds,
            date=responses.date,
            # One window for each question, and the rest of the longest that one can be.
            sound_windows=self.most_turns + math.ceil(questions.max_seconds / WINDOW_S) - 1,
            first_defaults=self.first_defaults,
            folder=self.folder,
            runs_plug_ins=self.runs_plug_ins,
        )

    def item_ids(self) -> dict[int, list[str]]:
        return {block: sorted(items) for block, items in self.items.items()}

    def recording_of(self, prompt: Prompt) -> Sound | None:
        return read_sound(find_file(self.folder, prompt.audio)) if prompt.audio else None

    def fault(self, key: Key, reason: str) -> Fault:
        return fault_at(self.folder / FILE_NAME, self.source, key, reason)

    def with_trials(self, total: int) -> "Study":
        """The same study, cut or stretched to this many trials that count."""
        blocks = list(self.settings.blocks)
        counted = {n: block for n, block in self.settings.trial_blocks.items() if not block.practice}
        for number, block in counted.items():
            trials = total if number == max(counted) else min(total, block.trials)
            checks = {} if trials or isinstance(block, RatingBlock) else {"attention_checks": 0}
            blocks[number - 1] = block.model_copy(update={"trials": trials, **checks})
            total -= trials
        return dataclasses.replace(self, settings=self.settings.model_copy(update={"blocks": tuple(blocks)}))


def load_study(path: Path, source: str | None = None, *, runs_plug_ins: bool = False) -> Study:
    """Raises one `StudyError` that lists all that is wrong. `source` stands in for the file's text.

    `runs_plug_ins` is for starting, freezing or packing its systems, and imports the kinds that packages add.
    """
    folder = study_folder(path)
    source = read_text(folder) if source is None else source
    settings = parse_settings(source, folder / FILE_NAME, "imported" if runs_plug_ins else "installed")
    amendments = study_log.entries(folder, Amended)
    if amendments:
        settings = _as_frozen(settings, max(amendments, key=lambda entry: entry.number).setup.settings)
    items: dict[int, Mapping[str, Item]] = {}
    replies: dict[str, Recordings] = {}
    files: dict[str, str] = {}
    first_defaults = any("date" not in each.setup.settings.get("responses", ()) for each in amendments)
    study = Study(folder, source, settings, items, replies, files, first_defaults, runs_plug_ins)
    problems = first_faults(itertools.chain(_text_problems(study), _task_problems(study)))

    def read(name: str, reader: Callable[[Path], T], *key: str | int) -> T | None:
        try:
            return reader(find_file(folder, name))
        except StudyError as error:
            problems.append(study.fault(key, f"\n{error}"))
            return None

    sets: dict[str, Mapping[str, Item]] = {}
    for number, block in settings.trial_blocks.items():
        if block.items:
            if block.items not in sets:
                found = read(block.items, read_items, "blocks", number - 1, "items") or {}
                sets[block.items] = rubric.with_approved(found, folder, block.items)
            items[number] = sets[block.items]
            listing = sorted(each.protocol for each in items[number].values())
            files[block.items] = hashlib.sha256(repr(listing).encode()).hexdigest()
    for index, system in enumerate(settings.systems):
        if name := system.replies_folder():
            replies[system.name] = read(name, read_replies, "systems", index, "folder") or {}
    for key, prompt in _prompts(settings, ()):
        try:
            if prompt.audio and study.recording_of(prompt):
                files[prompt.audio] = hashlib.sha256(find_file(folder, prompt.audio).read_bytes()).hexdigest()
        except SoundFileError as error:
            problems.append(study.fault(key, str(error)))
            if len(problems) > MOST_ERRORS:
                break
    problems = problems or first_faults(itertools.chain(_block_problems(study), _unmet_demands(study)))
    if problems:
        raise StudyError.listing(problems)
    return study


def _as_frozen(settings: Settings, stored: Mapping[str, Any]) -> Settings:
    kept = {
        key: tuple(spec.as_frozen(stored.get(key, [])) for spec in getattr(settings, key))
        for key in ("systems", "judges")
    }
    return settings.model_copy(update=kept)


def _prompts(value: object, key: Key) -> Iterator[tuple[Key, Prompt]]:
    if isinstance(value, Prompt):
        yield key, value
    elif isinstance(value, BaseModel | dict | tuple):
        for name, part in enumerate(value) if isinstance(value, tuple) else dict(value).items():
            yield from _prompts(part, (*key, name))


def _text_problems(study: Study) -> Iterator[Fault]:
    for key, prompt in study.settings.texts.items():
        if key not in english():
            near = "".join(
                f" Did you mean {name}?" for name in difflib.get_close_matches(key, english(), n=1)
            )
            yield study.fault(("texts", key), f"no text has this name.{near} `talkbooth texts` lists them.")
        elif unknown := set(PLACEHOLDER.findall(prompt.text)) - set(PLACEHOLDER.findall(english()[key])):
            yield study.fault(
                ("texts", key), f"nothing fills {{{min(unknown)}}}. In English: {english()[key]}"
            )


def _task_problems(study: Study) -> Iterator[Fault]:
    settings = study.settings
    for index, task in enumerate(settings.tasks):
        for key, reason in task.problems(settings.language):
            yield study.fault(("tasks", index, *key), reason)
    known = dict.fromkeys([*(task.id for task in settings.tasks), *built_in_tasks()])
    for number, block in settings.trial_blocks.items():
        where = ("blocks", number - 1, "tool_tasks")
        for name in block.tool_tasks:
            if name not in known:
                yield study.fault(where, f"there is no task {name!r}. Choose from {', '.join(known)}.")
            elif settings.language != "en" and settings.tool_task(name) == built_in_tasks().get(name):
                yield study.fault(
                    where, f"the built-in task {name!r} is in English. Write your own in [[tasks]]."
                )
            elif number in settings.pair_blocks and len(settings.tool_task(name).cards) < 2:
                yield study.fault(where, f"{name!r} has one card. A pair needs two, for A and for B.")


def _block_problems(study: Study) -> Iterator[Fault]:
    scales = [scale.id for scale in study.settings.scales]
    for number, block in study.settings.trial_blocks.items():
        where, items = ("blocks", number - 1), list(study.items.get(number, {}).values())
        for item in items if not block.item_voices else ():
            if any(
                turn.lacks_sound and (turn.ambient or any(x.audio for x in turn.lines)) for turn in item.turns
            ):
                yield study.fault(
                    where, f"item {item.id!r} mixes sound with lines that have none. Set `item_voices`."
                )
        if block.hands_free and study.settings.responses.mode == "text":
            yield study.fault(
                where, 'is hands-free, so replies must be spoken. Under [responses], set mode = "both".'
            )
        if not isinstance(block, RatingBlock):
            continue
        for name in block.scales:
            if name not in scales:
                yield study.fault(where, f"there is no scale {name!r}. Add a [[scales]] table with that id.")
        rated: list[Item | None] = [*items] or [None]
        bare = [each for each in rated if not rubric.questions(study.settings, block, each)]
        if block.rubric and bare:
            whose = f" for item {bare[0].id!r}" if bare[0] else ""
            yield study.fault(where, f"the rubric has no criteria{whose}. Add `general` ones under [rubric].")


def _unmet_demands(study: Study) -> Iterator[Fault]:
    """Where the study asks more of a system than it can do."""
    responses = study.settings.responses
    for index, system in enumerate(study.settings.systems):
        where = ("systems", index)
        own_sound = study.systems_config.speaks_for_itself(system)
        if responses.mode != "text" and not (own_sound or system.adapted or system.voice or responses.voice):
            yield study.fault(
                where, f'{system.name!r} has no voice. Set `voice` under [responses], or mode = "text".'
            )
        if system.replies_folder():
            yield from (
                study.fault(where, f"{system.name!r} {gap}") for gap in _gaps(study, system, own_sound)
            )


def _gaps(study: Study, system: SystemSpec, own_sound: bool) -> Iterator[str]:
    for number, block in study.settings.trial_blocks.items():
        if block.hands_free:
            yield f"has only recorded replies, and block {number} is hands-free. Remove the one or the other."
        elif not block.items:
            yield f"has only recorded replies, and block {number} takes live questions. Give the block `items`."
    replies = study.replies[system.name]
    items = [item for each in study.items.values() for item in each.values()]
    asked = sorted({(item.id, turn) for item in items for turn in range(1, len(item.turns) + 1)})
    held = [key for key in asked if key in replies]
    needs_text = not own_sound or study.settings.responses.mode == "both"
    for keys, lack, fix in (
        (
            [key for key in asked if key not in replies],
            "no reply",
            f"Add rows to the table in {system.replies_folder()}",
        ),
        (
            [key for key in held if own_sound and not replies[key].audio],
            "no sound",
            "Add it, or set own_voice = false to have every reply read by the study's voice",
        ),
        (
            [key for key in held if needs_text and not replies[key].text],
            "no text",
            'Add a `text` column, or play the recordings alone with mode = "speech"',
        ),
    ):
        if keys:
            more = f" and {len(keys) - 5} more" if len(keys) > 5 else ""
            names = ", ".join(
                f"{item!r} (turn {turn})" if turn > 1 else repr(item) for item, turn in keys[:5]
            )
            yield f"has {lack} for item {names}{more}. {fix}."
