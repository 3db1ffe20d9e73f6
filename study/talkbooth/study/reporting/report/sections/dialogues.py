"""The ranking for each dimension, and how replies and scores change from turn to turn."""

from collections import defaultdict
from collections.abc import Iterator

from talkbooth.study.base.wording import capital
from talkbooth.study.reporting.document import Block, Figure, Paragraph, ResultTable
from talkbooth.study.reporting.report import charts
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.report.sections import figures
from talkbooth.study.reporting.result_tables import ranking

# A stored response counts once, however many people heard it.
_LENGTHS = """
SELECT competitor, turn, avg(length(text)), count(*) FROM (
    SELECT DISTINCT ON (reply) competitor, turn, text
    FROM internal.replies JOIN people USING (session)
    WHERE status = 'voted' AND NOT extra AND NOT excluded AND text != ''
) GROUP BY ALL ORDER BY ALL
"""


def dimensions(data: ReportData) -> Iterator[Block]:
    whole = data.analysis.ranking
    for split in data.analysis.splits:
        if split.by == "dimension":
            parts = [(capital(part.value or "no dimension"), part.ranking) for part in split.parts]
            yield figures.of_parts("dimensions", "Scores by dimension", parts, whole)
            yield ranking.parts("dimensions", "Scores by dimension", parts, whole.warnings, folded=False)


def turns(data: ReportData) -> Iterator[Block]:
    rows = data.study.rows(_LENGTHS)
    if all(turn == 1 for _, turn, _, _ in rows):
        return
    lengths: dict[str, dict[int, float]] = defaultdict(dict)
    for system, turn, length, _ in rows:
        lengths[system][turn] = length
    yield Paragraph(
        "Later turns come from the longer dialogues alone, so a change may be due to which those are."
    )
    yield Figure(
        "turn-lengths",
        "Reply length by turn",
        "",
        2.6,
        lambda canvas, label: charts.lines(canvas, label, lengths, "Turn", "Mean length in characters"),
    )
    yield ResultTable(
        "turn-lengths",
        "Reply length by turn",
        "A stored response counts once, however many people heard it.",
        "lrrr",
        ("System", "Turn", "Mean characters", "Replies"),
        [(system, str(turn), f"{length:,.0f}", f"{count:,}") for system, turn, length, count in rows],
        folded=True,
    )
    split = next((each for each in data.analysis.splits if each.by == "turn"), None)
    if split:
        parts, whole = ranking.parts_of(split), data.analysis.ranking
        yield figures.of_parts("turn-scores", "Scores by the turns that a vote judged", parts, whole)
        yield ranking.parts("turn-scores", "Scores by turn", parts, whole.warnings)
    elif data.analysis.ranking.votes:
        yield Paragraph("Every vote judged the same turns, so there is no score by turn.")
