"""Figures that several sections draw."""

from collections.abc import Iterable, Sequence

from talkbooth.ranking import Ranking
from talkbooth.study.reporting.document import Figure, sentences
from talkbooth.study.reporting.report import charts, panels
from talkbooth.study.reporting.result_tables.ranking import Parts


def hollow(provisional: Iterable[bool]) -> str:
    return "A hollow point is provisional." if any(provisional) else ""


def effects(
    name: str, title: str, note: str, rows: Sequence[tuple[str, float, float, float, bool]], unit: str
) -> Figure:
    """Each row is a name, a value, its interval, and whether it is provisional."""
    return Figure(
        name,
        title,
        sentences(note, hollow(row[-1] for row in rows)),
        charts.height_for(len(rows)),
        lambda canvas, label: charts.estimates(canvas, [(label(x[0]), *x[1:]) for x in rows], unit),
    )


def in_panels(
    name: str,
    title: str,
    note: str,
    drawn: Sequence[panels.FigurePanel],
    unit: str,
    order: Sequence[str] = (),
) -> Figure:
    height = panels.height_for(drawn)
    return Figure(
        name, title, note, height, lambda canvas, label: panels.draw(canvas, label, drawn, unit, order)
    )


def of_parts(name: str, title: str, parts: Parts, whole: Ranking) -> Figure:
    """Where a part's systems did not all meet, it shows the first group."""
    drawn = [
        panels.FigurePanel(heading, {x.name: (x.score, x.low, x.high) for x in part.models if x.group == 1})
        for heading, part in parts
    ]
    apart = any(model.group > 1 for _, part in parts for model in part.models)
    note = sentences(
        "Scores with 95% intervals, each part fitted alone. They are not corrected for their number.",
        "Systems that no votes link to the rest are left out." if apart else "",
    )
    order = [model.name for model in whole.models if any(model.name in panel.rows for panel in drawn)]
    return in_panels(name, title, note, drawn, "Bradley–Terry score (log-odds)", order)
