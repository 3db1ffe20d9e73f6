"""A folder with one table and the sound files that it names, as item sets and recorded replies are."""

import hashlib
import logging
import re
import unicodedata
from pathlib import Path

from talkbooth.inference.base.sound_files import SoundFileError, read_sound
from talkbooth.inference.systems.shared_settings import Recording, Recordings
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import Row, Table, split_tags
from talkbooth.study.design.item_table import (
    AUDIO,
    ID,
    QUESTION_TEXT,
    REPLY_TEXT,
    TAGS,
    TURN,
    check_columns,
    first_column,
    read_set,
)

MOST_PROBLEMS = 20
LONGEST_PATH = 1000


def read_replies(folder: Path) -> Recordings:
    """Every row, with its sound proven readable. All that is wrong is reported at once, by row."""
    table = open_table(folder, REPLY_TEXT)
    recordings: dict[tuple[str, int], Recording] = {}
    first_rows: dict[tuple[str, int], int] = {}
    problems = []
    for row in table:
        try:
            key = key_of(row)
            if (first := first_rows.setdefault(key, row.number)) != row.number:
                raise StudyError(
                    f"turn {key[1]} of item {key[0]!r} also stands in {table.unit} {first}. Keep one row."
                )
            recordings[key] = recording_in(folder, row, REPLY_TEXT)
        except (StudyError, SoundFileError) as error:
            problems.append(f"{row.where}: {error}")
    refuse(problems)
    return recordings


def open_table(folder: Path, text_columns: tuple[str, ...]) -> Table:
    """Checked, and with each row's sound in a file."""
    table = read_set(folder, text_columns)
    for note in table.notes:
        logging.getLogger(__name__).warning(note)
    check_columns(table, text_columns)
    if not len(table):
        raise StudyError(f"{table.path} has no rows.")
    if table.embedded:
        from talkbooth.study.design.embedded import unpacked

        return unpacked(table)
    return table


def refuse(problems: list[str]) -> None:
    if len(problems) > MOST_PROBLEMS:
        problems[MOST_PROBLEMS:] = [f"{len(problems) - MOST_PROBLEMS} more rows have faults."]
    if problems:
        raise StudyError("\n".join(problems))


def files_named(folder: Path, text_columns: tuple[str, ...]) -> list[str]:
    """The sound files that the table names and does not embed."""
    written = set(first_column(read_set(folder, text_columns), AUDIO))
    table = open_table(folder, text_columns)
    names = [name for name in first_column(table, AUDIO) if name in written] + first_column(
        table, ("ambient",)
    )
    return [name for name in names if name and find_file(folder, name).is_file()]


def read_tags(folder: Path) -> dict[str, tuple[str, ...]]:
    """Each item's tags. They are in no checksum, since no participant or system gets them."""
    table = whole_table(folder)
    return {item: split_tags(cell(row, TAGS)) for row in table for item, turn in [key_of(row)] if turn == 1}


def whole_table(folder: Path) -> Table:
    """An item set's table, unchecked, for the columns that are no part of its items."""
    return read_set(folder, QUESTION_TEXT, TAGS)


def find_file(folder: Path, name: str) -> Path:
    """A file that a table or study names, whichever system's slashes, letter case and accents it was typed in."""
    path = folder / name.replace("\\", "/")
    found = folder
    try:
        if path.exists():
            return path
        for part in Path(name.replace("\\", "/")).parts:
            near = [each for each in found.iterdir() if _loose(each.name) == _loose(part)]
            if part != ".." and len(near) != 1:
                return path
            found = near[0] if near else found / part
    except OSError:
        # Whoever reads the file says what is wrong with it.
        return path
    return found


def _loose(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def cell(row: Row, names: tuple[str, ...]) -> str:
    """Spelt one way, so that saving the table on another system changes no checksum."""
    text = next((row[name] for name in names if name in row), "")
    return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text))


def key_of(row: Row) -> tuple[str, int]:
    if not (item := cell(row, ID)):
        raise StudyError("the item has no id. Fill the column `item`, or with no such column, `audio`.")
    turn = re.fullmatch(r"(\d{1,6})(?:[.,]0+)?", cell(row, TURN) or "1")
    if not turn or int(turn[1]) < 1:
        raise StudyError(f"the turn is {cell(row, TURN)!r}. Turns are whole numbers, counted from 1.")
    return item, int(turn[1])


def recording_in(folder: Path, row: Row, text_columns: tuple[str, ...]) -> Recording:
    text = cell(row, text_columns)
    file = cell(row, AUDIO)
    if not text and not file:
        raise StudyError(f"there is neither text nor a sound file. Fill `{text_columns[0]}` or `audio`.")
    if len(file) > LONGEST_PATH or "\0" in file:
        raise StudyError("the column for sound should hold a file's name. Save each recording as a file.")
    digest = hashlib.sha256(text.encode(errors="replace") + b"\0")
    audio = find_file(folder, file) if file else None
    if audio:
        if not read_sound(audio).samples.any():
            raise StudyError(f"{audio} is silent.")
        digest.update(audio.read_bytes())
    return Recording(text or None, audio, digest.hexdigest())
