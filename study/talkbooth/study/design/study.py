"""A study folder, read and proven whole before anything runs."""

import dataclasses
import difflib
import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from talkbooth.inference.sound import Sound
from talkbooth.inference.sound_files import SoundFileError, read_sound
from talkbooth.inference.speech.delivery import Equalisers
from talkbooth.inference.systems.recorded import Recordings
from talkbooth.inference.systems.roster import Roster
from talkbooth.inference.systems.specs import RecordedSpec, ServerSpec
from talkbooth.study.design.items import QUESTION_TEXT, REPLY_TEXT, find_file, read_recordings
from talkbooth.study.design.settings import PairBlock, Prompt, Settings
from talkbooth.study.design.study_file import FILE_NAME, Key, locate, parse_settings, read_text, study_folder
from talkbooth.study.design.texts import PLACEHOLDER, Texts, english
from talkbooth.study.errors import StudyError


@dataclass(frozen=True)
class Study:
    folder: Path
    source: str
    settings: Settings
    items: Mapping[int, Recordings]
    """By block number."""
    replies: Mapping[str, Recordings]
    """By the name of a recorded system."""
    files: Mapping[str, str]
    """Checksums of the item sets and prompt recordings, by the name that the study gives them."""

    @property
    def texts(self) -> Texts:
        return Texts(self.settings.texts)

    @property
    def servers(self) -> set[str]:
        return {system.name for system in self.settings.systems if isinstance(system, ServerSpec)}

    @property
    def listens(self) -> bool:
        """Whether participants ask aloud. A study of item sets alone needs no microphone."""
        return any(not block.items for block in self.settings.pair_blocks.values())

    @property
    def plays_sound(self) -> bool:
        sound_check = self.listens and self.settings.session.sound_check
        return self.settings.responses.mode != "text" or sound_check or bool(self.files)

    @property
    def roster(self) -> Roster:
        questions, responses, blinding = (
            self.settings.questions,
            self.settings.responses,
            self.settings.blinding,
        )
        return Roster(
            specs=self.settings.systems,
            whisper=questions.whisper,
            voice=responses.voice,
            prompt=responses.prompt,
            language=self.settings.language,
            equalisers=Equalisers(
                speech=responses.mode != "text",
                max_words=responses.max_words,
                clean_text=blinding.clean_text,
                trim_silence=blinding.trim_silence,
                match_loudness=blinding.match_loudness,
            ),
            quick_decoding=questions.quick_decoding,
            transcribe_early=questions.transcribe_early,
            replies=self.replies,
        )

    def item_ids(self) -> dict[int, list[str]]:
        return {block: sorted(item for item, _ in items) for block, items in self.items.items()}

    def recording_of(self, prompt: Prompt) -> Sound | None:
        return read_sound(find_file(self.folder, prompt.audio)) if prompt.audio else None

    def where(self, *key: str | int) -> str:
        return locate(self.folder / FILE_NAME, self.source, key)

    def with_trials(self, total: int) -> "Study":
        """The same study, cut or stretched to this many trials that count."""
        blocks = list(self.settings.blocks)
        counted = [i for i, block in enumerate(blocks) if isinstance(block, PairBlock) and not block.practice]
        for index in counted:
            trials = (
                total if index == counted[-1] else min(total, self.settings.pair_blocks[index + 1].trials)
            )
            checks = {} if trials else {"attention_checks": 0}
            blocks[index] = blocks[index].model_copy(update={"trials": trials, **checks})
            total -= trials
        return dataclasses.replace(self, settings=self.settings.model_copy(update={"blocks": tuple(blocks)}))


