"""An import as it is being written, one item at a time."""

import contextlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from talkbooth.inference.base.sound_files import SUFFIXES, SoundFileError, decode
from talkbooth.study.base.marking.scorers import SCORERS
from talkbooth.study.design.benchmark_source import ImportedSet, LeftOut, Source
from talkbooth.study.design.embedded import files_in
from talkbooth.study.record import durable

Row = dict[str, Any]
TABLE = "metadata.jsonl"
# The same in every row, so that the table opens in any program.
_COLUMNS = ("item", "turn", "text", "audio")


class UnfitError(Exception):
    """An item cannot be imported. The message says why, after the item's name."""


class SetWriter:
    """Writes into a draft `folder`, and keeps its account in `source`. `tools` is the user's file of them."""

    def __init__(self, folder: Path, source: Source, tools: Path | None) -> None:
        self.folder, self.source, self.tools = folder, source, tools
        self._sounds, self._ids = Counter[str](), Counter[tuple[str, str]]()

    def benchmark(self, name: str, folder: str = ".") -> ImportedSet:
        if not (known := [each for each in self.source.benchmarks if each.name == name]):
            self.source.benchmarks += (known := [ImportedSet(name=name, folder=folder)])
        return known[0]

    @contextlib.contextmanager
    def trying(
        self, benchmark: str, item: object, weights: Mapping[str, float] | None = None
    ) -> Iterator[None]:
        """An item that turns out to be unfit is listed, and the import goes on."""
        try:
            yield
        except UnfitError as error:
            self.source.left_out.append(
                LeftOut(benchmark=benchmark, item=str(item), reason=str(error), weights=dict(weights or {}))
            )

    def sound(self, folder: str, cell: Any) -> str:
        """Saves the file that a cell embeds, and gives its name within the folder. An empty cell has none."""
        if cell is None or (isinstance(cell, dict) and not any(cell.values())):
            return ""
        if len(files := files_in(cell)) != 1:
            raise UnfitError("Its sound is not embedded in the table.")
        try:
            sound = decode(files[0])
        except SoundFileError as error:
            raise UnfitError(f"Its sound cannot be read: {error}") from None
        if not sound.samples.any():
            raise UnfitError("Its sound is silent.")
        self.source.longest_s = max(self.source.longest_s, round(sound.seconds, 1))
        self._sounds[folder] += 1
        suffix = PurePosixPath((isinstance(cell, dict) and cell.get("path")) or "").suffix.lower()
        name = f"sound/{self._sounds[folder]:05}{suffix if suffix in SUFFIXES else '.wav'}"
        (self.folder / folder / "sound").mkdir(parents=True, exist_ok=True)
        durable.write_file(self.folder / folder / name, files[0])
        return name

    def add(
        self, to: ImportedSet, item: object, turns: Sequence[Row], scorer: str, expected: list[Any]
    ) -> None:
        """An id that comes again is told apart by a number."""
        if not SCORERS[scorer].takes(expected):
            raise UnfitError("It has no right answer, or checks that are not known.")
        if not all(each.get("text") or each.get("audio") for each in turns):
            raise UnfitError("It has neither text nor sound.")
        self._ids[to.name, str(item)] += 1
        name = f"{item}~{again}" if (again := self._ids[to.name, str(item)]) > 1 else str(item)
        scoring = {"scorer": scorer, "expected": json.dumps(expected, ensure_ascii=False)}
        self.append(to.folder, [{"item": name, "turn": at, **x, **scoring} for at, x in enumerate(turns, 1)])
        to.items += 1

    def append(self, folder: str, rows: Sequence[Row]) -> None:
        (self.folder / folder).mkdir(parents=True, exist_ok=True)
        with (self.folder / folder / TABLE).open(
            "a", encoding="utf-8", errors="replace", newline="\n"
        ) as file:
            for row in rows:
                file.write(json.dumps(dict.fromkeys(_COLUMNS, "") | row, ensure_ascii=False) + "\n")


@dataclass(frozen=True, kw_only=True)
class PublishedSet:
    """`layouts` are the columns by which its files are known. `part_of` names the part that a file belongs to.

    `convert` writes one part from its rows, each of which has its file's name in `split`. It raises `UnfitError`
    for a part that it does not know.
    """

    name: str
    title: str
    repository: str
    licence: str
    about: str
    layouts: Sequence[set[str]]
    part_of: Callable[[PurePosixPath], str]
    convert: Callable[[str, Iterator[Row], SetWriter], None]
    tools_address: str = ""


def text_of(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def texts_of(cell: object) -> list[str]:
    return [text for each in (cell if isinstance(cell, list) else [cell]) if (text := text_of(each))]


def parsed(cell: Any) -> Any:
    """Some columns hold JSON in a string."""
    try:
        return json.loads(cell) if isinstance(cell, str) and cell.strip() else cell
    except ValueError:
        raise UnfitError("It holds JSON that cannot be read.") from None


def instructions_of(row: Mapping[str, Any]) -> list[Any]:
    """IFEval's ids with their arguments. A table gives every instruction all arguments, and most are null."""
    try:
        given = zip(parsed(row["instruction_id_list"]), map(parsed, parsed(row["kwargs"])), strict=True)
        return [
            [name, {key: x for key, x in (own or {}).items() if x not in (None, "", [])}]
            for name, own in given
        ]
    except (LookupError, TypeError, ValueError, AttributeError):
        raise UnfitError("Its instructions cannot be read.") from None
