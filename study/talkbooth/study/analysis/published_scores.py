"""The totals that published benchmarks define. `talkbooth benchmark run --json` prints these fields."""

import dataclasses
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import duckdb
import numpy as np

from talkbooth.ranking.metrics import weighted_total
from talkbooth.ranking.scores import Benchmarks
from talkbooth.study.analysis.benchmark_scores import Result


@dataclass(frozen=True, kw_only=True)
class PublishedScore:
    """One system on one imported set. A score is None until the system has been run on every item.

    As in the originals, an item with no score counts as 0. `unscored` are those that are not the system's fault:
    left out by the import, or lacking a judge. `ranges` has, for each total, what it could be with them.
    `low` and `high` are the 95% interval of `benchmark_score`, over items. It is `as_published` only if every item
    was scored by the original's method. `human_scores` are for the other things that people rated.
    """

    set: str
    system: str
    benchmark_score: float | None = None
    low: float | None = None
    high: float | None = None
    human_score: float | None = None
    human_scores: Mapping[str, float] = dataclasses.field(default_factory=dict)
    ranges: Mapping[str, tuple[float, float]] = dataclasses.field(default_factory=dict)
    weighted: bool
    by_instruction: bool
    unscored: int
    as_published: bool
    revision: str | None


class _Item(NamedTuple):
    score: float | None
    partial: float | None
    checks: int


_ITEMS = """
SELECT system, item, if(reply IS NULL, 0, score), if(scorer = 'instructions', coalesce(partial, 0), NULL),
    json_array_length(reference)
FROM benchmark_scores WHERE benchmark = ?
"""


def published_scores(db: duckdb.DuckDBPyConnection, results: Sequence[Result]) -> list[PublishedScore]:
    found = []
    for result in (each for each in results if each.task == "published"):
        query = "SELECT plan -> 'published' FROM internal.benchmark_plans WHERE benchmark = ?"
        about, items = (
            json.loads(db.execute(query, [result.name]).fetchall()[0][0]),
            defaultdict[str, Any](dict),
        )
        for system, item, *marks in db.execute(_ITEMS, [result.name]).fetchall():
            items[system][item] = _Item(*marks)
        found += [_score(result, about, each.name, items[each.name]) for each in result.systems]
    return found


def with_totals(benchmarks: Benchmarks, totals: Sequence[PublishedScore]) -> Benchmarks:
    """With a column for each weighted total, since those are what such a set is meant to predict by.

    A system that lacks more scores than another has none, as its zeros would pass for a worse result.
    """
    fewest = {
        x.set: min(y.unscored for y in totals if y.set == x.set and y.ranges) for x in totals if x.ranges
    }
    alike = (each for each in totals if each.weighted and each.unscored == fewest.get(each.set))
    columns: dict[str, list[float]] = defaultdict(lambda: [np.nan] * len(benchmarks.systems))
    for each in (each for each in alike if each.system in benchmarks.systems):
        for name, value in (("benchmark", each.benchmark_score), ("human", each.human_score)):
            if value is not None:
                columns[f"{each.set}, {name} score"][benchmarks.systems.index(each.system)] = value
    return dataclasses.replace(
        benchmarks,
        names=(*benchmarks.names, *columns),
        values=np.column_stack([benchmarks.values, *columns.values()]),
        summaries=benchmarks.summaries | columns.keys(),
    )


def _score(result: Result, about: dict[str, Any], system: str, items: Mapping[str, _Item]) -> PublishedScore:
    left_out, scores = about.get("left_out", ()), [each.score for each in items.values()]
    unscored = len(left_out) + scores.count(None)
    score = PublishedScore(
        set=result.name,
        system=system,
        weighted="benchmark" in about["weights"],
        by_instruction=all(each.partial is not None for each in items.values()),
        unscored=unscored,
        as_published=not (unscored or about["departures"]) and len(items) == result.items,
        revision=about.get("revision"),
    )
    if len(items) < result.items:
        return score
    totals = {
        name: weighted_total(
            [*(weights[item] for item in items), *(each.get(name, 0) for each in left_out)],
            [*scores, *[None] * len(left_out)],
            about.get("biases", {}).get(name),
        )
        for name, weights in about["weights"].items()
    }
    if not score.weighted:
        totals["benchmark"] = weighted_total(
            *_by_instruction(list(items.values()))
            if score.by_instruction
            else ([1 / len(items)] * len(items), scores)
        )
    own, others = (
        totals["benchmark"],
        {name: each.value for name, each in totals.items() if name != "benchmark"},
    )
    return dataclasses.replace(
        score,
        benchmark_score=own.value,
        low=own.low,
        high=own.high,
        human_score=others.pop("human", None),
        human_scores=others,
        ranges={name: (each.least, each.most) for name, each in totals.items()},
    )


def _by_instruction(items: Sequence[_Item]) -> tuple[list[float], list[float | None]]:
    """Half of IFEval's score is the share of all single instructions that were followed."""
    checks = sum(each.checks for each in items)
    halves = [(0.5 / len(items), 0.5 * each.checks / checks) for each in items]
    scores = [
        (whole * (x.score or 0) + single * (x.partial or 0)) / (whole + single)
        for x, (whole, single) in zip(items, halves, strict=True)
    ]
    return list(map(sum, halves)), list(scores)
