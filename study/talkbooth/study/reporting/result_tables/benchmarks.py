"""The systems' scores on static benchmarks."""

import itertools
from collections.abc import Iterator, Sequence

from talkbooth.study.analysis import benchmark_scores as results
from talkbooth.study.analysis.benchmark_scores import GROUPS, METRICS, Result
from talkbooth.study.base.wording import capital, interval, slug, some
from talkbooth.study.reporting.document import Cells, Paragraph, ResultTable, Shown, cautions, table
from talkbooth.study.reporting.result_tables.cells import percent


def findings(found: Sequence[Result]) -> Iterator[Shown]:
    yield from cautions(results.cautions(found))
    for group, own in itertools.groupby(enumerate(found, 1), lambda pair: pair[1].group):
        yield Paragraph(GROUPS[group], "heading")
        yield from (scores(slug("benchmark", str(place), each.name), each) for place, each in own)
    if found:
        yield Paragraph(
            "Intervals are over items. Wordings gives the lowest and the highest result among the prompts. Chance "
            "draws a label evenly, and majority always gives the commonest right answer.",
            "note",
        )


def scores(name: str, result: Result) -> ResultTable:
    metric, second = capital(result.metric), capital(METRICS[result.task][1] or "")
    failures = any(x.failure_rate for x in result.systems)
    rows: list[Cells] = [
        {
            "System": x.name,
            metric: percent(x.value) or "–",
            "95% interval": _range(x.low, x.high),
            second: percent(x.f1),
            "Wordings": _range(min(x.wordings), max(x.wordings)) if len(x.wordings) > 1 else None,
            "Missing": x.missing,
            "Failed": percent(x.failure_rate),
            "With failures as wrong": percent(x.value_with_failures) if failures else None,
        }
        for x in result.systems
    ]
    rows += [
        {"System": f"({x.name})", metric: percent(x.value), second: percent(x.f1)} for x in result.baselines
    ]
    task = result.task.replace("_", " ").replace("open", "open answers")
    items = some(result.items, "synthetic item" if result.synthetic else "item")
    judge = f", model-labelled by {result.judge}" if result.judge else ""
    note = "Lower is better." if result.task == "transcription" else ""
    return table(name, f"{result.name}: {task}, {items}{judge}", rows, note)


def _range(low: float | None, high: float | None) -> str:
    return "–" if low is None or high is None else interval(100 * low, 100 * high, 1)
