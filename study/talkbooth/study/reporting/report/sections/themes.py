"""The topics of the questions, and the codes of the reasons."""

from collections import Counter
from collections.abc import Iterator

from talkbooth.study.analysis.themes.coding import count_codes, reasons_in
from talkbooth.study.base.wording import part_of, some
from talkbooth.study.design.codebook import NO_CODE
from talkbooth.study.reporting.document import Block, Figure, Paragraph, ResultTable
from talkbooth.study.reporting.report import charts
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.report.parts import parts_figure, parts_table

_WINS = """
SELECT if(winner = 'model_a', model_a, model_b), codes
FROM votes JOIN people USING (session) JOIN reason_codes USING (session, trial, attempt)
WHERE left_out IS NULL AND winner IN ('model_a', 'model_b')
"""


def topics(data: ReportData) -> Iterator[Block]:
    found = data.topics
    if found is None:
        return
    yield Paragraph(
        f"The {found.questions:,} questions were sorted into {len(found.topics)} topics by k-means on their MiniLM "
        f"embeddings (silhouette {found.silhouette:.2f}). The topics are model-labelled. Their words and examples "
        "come only from questions that may be quoted."
    )
    yield from (Paragraph(warning, "caution") for warning in found.warnings)
    shares = {
        f"Topic {x.number}" + f": {', '.join(x.words[:2])}" * bool(x.words): [x.share] for x in found.topics
    }
    yield Figure(
        "topics",
        "Topics by their share of the questions",
        "",
        charts.height_for(len(shares)),
        lambda canvas, label: charts.bars(canvas, label, shares, "Share of the questions (%)"),
    )
    yield ResultTable(
        "topics",
        "Topics",
        "The examples are the questions nearest to each topic's centre.",
        "llrl",
        ("Topic", "Words", "Questions", "Examples"),
        [
            (
                str(x.number),
                ", ".join(x.words) or "–",
                part_of(x.questions, found.questions),
                " · ".join(x.examples) or "–",
            )
            for x in found.topics
        ],
    )
    if parts := [(f"Topic {x.number}", x.ranking) for x in found.topics if x.ranking.models]:
        yield parts_figure("topic-scores", "Scores by topic", parts, data.analysis.ranking)
        yield parts_table("topic-scores", "Scores by topic", parts, data.analysis.ranking, folded=True)


def codes(data: ReportData) -> Iterator[Block]:
    reasons = reasons_in(data.scope.db, simulated=data.scope.simulated)
    by = Counter(each.labelled_by for each in reasons)
    counts, coded = count_codes(reasons), len(reasons) - by[None]
    if not coded:
        return
    yield Paragraph(
        f"Of {some(len(reasons), 'reason')}, the investigator has confirmed the codes of {by['investigator']:,}. "
        + f"Those of {by['model']:,} are model-labelled, and nobody has checked them. " * bool(by["model"])
        + f"Not coded: {by[None]:,}. " * bool(by[None])
        + "A reason can have several codes."
    )
    shares = {x.code: [x.confirmed / coded, x.model_labelled / coded] for x in counts}
    yield Figure(
        "codes",
        "Reasons by code",
        f"“{NO_CODE}” means that no code fits." * (NO_CODE in shares),
        charts.height_for(len(shares)) + 0.3,
        lambda canvas, label: charts.bars(
            canvas, label, shares, "Share of the coded reasons (%)", ("Confirmed", "Model-labelled")
        ),
    )
    yield ResultTable(
        "codes",
        "Reasons by code",
        "",
        "lrrr",
        ("Code", "Share", "Confirmed", "Model-labelled"),
        [(x.code, f"{x.share:.0%}", f"{x.confirmed:,}", f"{x.model_labelled:,}") for x in counts],
    )
    wins = data.scope.rows(_WINS)
    totals = Counter(system for system, _ in wins)
    given = Counter((system, code) for system, own in wins for code in own or [NO_CODE])
    if systems := [each.name for each in data.systems if each.name in totals]:
        yield ResultTable(
            "codes-by-system",
            "Why each system won",
            "Of its wins with a coded reason." + " Model-labelled codes are included." * bool(by["model"]),
            "llr",
            ("Winner", "Code", "Wins"),
            [
                ("" if place else system, x.code, part_of(given[system, x.code], totals[system]))
                for system in systems
                for place, x in enumerate(counts)
            ],
            folded=True,
        )
