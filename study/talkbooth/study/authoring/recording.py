"""Bringing sound into a study: item sets, items recorded with the microphone, and recordings of texts."""

import itertools
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.sound_files import read_sound, wav_bytes
from talkbooth.inference.store.recipes import is_name
from talkbooth.resources.renaming import rename
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables.writing import csv_bytes
from talkbooth.study.checks.check import judge_microphone
from talkbooth.study.design import item_table, items
from talkbooth.study.design.dialogues import read_items
from talkbooth.study.record import durable, layout

TABLE = "metadata.csv"
SHORTEST_S = 0.3


@dataclass(frozen=True)
class ItemRow:
    item: str
    turn: int
    text: str
    audio: Path | None


def can_name_a_set(name: str) -> bool:
    ours = (layout.SESSIONS, layout.LOG, layout.RUNS, layout.REPORTS, layout.EXPORTS)
    return is_name(name) and name.lower() not in ours


def item_sets(study: Path) -> list[str]:
    """The study's folders that have a table, whether or not a block names them yet."""
    return sorted(path.name for path in study.glob("*") if can_name_a_set(path.name) and _has_table(path))


def import_set(study: Path, source: Path) -> str:
    """Copies a folder of items into the study, and returns its name there."""
    if study.resolve().is_relative_to(source.resolve()):
        raise StudyError(f"{source} holds the study itself. Choose the folder that holds only the items.")
    wanted = read_items(source)
    if source.resolve().parent == study.resolve():
        return source.name
    name = "-".join(re.findall(r"[a-z0-9]+", source.name.lower()))
    target = durable.unused(study / (name if can_name_a_set(name) else "items"))
    with tempfile.TemporaryDirectory(prefix=".importing-", dir=study) as scratch:
        copy = shutil.copytree(source, Path(scratch, "set"), copy_function=shutil.copyfile)
        try:
            whole = read_items(copy).keys() == wanted.keys()
        except StudyError:
            whole = False
        if not whole:
            raise StudyError(f"The table in {source} names files outside that folder. Move them into it.")
        rename(copy, target)
    return target.name


def import_recording(study: Path, source: Path) -> str:
    """The name by which a text can play it. One from elsewhere is copied into the study."""
    read_sound(source)
    if not source.resolve().is_relative_to(study.resolve()):
        durable.make_folder((study / "prompts").absolute())
        durable.copy_file(source, source := durable.unused(study / "prompts" / source.name))
    return source.resolve().relative_to(study.resolve()).as_posix()


def rows_of(folder: Path) -> list[ItemRow]:
    """A set that does not exist yet has none."""
    if not _has_table(folder):
        return []
    return [
        ItemRow(
            item.id, number, turn.text or "", next((line.audio for line in turn.lines if line.audio), None)
        )
        for item in read_items(folder).values()
        for number, turn in enumerate(item.turns, start=1)
    ]


def add_recording(folder: Path, item: str, turn: int, text: str, sound: Sound) -> None:
    """A new item or turn gets a row. One that is there gets this recording, and its old one stays on the disk."""
    item = item.strip()
    if not item:
        raise StudyError("Give the item an id, such as weather-1.")
    if sound.seconds < SHORTEST_S or judge_microphone(sound.samples).level == "failure":
        raise StudyError("The recording is silent or too short. Check the microphone, and record it again.")
    path, headers, rows, same = folder / TABLE, dict[str, str](), list[dict[str, str]](), list[int]()
    last, is_as_we_write_it = 0, True
    if _has_table(folder):
        read_items(folder)  # Names each faulty row, before anything is rewritten.
        table = items.open_table(folder, item_table.QUESTION_TEXT)
        if table.path.suffix.lower() != ".csv":
            raise StudyError(f"{table.path} is not a CSV file. Save it as {TABLE}, or record into a new set.")
        path, headers = table.path, dict(zip(table.columns, table.headers, strict=True))
        keys = [items.key_of(row) for row in table]
        rows = [{"item": key[0], **row} for key, row in zip(keys, table, strict=True)]
        is_as_we_write_it = path.read_bytes() == _as_csv(headers, rows)
        same = [place for place, key in enumerate(keys) if key == (item, turn)]
        last = max((number for name, number in keys if name == item), default=0)
    if len(same) > 1:
        raise StudyError(f"That turn of {item!r} has several speakers. Name their recordings in {path.name}.")
    if turn > last + 1:
        raise StudyError(f"{item!r} has no turn {turn - 1} yet. Record its turns in order.")

    def column(names: tuple[str, ...], usual: str) -> str:
        name = next((each for each in names if each in headers), usual)
        headers.setdefault(name, name)
        return name

    name = next(x for n in itertools.count(1) if not (folder / (x := f"recording-{n:03}.wav")).exists())
    cells = {column(item_table.ID, "item"): item, column(item_table.AUDIO, "audio"): name}
    cells |= {column(item_table.QUESTION_TEXT, "text"): text.strip()} if text.strip() else {}
    cells |= {column(item_table.TURN, "turn"): str(turn)} if turn > 1 or "turn" in headers else {}
    if same:
        rows[same[0]] |= cells
    else:
        rows.append(cells)
    durable.make_folder(folder.absolute())
    durable.write_file(folder / name, wav_bytes(sound))
    # Written back, a table loses any title lines and blank rows, so a version that someone else saved is kept.
    if not is_as_we_write_it:
        durable.keep_copy(path)
    durable.write_file(path, _as_csv(headers, rows))


def _as_csv(headers: dict[str, str], rows: list[dict[str, str]]) -> bytes:
    return csv_bytes([list(headers.values()), *([row.get(key, "") for key in headers] for row in rows)])


def _has_table(folder: Path) -> bool:
    return folder.is_dir() and any(
        path.suffix.lower() in item_table.TABLE_SUFFIXES for path in folder.iterdir()
    )
