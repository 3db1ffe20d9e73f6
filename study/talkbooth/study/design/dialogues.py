"""An item set: recorded or written questions, each of one turn or several."""

import hashlib
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from talkbooth.inference.base.sound_files import SoundFileError, read_sound
from talkbooth.inference.speech.ambience import SYNTHETIC
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import Row
from talkbooth.study.design.item_table import AUDIO, QUESTION_TEXT
from talkbooth.study.design.items import (
    cell,
    find_file,
    key_of,
    open_table,
    recording_in,
    refuse,
)

DIMENSIONS = ("semantic", "paralinguistic", "ambient")
USUAL_SNR_DB = 10.0
SNR_RANGE_DB = (-20, 60)


@dataclass(frozen=True)
class Line:
    speaker: str
    text: str | None
    audio: Path | None


@dataclass(frozen=True)
class ItemTurn:
    """What is said before the system answers. Lines have speakers only where the item has several."""

    lines: tuple[Line, ...]
    cues: str | None
    ambient: Path | str | None
    """A recording, or the name of a synthetic sound."""
    snr_db: float
    sha256: str
    """Of all that a system gets."""

    @property
    def text(self) -> str | None:
        said = (
            f"{each.speaker}: {each.text}" if each.speaker else each.text for each in self.lines if each.text
        )
        return "\n".join(said) or None

    @property
    def lacks_sound(self) -> bool:
        return not all(line.audio for line in self.lines)


@dataclass(frozen=True)
class Item:
    id: str
    turns: tuple[ItemTurn, ...]
    dimension: str | None
    scenario: str | None
    capability: str | None
    criteria: tuple[str, ...]

    @property
    def speakers(self) -> list[str]:
        return list(dict.fromkeys(line.speaker for turn in self.turns for line in turn.lines))

    @property
    def protocol(self) -> str:
        """All of it that reaches a system or a participant."""
        return repr(
            (self.id, [(turn.sha256, turn.cues) for turn in self.turns], self.dimension, self.criteria)
        )


def read_items(folder: Path) -> dict[str, Item]:
    """By id, with every sound proven readable. All that is wrong is reported at once, by row."""
    table = open_table(folder, QUESTION_TEXT)
    rows: dict[str, dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    problems: list[tuple[Row, str]] = []
    for row in table:
        try:
            item, turn = key_of(row)
        except StudyError as error:
            problems.append((row, str(error)))
            continue
        same = rows[item][turn]
        # A file that is named twice, and gives its rows their id, is no exchange between two speakers.
        twice = same and Path(file := cell(row, AUDIO)).stem == item and file == cell(same[-1], AUDIO)
        if same and (twice or cell(row, ("speaker",)) in ("", cell(same[-1], ("speaker",)))):
            fix = "Give each row an id in `item`." if twice else "Keep one row, or name another `speaker`."
            problems.append(
                (row, f"turn {turn} of item {item!r} also stands in {table.unit} {same[-1].number}. {fix}")
            )
        else:
            same.append(row)
    items = {item: _item(folder, item, turns, problems) for item, turns in rows.items()}
    refuse([f"{row.where}: {problem}" for row, problem in sorted(problems, key=lambda each: each[0].number)])
    return items


def _item(folder: Path, name: str, turns: dict[int, list[Row]], problems: list[tuple[Row, str]]) -> Item:
    rows = [row for number in sorted(turns) for row in turns[number]]
    for number in sorted(turns):
        if number > 1 and number - 1 not in turns:
            problems.append((turns[number][0], f"item {name!r} has turn {number} and no turn {number - 1}."))
    for row in rows:
        if (given := cell(row, ("dimension",))) and given.casefold() not in DIMENSIONS:
            problems.append((row, f"there is no dimension {given!r}. Choose from {', '.join(DIMENSIONS)}."))
    dimension, scenario, capability = (
        _one(rows, column, problems) for column in ("dimension", "scenario", "capability")
    )
    several = len({cell(row, ("speaker",)) for row in rows} - {""}) > 1
    criteria = (each.strip() for row in rows for each in re.split(r"[\n|]", cell(row, ("criteria",))))
    return Item(
        id=name,
        turns=tuple(_turn(folder, turns[number], several, problems) for number in sorted(turns)),
        dimension=dimension and dimension.casefold(),
        scenario=scenario,
        capability=capability,
        criteria=tuple(dict.fromkeys(filter(None, criteria))),
    )


def _one(rows: list[Row], column: str, problems: list[tuple[Row, str]]) -> str | None:
    """A value that may stand in any or all of these rows."""
    given = [(row, value) for row in rows if (value := cell(row, (column,)))]
    for row, value in given[1:]:
        if value.casefold() != given[0][1].casefold():
            problems.append((row, f"its {column} is {value!r} here and {given[0][1]!r} above. Keep one."))
    return given[0][1] if given else None


def _turn(folder: Path, rows: list[Row], several: bool, problems: list[tuple[Row, str]]) -> ItemTurn:
    lines, digest = [], hashlib.sha256()
    for row in rows:
        try:
            recording = recording_in(folder, row, QUESTION_TEXT)
        except (StudyError, SoundFileError) as error:
            problems.append((row, str(error)))
            continue
        lines.append(Line(cell(row, ("speaker",)) if several else "", recording.text, recording.audio))
        digest.update(repr((lines[-1].speaker, recording.sha256)).encode())
    ambient, snr_db = None, USUAL_SNR_DB
    # Such as snr_db, SNR or SNR (dB).
    ratio = next((column for column in rows[0] if column.startswith("snr")), "snr_db")
    try:
        if name := _one(rows, "ambient", problems):
            ambient, snr_db = _ambient(folder, name), _decibels(_one(rows, ratio, problems))
            digest.update(ambient.read_bytes() if isinstance(ambient, Path) else ambient.encode())
            digest.update(repr(snr_db).encode())
    except (StudyError, SoundFileError) as error:
        problems.append((rows[0], str(error)))
    cues = " ".join(dict.fromkeys(filter(None, (cell(row, ("cues", "cue")) for row in rows))))
    return ItemTurn(tuple(lines), cues or None, ambient, snr_db, digest.hexdigest())


def _ambient(folder: Path, name: str) -> Path | str:
    if name.casefold() in SYNTHETIC:
        return name.casefold()
    if "." not in name:
        raise StudyError(
            f"there is no ambient sound {name!r}. Name a file, or one of: {', '.join(SYNTHETIC)}."
        )
    path = find_file(folder, name)
    if not read_sound(path).samples.any():
        raise StudyError(f"{path} is silent.")
    return path


def _decibels(text: str | None) -> float:
    if text is None:
        return USUAL_SNR_DB
    number = re.fullmatch(
        r"([-+]?\d+(?:\.\d+)?) *(?:db)?", text.casefold().replace(",", ".").replace("−", "-")
    )
    least, most = SNR_RANGE_DB
    if not number or not least <= float(number[1]) <= most:
        raise StudyError(f"snr_db is {text!r}. It should be a number of decibels from {least} to {most}.")
    return float(number[1])
