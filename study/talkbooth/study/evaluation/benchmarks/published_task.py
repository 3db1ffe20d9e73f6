"""An item set in which each item names its scorer, as an import writes them."""

import contextlib
import json
import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from talkbooth.inference.store.disk import checksum
from talkbooth.inference.systems.shared_settings import digest
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.marking.scorers import SCORERS
from talkbooth.study.base.tables import Row
from talkbooth.study.design import items as tables
from talkbooth.study.design.benchmark_source import TOOLS, read_tools, source_of
from talkbooth.study.design.dialogues import Item
from talkbooth.study.design.settings import Benchmark
from talkbooth.study.evaluation.benchmarks.cases import BenchmarkCase, Task

_WEIGHT = "_weight"


def published_task(folder: Path, spec: Benchmark, items: Mapping[str, Item]) -> Task:
    source = source_of(folder)
    here = (x.name for x in (source.benchmarks if source else ()) if x.folder in (".", folder.resolve().name))
    imported_as = next(here, folder.resolve().name)
    name = spec.name or imported_as
    rows = {tables.key_of(row)[0]: row for row in tables.whole_table(folder)}
    tools = read_tools(folder / TOOLS) if any(row.get("scorer") == "calls" for row in rows.values()) else ()
    offered, cases, problems = digest([vars(each) for each in tools]), [], []
    weights: dict[str, dict[str, float]] = defaultdict(dict)
    for item in items.values():
        row = rows[item.id]
        try:
            cases.append(_case(folder, name, item, row, offered))
            for column in (each for each in row if each.endswith(_WEIGHT)):
                weights[column.removesuffix(_WEIGHT)][item.id] = _weight(row, column)
        except (StudyError, OSError) as error:
            problems.append(f"{row.where}: {error}")
    tables.refuse(problems)
    departures = [SCORERS[each].departure for each in dict.fromkeys(x.scorer for x in cases) if each]
    about: dict[str, Any] = {"weights": weights, "departures": list(dict.fromkeys(filter(None, departures)))}
    if source:
        about |= source.model_dump(include={"title", "repository", "revision", "licence", "biases"})
        about["departures"] = [*about["departures"], *source.departures]
        about["left_out"] = [each.weights for each in source.left_out if each.benchmark == imported_as]
    return Task(
        name,
        spec.model_copy(update={"name": name, "prompts": ()}),
        tuple(cases),
        tools=tools,
        published=about,
        longest_s=source.longest_s if source else 0,
    )


def _case(folder: Path, name: str, item: Item, row: Row, tools: str) -> BenchmarkCase:
    scorer, expected, instruction, sound = (
        tables.cell(row, (column,)) for column in ("scorer", "expected", "instruction", "reference_audio")
    )
    if scorer not in SCORERS:
        raise StudyError(f"there is no scorer {scorer!r}. Choose from: {', '.join(SCORERS)}.")
    given = None
    with contextlib.suppress(ValueError):
        given = json.loads(expected := expected or "[]")
    if not SCORERS[scorer].takes(given):
        raise StudyError(f"`expected` is not a JSON list of what the scorer {scorer} takes.")
    audio = tables.find_file(folder, sound) if sound else None
    asked = [
        name,
        item.id,
        [turn.sha256 for turn in item.turns],
        instruction,
        tools if scorer == "calls" else "",
    ]
    key = digest([*asked, scorer, given, audio and checksum(audio)])[:20]
    return BenchmarkCase(key, item, 1, instruction, expected, scorer, audio)


def _weight(row: Row, column: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(weight := float(row[column])):
            return weight
    raise StudyError(f"`{column}` is {row[column]!r}, which is no number.")
