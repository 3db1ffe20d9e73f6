"""What is asked about a response that is rated alone: criteria at three levels, and scales."""

import dataclasses
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from talkbooth.study.design.blocks import RatingBlock
from talkbooth.study.design.dialogues import Item
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.settings import Settings
from talkbooth.study.record import study_log
from talkbooth.study.record.events import Approved, Level


@dataclass(frozen=True)
class RatingQuestion:
    id: str
    """A scale's own. A criterion's follows from its words, so a reworded one is never pooled with the old."""
    level: Level
    prompt: Prompt
    points: tuple[str, ...] = ()
    """Empty for a criterion, which is answered yes or no."""


def criteria(settings: Settings, item: Item | None) -> list[RatingQuestion]:
    levels: dict[Level, tuple[Prompt, ...]] = {
        "general": settings.rubric.general,
        "dimension": getattr(settings.rubric, item.dimension) if item and item.dimension else (),
        "item": tuple(Prompt(text=text) for text in item.criteria) if item else (),
    }
    found = (
        RatingQuestion(f"{level}-{hashlib.sha256(prompt.text.encode()).hexdigest()[:8]}", level, prompt)
        for level, prompts in levels.items()
        for prompt in prompts
    )
    return list({each.id: each for each in found}.values())


def questions(settings: Settings, block: RatingBlock, item: Item | None) -> list[RatingQuestion]:
    """In the order in which they are asked."""
    scales = {each.id: RatingQuestion(each.id, "scale", each.prompt, each.points) for each in settings.scales}
    asked = [scales[name] for name in block.scales if name in scales]
    return [*(criteria(settings, item) if block.rubric else ()), *asked]


def with_approved(items: Mapping[str, Item], folder: Path, name: str) -> dict[str, Item]:
    """The set `name`, with the drafted criteria that the investigator approved after each item's own."""
    entries = sorted(study_log.entries(folder, Approved), key=lambda entry: entry.number)
    approved = {entry.item: entry.criteria for entry in entries if entry.items == name}
    return {
        key: dataclasses.replace(
            item, criteria=tuple(dict.fromkeys([*item.criteria, *approved.get(key, ())]))
        )
        for key, item in items.items()
    }
