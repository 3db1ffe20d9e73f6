"""What a study's votes and ratings can be sorted by."""

import contextlib
import dataclasses
import functools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.dialogues import Item, read_items
from talkbooth.study.design.items import find_file, read_tags

MOST_PARTS = 200
# These sort trials, where the others sort people.
ABOUT_THE_QUESTION = ("block", "task", "tag", "dimension", "scenario", "capability", "turn")
_OWN = (*ABOUT_THE_QUESTION, "amendment", "site")

NO_TAGS = "A table of items cannot be read, so its items count as having no tag."

# Each row's values. A row with several tags has several.
Values = Sequence[tuple[str, ...]]
# A session, a trial and an attempt.
AttemptKey = tuple[str, int, int]


class Place(NamedTuple):
    """Where a vote or a rating was given. `turn` is one, such as 2, or those of a whole dialogue, such as 1 to 3."""

    session: str
    trial: int
    block: int
    item: str | None
    task: int | None = None
    dimension: str | None = None
    scenario: str | None = None
    capability: str | None = None
    turn: str | None = None
    site: str | None = None
    amendment: int | None = None


@dataclass(frozen=True)
class Labeller:
    """`settings` are each session's own, and `answers` are by session and question."""

    folder: Path
    settings: Mapping[str, Any]
    answers: Mapping[tuple[str, str], str | None]
    _items: dict[str, Mapping[str, Item]] = dataclasses.field(default_factory=dict)

    def item_key(self, place: Place) -> str | None:
        """Two sets may use the same id."""
        return place.item and f"{self._item_set(place)}/{place.item}"

    def described(self, place: Place, turn: str | None) -> Place:
        """A trial that failed has recorded no labels of its item, so they come from the item's table."""
        name = self._item_set(place)
        if place.item and name and name not in self._items:
            self._items[name] = {}
            with contextlib.suppress(StudyError):
                self._items[name] = read_items(find_file(self.folder, name))
        item = self._items.get(name, {}).get(place.item or "")
        labels: dict[str, Any] = {
            key: getattr(item, key, None) for key in ("dimension", "scenario", "capability")
        }
        return place._replace(turn=turn or self._first_judged(place, item), **labels)

    def labels(
        self, places: Sequence[Place], by: Sequence[str] | None, warnings: list[str]
    ) -> dict[str, Values]:
        """With None, all but typed answers, which can give a person away."""
        known = {name.casefold(): name for name in (*_OWN, *self._questions)}
        if unknown := [name for name in by or () if name.casefold() not in known]:
            raise StudyError(
                f"{self.folder} has no {unknown[0]!r} to rank by. Choose from: {', '.join(known.values())}."
            )
        if by is None:
            by = [*_OWN, *(name for name, question in self._questions.items() if question["choices"])]
        labels: dict[str, Values] = {}
        for name in (known[each.casefold()] for each in by):
            if name == "tag":
                labels[name] = self._tags(places, warnings)
                continue
            question = self._questions.get(name)
            values = (
                self.answers.get((x.session, question["id"])) if question else getattr(x, name)
                for x in places
            )
            labels[name] = [() if value is None else (str(value),) for value in values]
        return labels

    @functools.cached_property
    def _questions(self) -> dict[str, Any]:
        asked = (each for study in self.settings.values() for each in study.get("screening", ()))
        return {f"answer:{x['id']}" if x["id"].casefold() in _OWN else x["id"]: x for x in asked}

    def _item_set(self, place: Place) -> str:
        """The folder that the item came from, as the session's own settings name it."""
        blocks = self.settings[place.session]["blocks"]
        return (blocks[place.block - 1].get("items") if place.block <= len(blocks) else None) or ""

    def _first_judged(self, place: Place, item: Item | None) -> str | None:
        """The turn label that the first vote or the rating of this trial would have had."""
        blocks = self.settings[place.session]["blocks"]
        block = blocks[place.block - 1] if place.block <= len(blocks) else {}
        if block.get("kind") == "rating" and not item:
            return None
        turns = len(item.turns) if item else block.get("turns", 1)
        return f"1 to {turns}" if turns > 1 and block.get("vote") != "each_turn" else "1"

    def _tags(self, places: Sequence[Place], warnings: list[str]) -> Values:
        """From the item tables as they are now, so that items can be tagged after the study has run."""
        tags: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
        for name in sorted({self._item_set(place) for place in places if place.item} - {""}):
            try:
                tags[name] = read_tags(find_file(self.folder, name))
            except StudyError as error:
                warnings += [NO_TAGS, str(error)]
        return [tags[self._item_set(place)].get(place.item or "", ()) for place in places]


def parts(path: Path, by: str, labels: Values) -> dict[str, list[int]]:
    """The rows that have each value, in the order for reading. Those with none are under an empty one."""
    rows = defaultdict(list)
    for row, values in enumerate(labels):
        for value in values or ("",):
            rows[value].append(row)
    if len(rows) > MOST_PARTS:
        raise StudyError(
            f"{path}: {by!r} has {len(rows):,} different values, and --by takes at most {MOST_PARTS}. "
            "Choose something that sorts the votes into a few groups."
        )
    return {value: rows[value] for value in sorted(rows, key=_natural)}


def having(labels: Values, value: str) -> list[int]:
    """The rows of one part."""
    return [row for row, values in enumerate(labels) if value in (values or ("",))]


def telling(labels: Mapping[str, Values]) -> list[str]:
    """The labels that make more than one part, and not too many."""
    return [
        name
        for name, rows in labels.items()
        if 1 < len({value for values in set(rows) for value in values or ("",)}) <= MOST_PARTS
    ]


def _natural(value: str) -> tuple[bool, bool, str]:
    """Block 2 before block 10, single turns before whole dialogues, and the rows with no value last."""
    span = bool(re.fullmatch(r"1 to \d+", value))
    return not value, span, re.sub(r"\d+", lambda digits: digits[0].zfill(20), value.casefold())