def load_study(path: Path) -> Study:
    """Raises one `StudyError` that lists all that is wrong."""
    folder = study_folder(path)
    source = read_text(folder)
    settings = parse_settings(source, folder / FILE_NAME)
    items: dict[int, Recordings] = {}
    replies: dict[str, Recordings] = {}
    files: dict[str, str] = {}
    study = Study(folder, source, settings, items, replies, files)
    problems = list(_text_problems(study))

    def read(name: str, columns: tuple[str, ...], *key: str | int) -> Recordings:
        try:
            return read_recordings(find_file(folder, name), columns)
        except StudyError as error:
            problems.append(f"{study.where(*key)}:\n{error}")
            return {}

    for number, block in settings.pair_blocks.items():
        if block.items:
            items[number] = read(block.items, QUESTION_TEXT, "blocks", number - 1, "items")
            listing = sorted((key, each.sha256) for key, each in items[number].items())
            files[block.items] = hashlib.sha256(repr(listing).encode()).hexdigest()
    for index, system in enumerate(settings.systems):
        if isinstance(system, RecordedSpec):
            replies[system.name] = read(system.folder, REPLY_TEXT, "systems", index, "folder")
    for key, prompt in _prompts(settings, ()):
        try:
            if prompt.audio and study.recording_of(prompt):
                files[prompt.audio] = hashlib.sha256(find_file(folder, prompt.audio).read_bytes()).hexdigest()
        except SoundFileError as error:
            problems.append(f"{study.where(*key)}: {error}")
    problems = problems or list(_unmet_demands(study))
    if problems:
        raise StudyError("\n".join(problems))
    return study


def _prompts(value: object, key: Key) -> Iterator[tuple[Key, Prompt]]:
    if isinstance(value, Prompt):
        yield key, value
    elif isinstance(value, BaseModel | dict | tuple):
        for name, part in enumerate(value) if isinstance(value, tuple) else dict(value).items():
            yield from _prompts(part, (*key, name))


def _text_problems(study: Study) -> Iterator[str]:
    for key, prompt in study.settings.texts.items():
        if key not in english():
            near = "".join(
                f" Did you mean {name}?" for name in difflib.get_close_matches(key, english(), n=1)
            )
            yield f"{study.where('texts', key)}: no text has this name.{near} `talkbooth texts` lists them."
        elif unknown := set(PLACEHOLDER.findall(prompt.text)) - set(PLACEHOLDER.findall(english()[key])):
            yield f"{study.where('texts', key)}: nothing fills {{{min(unknown)}}}. In English: {english()[key]}"


def _unmet_demands(study: Study) -> Iterator[str]:
    """Where the study asks more of a system than it can do."""
    responses = study.settings.responses
    for number, items in study.items.items():
        if later := [item for item, turn in items if turn > 1]:
            where = study.where("blocks", number - 1, "items")
            yield f"{where}: item {later[0]!r} has several turns, and a trial has one. Keep turn 1 only."
    for index, system in enumerate(study.settings.systems):
        where = study.where("systems", index)
        own_sound = study.roster.speaks_for_itself(system)
        if responses.mode != "text" and not (own_sound or system.voice or responses.voice):
            yield f'{where}: {system.name!r} has no voice. Set `voice` under [responses], or mode = "text".'
        if isinstance(system, RecordedSpec):
            yield from (f"{where}: {system.name!r} {gap}" for gap in _gaps(study, system, own_sound))


def _gaps(study: Study, system: RecordedSpec, own_sound: bool) -> Iterator[str]:
    for number, block in study.settings.pair_blocks.items():
        if not block.items:
            yield f"has only recorded replies, and block {number} takes live questions. Give the block `items`."
    replies = study.replies[system.name]
    asked = sorted({key for items in study.items.values() for key in items if key[1] == 1})
    held = [key for key in asked if key in replies]
    needs_text = not own_sound or study.settings.responses.mode == "both"
    for keys, lack, fix in (
        (
            [key for key in asked if key not in replies],
            "no reply",
            f"Add rows to the table in {system.folder}",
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
            yield f"has {lack} for item {', '.join(repr(item) for item, _ in keys[:5])}{more}. {fix}."
