"""Rankings of parts of the votes, side by side."""

from collections.abc import Collection, Sequence

from talkbooth.ranking import Difference, Ranking
from talkbooth.study.analysis.failures import Lead
from talkbooth.study.analysis.findings import WeighedRanking
from talkbooth.study.analysis.ratings import MeanDifference
from talkbooth.study.base.wording import interval, number
from talkbooth.study.reporting.document import Figure, ResultTable
from talkbooth.study.reporting.report import panels

Parts = Sequence[tuple[str, Ranking]]

FAILED = "Failed is the share of a system's trials in which it failed or was stopped. "
_MOST_ACROSS = 3
_NOTE = "Scores with 95% intervals, each part fitted alone. They are not corrected for their number."


def told_apart(pair: Difference | MeanDifference, contested: Collection[Lead]) -> str:
    return (
        "Not with failures" if (pair.first, pair.second) in contested else "Yes" if pair.separated else "No"
    )


def parts_figure(name: str, title: str, parts: Parts, whole: Ranking) -> Figure:
    """Where a part's systems did not all meet, it shows the first group."""
    drawn = [
        panels.FigurePanel(
            heading, {x.name: (x.score, x.low, x.high) for x in ranking.models if x.group == 1}
        )
        for heading, ranking in parts
    ]
    order = [model.name for model in whole.models if any(model.name in panel.rows for panel in drawn)]
    return Figure(
        name,
        title,
        _NOTE + " Systems that no votes link to the rest are left out." * _has_groups(parts),
        panels.height_for(drawn),
        lambda canvas, label: panels.draw(canvas, label, drawn, "Bradley–Terry score (log-odds)", order),
    )


def parts_table(
    name: str, title: str, parts: Parts, whole: Ranking, *, more: str = "", folded: bool = False
) -> ResultTable:
    systems, names = [model.name for model in whole.models], [heading for heading, _ in parts]
    cells = [
        [_cell(ranking, system) + _failed(ranking, system) for system in systems] for _, ranking in parts
    ]
    sizes = [f"{ranking.votes:,} by {ranking.participants or 0:,}" for _, ranking in parts]
    note = (
        _NOTE
        + more
        + " † Provisional." * any("†" in cell for row in cells for cell in row)
        + " Scores in different groups cannot be compared." * _has_groups(parts)
    )
    if len(parts) <= _MOST_ACROSS:
        rows = [*zip(systems, *cells, strict=True), ("Votes by participants", *sizes)]
        return ResultTable(name, title, note, "l" + "r" * len(parts), ("System", *names), rows, folded=folded)
    rows = [
        (*((part, size) if not row else ("", "")), system, cell)
        for part, size, own in zip(names, sizes, cells, strict=True)
        for row, (system, cell) in enumerate(zip(systems, own, strict=True))
    ]
    headings = ("Part", "Votes by participants", "System", "Score")
    return ResultTable(name, title, note, "lllr", headings, rows, folded=folded)


def _has_groups(parts: Parts) -> bool:
    return any(model.group > 1 for _, ranking in parts for model in ranking.models)


def _failed(ranking: Ranking, name: str) -> str:
    """A topic has no failures of its own, as a trial that failed has no transcript."""
    rates = ranking.failures if isinstance(ranking, WeighedRanking) else ()
    return "".join(f", {each} failed" for each in rates if each.system == name and each.failed)


def _cell(ranking: Ranking, name: str) -> str:
    for model in ranking.models:
        if model.name == name:
            group = f", group {model.group}" * (ranking.models[-1].group > 1)
            return (
                f"{number(model.score)} ({interval(model.low, model.high)}){group}{' †' * model.provisional}"
            )
    return "–"
