"""Item sets and recorded replies: a folder with one table, and the sound files that it names."""

import hashlib
import unicodedata
from pathlib import Path

from talkbooth.inference.sound_files import SoundFileError, read_sound
from talkbooth.inference.systems.recorded import Recording, Recordings
from talkbooth.study.errors import StudyError
from talkbooth.study.tables import Row, read_table

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".json", ".xlsx", ".parquet")
PREFERRED_TABLES = ("metadata", "items", "replies")
ID = ("item", "item_id", "id")
TURN = ("turn",)
AUDIO = ("audio", "file_name", "filename", "audio_file", "audio_path", "file", "path")
TEXT = ("text", "transcript", "transcription", "sentence")
QUESTION_TEXT = ("question", *TEXT)
REPLY_TEXT = ("reply", "response", "answer", *TEXT)
MOST_PROBLEMS = 20


def read_recordings(folder: Path, text_columns: tuple[str, ...]) -> Recordings:
    """Every row, with its sound proven readable. All that is wrong is reported at once, by row."""
    path = _table_in(folder)
    table = read_table(path, expect=(*ID, *TURN, *AUDIO, *text_columns))
    recordings: dict[tuple[str, int], Recording] = {}
    problems = []
    for row in table:
        try:
            key, recording = _read_row(folder, row, text_columns)
            if recordings.setdefault(key, recording) is not recording:
                raise StudyError(f"turn {key[1]} of item {key[0]!r} stands twice. Keep one row.")
        except (StudyError, SoundFileError) as error:
            problems.append(f"{row.where}: {error}")
    if len(problems) > MOST_PROBLEMS:
        problems[MOST_PROBLEMS:] = [f"{len(problems) - MOST_PROBLEMS} more rows have faults."]
    if problems or not recordings:
        raise StudyError("\n".join(problems) or f"{path} has no rows.")
    return recordings


def find_file(folder: Path, name: str) -> Path:
    """A file that a table or study names, whichever system's slashes, letter case and accents it was typed in."""
    path = folder / name.replace("\\", "/")
    if path.exists():
        return path
    found = folder
    for part in Path(name.replace("\\", "/")).parts:
        near = (
            [each for each in found.iterdir() if _loose(each.name) == _loose(part)] if found.is_dir() else []
        )
        if len(near) != 1:
            return path
        found = near[0]
    return found


def _loose(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _table_in(folder: Path) -> Path:
    if not folder.is_dir():
        raise StudyError(f"{folder} is not a folder. Name a folder with a table and its sound files.")
    # Office and macOS leave companions such as ~$items.xlsx and ._items.csv.
    files = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    tables = [path for path in files if path.suffix.lower() in TABLE_SUFFIXES]
    tables = [path for path in tables if path.stem.lower() in PREFERRED_TABLES] or tables
    if not tables:
        raise StudyError(f"{folder} has no table. Add metadata.csv with the columns item, text and audio.")
    if len(tables) > 1:
        names = ", ".join(path.name for path in tables)
        raise StudyError(
            f"{folder} has several tables: {names}. Keep one, or name just one of them metadata."
        )
    return tables[0]


def _read_row(folder: Path, row: Row, text_columns: tuple[str, ...]) -> tuple[tuple[str, int], Recording]:
    def cell(names: tuple[str, ...]) -> str:
        return next((row[name] for name in names if name in row), "")

    text, file = cell(text_columns), cell(AUDIO)
    if not text and not file:
        raise StudyError(f"there is neither text nor a sound file. Fill `{text_columns[0]}` or `audio`.")
    has_ids = any(name in row for name in ID)
    item = unicodedata.normalize("NFC", cell(ID) if has_ids else Path(file.replace("\\", "/")).stem)
    if not item:
        raise StudyError("the item has no id. Fill the column `item`.")
    turn = (cell(TURN) or "1").removesuffix(".0").removesuffix(",0")
    if not turn.isdecimal() or int(turn) < 1:
        raise StudyError(f"the turn is {turn!r}. Turns are whole numbers, counted from 1.")
    digest = hashlib.sha256(text.encode() + b"\0")
    audio = find_file(folder, file) if file else None
    if audio:
        if not read_sound(audio).samples.any():
            raise StudyError(f"{audio} is silent.")
        digest.update(audio.read_bytes())
    return (item, int(turn)), Recording(text or None, audio, digest.hexdigest())
