"""The systems' scores on static benchmarks."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from talkbooth.study.analysis import benchmark_scores as results
from talkbooth.study.analysis.benchmark_scores import GROUPS, METRICS, Result
from talkbooth.study.analysis.published_scores import PublishedScore
from talkbooth.study.base.wording import capital, interval, slug, some
from talkbooth.study.design.benchmark_source import source_of
from talkbooth.study.design.study_file import settings_in
from talkbooth.study.reporting.document import (
    Cells,
    Paragraph,
    ResultTable,
    Shown,
    cautions,
    sentences,
    table,
)
from talkbooth.study.reporting.result_tables.cells import percent

_BASELINES = (
    "Wordings gives the lowest and the highest result among the prompts. Chance draws a label evenly, and majority "
    "always gives the commonest right answer."
)
_WEIGHTED = (
    "The benchmark score and the human score use the set's own weights, with a failure as 0. Where some items could "
    "not be scored, a range gives the least and the most that they could add up to."
)


def listing(folder: Path) -> Iterator[ResultTable]:
    """The study's benchmarks, whether or not they have been run."""
    settings, rows = settings_in(folder), list[Cells]()
    for each in settings.benchmarks if settings else ():
        source = source_of(folder / each.items) if each.task == "published" else None
        own = [x.items for x in source.benchmarks if x.name == each.name] if source else []
        rows.append(
            {
                "Benchmark": each.title,
                "From": f"{source.title}, revision {source.revision[:14]}" if source else each.items,
                "Licence": source.licence.partition(". ")[0] if source else None,
                "Items": own[0] if own else None,
            }
        )
    yield table("benchmark-sets", "The study's benchmarks", rows, words=3)


def findings(found: Sequence[Result], totals: Sequence[PublishedScore] = ()) -> Iterator[Shown]:
    yield from cautions(results.cautions(found))
    for group, own in itertools.groupby(enumerate(found, 1), lambda pair: pair[1].group):
        yield Paragraph(GROUPS[group], "heading")
        for place, each in own:
            mine = [x for x in totals if x.set == each.name]
            yield scores(slug("benchmark", str(place), each.name), each, mine)
    if found:
        how = _BASELINES if any(each.baselines for each in found) else ""
        yield Paragraph(sentences("Intervals are over items.", how), "note")


def scores(name: str, result: Result, totals: Sequence[PublishedScore] = ()) -> ResultTable:
    by_system = {each.system: each for each in totals}
    metric, second = capital(result.metric), capital(METRICS[result.task][1] or "")
    failures = any(x.failure_rate for x in result.systems)
    rows: list[Cells] = [
        {
            "System": x.name,
            **_totals(by_system.get(x.name)),
            metric: percent(x.value) or "–",
            "95% interval": _range(x.low, x.high),
            second: percent(x.f1),
            "Wordings": _range(min(x.wordings), max(x.wordings)) if len(x.wordings) > 1 else None,
            "Missing": x.missing,
            "No answer found": x.unparsed if result.task == "published" else None,
            "Failed": percent(x.failure_rate),
            "With failures as wrong": percent(x.value_with_failures) if failures else None,
        }
        for x in result.systems
    ]
    rows += [
        {"System": f"({x.name})", metric: percent(x.value), second: percent(x.f1)} for x in result.baselines
    ]
    task = result.source or result.task.replace("_", " ").replace("open", "open answers")
    items = some(result.items, "synthetic item" if result.synthetic else "item")
    judge = f", model-labelled by {result.judge}" if result.judge else ""
    note = "Lower is better." if result.task == "transcription" else ""
    if any(each.weighted for each in totals):
        note = _WEIGHTED
    return table(name, f"{result.name}: {task}, {items}{judge}", rows, note)


def _totals(total: PublishedScore | None) -> Cells:
    """The set's own totals, where they are more than the mean."""
    if total is None or not total.ranges:
        return {}
    written = {
        name: f"{least:.1%}" if least == most else f"{least:.1%} to {most:.1%}"
        for name, (least, most) in total.ranges.items()
    }
    if total.weighted:
        return {"Benchmark score": written["benchmark"], "Human score": written.get("human")}
    return {"With single instructions": written["benchmark"]} if total.by_instruction else {}


def _range(low: float | None, high: float | None) -> str:
    return "–" if low is None or high is None else interval(100 * low, 100 * high, 1)
