"""How far the models that judged can be trusted, and whether arena and rubric agree."""

import dataclasses
from collections.abc import Iterator

from talkbooth.study.analysis import EFFECT_UNITS
from talkbooth.study.base.wording import capital, listed
from talkbooth.study.reporting.document import Block, Figure, Paragraph, ResultTable
from talkbooth.study.reporting.report import charts
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.result_tables.agreement import raters_of, sheets_of, summary_of

_PROTOCOLS = "arena-rubric"
_GIVEN = {"text": "transcripts and cue notes", "sound": "the sound", "mixed": "the sound where it was kept"}


def judges(data: ReportData) -> Iterator[Block]:
    found = data.agreement
    if not found.judges:
        return
    given = data.scope.rows(
        f"SELECT DISTINCT given FROM verdicts WHERE error IS NULL AND simulated = {found.simulated} ORDER BY 1 DESC"
    )
    source = f" from {listed([_GIVEN[form] for (form,) in given])}" * bool(given)
    yield Paragraph(
        f"The stored trials were also judged{source} by {listed([each.name for each in found.judges])}. "
        "These verdicts are model-labelled, and are no part of the ranking or the ratings. Each pair was judged "
        "in both orders, and once however many people heard it."
    )
    yield from map(Paragraph, summary_of(dataclasses.replace(found, protocols=())))
    yield from (Paragraph(warning, "caution") for warning in found.warnings)
    for name in ("position", "length"):
        effects = [
            (rater.name, each.estimate, each.low, each.high, each.provisional)
            for rater in raters_of(found)
            for each in (rater.bias.effects if rater.bias else ())
            if each.name == name
        ]
        if effects:
            yield _figure(name, effects)
    yield from (ResultTable.of(sheet) for sheet in sheets_of(found) if not sheet.name.startswith(_PROTOCOLS))


def protocols(data: ReportData) -> Iterator[Block]:
    found = data.agreement
    if found.protocols:
        yield Paragraph(
            "A vote compares two systems and a rubric scores each alone, so the two can be checked against each "
            "other. Where the gap is small, they may differ by chance."
        )
        yield from map(Paragraph, summary_of(dataclasses.replace(found, judges=())))
        yield from (ResultTable.of(sheet) for sheet in sheets_of(found) if sheet.name.startswith(_PROTOCOLS))


def _figure(name: str, effects: list[tuple[str, float, float, float, bool]]) -> Figure:
    unit = f"Change in log-odds from {EFFECT_UNITS[name]}, with its 95% interval"
    return Figure(
        f"judge-{name}",
        f"{capital(name)} bias, of people and of judges",
        "Position and length are fitted together with the systems' scores, for each rater alone."
        + " A hollow point is provisional." * any(each[-1] for each in effects),
        charts.height_for(len(effects)),
        lambda canvas, label: charts.estimates(canvas, [(label(x[0]), *x[1:]) for x in effects], unit),
    )
