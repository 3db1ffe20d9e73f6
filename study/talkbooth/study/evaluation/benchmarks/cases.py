"""A benchmark as it is put to the systems."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from talkbooth.inference.base.system import Tool
from talkbooth.inference.systems.shared_settings import Recordings
from talkbooth.study.base.marking.scorers import SCORERS, Scorer
from talkbooth.study.design.dialogues import Item
from talkbooth.study.design.settings import Benchmark


@dataclass(frozen=True)
class BenchmarkCase:
    """One item under one wording. `key` changes with anything that could change its reply or its right answer.

    An item of a published benchmark names its `scorer`, and its `reference` is the JSON list that this expects.
    """

    key: str
    item: Item
    wording: int
    instruction: str
    reference: str | None
    scorer: str | None = None
    reference_audio: Path | None = None


@dataclass(frozen=True)
class Task:
    """`spec` has its name, column and labels filled in. `replies` are those of its own recorded systems.

    `published` is what results say of an imported set, and `longest_s` is the length of its longest sound.
    """

    name: str
    spec: Benchmark
    cases: tuple[BenchmarkCase, ...]
    sample: bool = False
    replies: Mapping[str, Recordings] = field(default_factory=dict)
    tools: tuple[Tool, ...] = ()
    published: dict[str, Any] | None = None
    longest_s: float = 0.0

    @property
    def item_ids(self) -> set[str]:
        return {case.item.id for case in self.cases}

    @property
    def scorers(self) -> list[Scorer]:
        return [SCORERS[name] for name in dict.fromkeys(case.scorer for case in self.cases) if name]

    @property
    def needs_sound(self) -> bool:
        return any(each.needs_sound for each in self.scorers)

    @property
    def needs_judge(self) -> bool:
        return self.spec.task == "open" or not all(each.mark for each in self.scorers)
