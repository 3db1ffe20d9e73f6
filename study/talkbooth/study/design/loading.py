"""Reading a study's folder, and proving it whole before anything runs."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from talkbooth.inference.base.sound_files import SoundFileError
from talkbooth.inference.systems.shared_settings import Recordings
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design import conflicts, rubric
from talkbooth.study.design.dialogues import Item, read_items
from talkbooth.study.design.items import find_file, read_replies
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.settings import Settings
from talkbooth.study.design.study import Study
from talkbooth.study.design.study_file import FILE_NAME, parse_settings, read_text, study_folder
from talkbooth.study.design.toml_text import MOST_ERRORS, Key, first_faults
from talkbooth.study.record import study_log
from talkbooth.study.record.events import Amended

T = TypeVar("T")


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
    problems = first_faults(conflicts.in_the_file(study))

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
    problems = problems or first_faults(conflicts.with_its_files(study))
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
