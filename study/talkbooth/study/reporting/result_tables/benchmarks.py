"""A benchmark's results as a table, which the terminal and the report both show."""

from talkbooth.study.analysis.benchmarks.results import METRICS, Result
from talkbooth.study.base.wording import capital, some
from talkbooth.study.reporting.result_tables.agreement import Sheet

NOTE = (
    "Intervals are over items. Wordings gives the lowest and the highest result among the prompts. Chance draws "
    "a label evenly, and majority always gives the commonest right answer."
)


def sheet_of(result: Result) -> Sheet:
    second = METRICS[result.task][1]
    headings = (
        "System",
        capital(result.metric),
        "95% interval",
        capital(second or ""),
        "Wordings",
        "Missing",
        "Failed",
        "With failures as wrong",
    )
    rows = [
        (
            x.name,
            _percent(x.value),
            _range(x.low, x.high),
            _percent(x.f1),
            _range(min(x.wordings), max(x.wordings)) if len(x.wordings) > 1 else "–",
            f"{x.missing:,}",
            _percent(x.failure_rate),
            _percent(x.value_with_failures),
        )
        for x in result.systems
    ]
    rows += [(f"({x.name})", _percent(x.value), "", _percent(x.f1), "", "", "", "") for x in result.baselines]
    wanted = {
        3: bool(second),
        4: any(len(x.wordings) > 1 for x in result.systems),
        7: any(x.failure_rate for x in result.systems),
    }
    shown = [column for column in range(len(headings)) if wanted.get(column, True)]
    facts = [
        result.task.replace("_", " ").replace("open", "open answers"),
        some(result.items, "synthetic item" if result.synthetic else "item"),
        *[f"model-labelled by {result.judge}"] * bool(result.judge),
    ]
    return Sheet(
        result.name,
        f"{result.name}: {', '.join(facts)}",
        "Lower is better." * (result.task == "transcription"),
        "l" + "r" * (len(shown) - 1),
        [headings[column] for column in shown],
        [[row[column] for column in shown] for row in rows],
    )


def _percent(value: float | None) -> str:
    return "–" if value is None else f"{value:.1%}"


def _range(low: float | None, high: float | None) -> str:
    return "–" if low is None or high is None else f"{100 * low:.1f} to {100 * high:.1f}"
