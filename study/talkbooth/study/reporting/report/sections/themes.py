"""The topics of the questions, and the codes of the reasons."""

from collections import Counter
from collections.abc import Iterator

from talkbooth.study.analysis.themes.coding import count_codes, reasons_in
from talkbooth.study.base.wording import part_of
from talkbooth.study.design.codebook import NO_CODE
from talkbooth.study.reporting.document import Block, Figure, ResultTable, sentences
from talkbooth.study.reporting.report import charts
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.report.sections import figures
from talkbooth.study.reporting.result_tables import themes

_WINS = """
SELECT if(winner = 'model_a', model_a, model_b), codes
FROM votes JOIN people USING (session) JOIN reason_codes USING (session, trial, attempt)
WHERE left_out IS NULL AND winner IN ('model_a', 'model_b')
"""


def topics(data: ReportData) -> Iterator[Block]:
    found = data.topics
    if found is None:
        return
    yield from themes.topics(found, folded=True)
    shares = {
        f"Topic {x.number}: {', '.join(x.words[:2])}".removesuffix(": "): [x.share] for x in found.topics
    }
    yield Figure(
        "topics",
        "Topics by their share of the questions",
        "",
        charts.height_for(len(shares)),
        lambda canvas, label: charts.bars(canvas, label, shares, "Share of the questions (%)"),
    )
    if parts := themes.topic_rankings(found):
        yield figures.of_parts("topic-scores", "Scores by topic", parts, data.analysis.ranking)


def codes(data: ReportData) -> Iterator[Block]:
    reasons = reasons_in(data.record)
    by = Counter(each.labelled_by for each in reasons)
    counts, coded = count_codes(reasons), len(reasons) - by[None]
    if not coded:
        return
    yield from themes.codes(reasons)
    shares = {x.code: [x.confirmed / coded, x.model_labelled / coded] for x in counts}
    yield Figure(
        "codes",
        "Reasons by code",
        "",
        charts.height_for(len(shares)) + 0.3,
        lambda canvas, label: charts.bars(
            canvas, label, shares, "Share of the coded reasons (%)", ("Confirmed", "Model-labelled")
        ),
    )
    wins = data.study.rows(_WINS)
    totals = Counter(system for system, _ in wins)
    given = Counter((system, code) for system, own in wins for code in own or [NO_CODE])
    if systems := [each.name for each in data.systems if each.name in totals]:
        yield ResultTable(
            "codes-by-system",
            "Why each system won",
            sentences(
                "Of its wins with a coded reason.",
                "Model-labelled codes are included." if by["model"] else "",
            ),
            "llr",
            ("Winner", "Code", "Wins"),
            [
                ("" if place else system, x.code, part_of(given[system, x.code], totals[system]))
                for system in systems
                for place, x in enumerate(counts)
            ],
            folded=True,
        )
