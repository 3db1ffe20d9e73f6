"""The files of a study that a station needs. Nothing that a participant said or chose is among them."""

import os
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

import tomlkit

from talkbooth.study.base.errors import StudyError
from talkbooth.study.design import item_table, items
from talkbooth.study.design.study import Study
from talkbooth.study.record import events, layout
from talkbooth.study.record.journal import read_events

# These describe the investigator's computer.
_LOCAL = ("microphone", "speakers", "threads", "memory_gb")
_CREDITS = ("readme", "licen", "copying", "notice")


def station_study_file(study: Study, station: str) -> bytes:
    """study.toml with its comments, and a [machine] that suits another computer."""
    document = tomlkit.parse(study.source)
    machine = document.setdefault("machine", tomlkit.table())
    for key in _LOCAL:
        machine.pop(key, None)
    machine["site"] = station
    return tomlkit.dumps(document).encode()


def inputs(study: Study) -> dict[str, Path]:
    """Item sets, the systems' files, prompts' recordings and stored responses, by their places in the folder."""
    sets: dict[str, tuple[str, ...]] = {
        block.items: item_table.QUESTION_TEXT for block in study.settings.trial_blocks.values() if block.items
    }
    sets |= {name: item_table.REPLY_TEXT for x in study.settings.systems if (name := x.replies_folder())}
    paths = [_within(study, study.folder, name) for name in study.files if name not in sets]
    for name, columns in sets.items():
        paths += _set_files(study, _within(study, study.folder, name), columns)
    for path in (x for spec in study.settings.systems for x in spec.carried_files(study.systems_config)):
        paths.append(_within(study, study.folder, os.path.relpath(path, study.folder)))
    paths += _stored_responses(study.folder)
    return {Path(os.path.relpath(path, study.folder)).as_posix(): path for path in paths}


def decisions(folder: Path) -> dict[str, Path]:
    """The entries of the log that bind a station: the protocol, approved criteria and withdrawals."""
    kinds: set[type[events.Fact]] = {events.Amended, events.Approved, events.Withdrawn}
    return {
        f"{layout.LOG}/{path.name}": path for path in layout.log_journals(folder) if read_events(path, kinds)
    }


def _within(study: Study, start: Path, name: str) -> Path:
    path = items.find_file(start, name)
    if PureWindowsPath(name).anchor or Path(os.path.relpath(path, study.folder)).parts[:1] == ("..",):
        raise StudyError(
            f"{start} names {name}, which a station would not find. "
            "Put it within the study's folder, and name it by a path from there."
        )
    return path


def _set_files(study: Study, folder: Path, columns: tuple[str, ...]) -> Iterator[Path]:
    yield from item_table.table_files(folder)
    yield from (
        path for path in folder.iterdir() if path.name.lower().startswith(_CREDITS) and path.is_file()
    )
    yield from (_within(study, folder, name) for name in items.files_named(folder, columns))


def _stored_responses(folder: Path) -> Iterator[Path]:
    for journal in layout.run_journals(folder):
        if made := read_events(journal, {events.Voiced, events.Generated, events.NotGenerated}):
            yield journal
            sounds = (folder / name for event in made for name in events.sounds_of(event.fact))
            yield from (path for path in sounds if path.is_file())
