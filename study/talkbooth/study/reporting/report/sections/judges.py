"""How far the models that judged can be trusted, and whether arena and rubric agree."""

from collections.abc import Iterator

from talkbooth.study.analysis.diagnostics import EFFECT_UNITS
from talkbooth.study.base.wording import capital, listed
from talkbooth.study.reporting.document import Block, Paragraph, cautions
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.report.sections import figures
from talkbooth.study.reporting.result_tables import agreement

_GIVEN = {"text": "transcripts and cue notes", "sound": "the sound", "mixed": "the sound where it was kept"}


def judges(data: ReportData) -> Iterator[Block]:
    found = data.agreement
    if not found.judges:
        return
    given = data.study.rows(
        f"SELECT DISTINCT given FROM verdicts WHERE error IS NULL AND simulated = {found.simulated} ORDER BY 1 DESC"
    )
    source = f" from {listed([_GIVEN[form] for (form,) in given])}" if given else ""
    yield Paragraph(
        f"The stored trials were also judged{source} by {listed([each.name for each in found.judges])}. "
        "These verdicts are model-labelled, and are no part of the ranking or the ratings. Each pair was judged "
        "in both orders, and once however many people heard it."
    )
    yield from agreement.judges(found)
    for name in ("position", "length"):
        if effects := [
            (rater.name, each.estimate, each.low, each.high, each.provisional)
            for rater in agreement.raters_of(found)
            for each in (rater.bias.effects if rater.bias else ())
            if each.name == name
        ]:
            yield figures.effects(
                f"judge-{name}",
                f"{capital(name)} bias, of people and of judges",
                "Position and length are fitted together with the systems' scores, for each rater alone.",
                effects,
                f"Change in log-odds from {EFFECT_UNITS[name]}, with its 95% interval",
            )


def protocols(data: ReportData) -> Iterator[Block]:
    found = data.agreement
    yield from agreement.protocols(found)
    # Otherwise the judges' section has them.
    if found.protocols and not found.judges:
        yield from cautions(found.warnings)
