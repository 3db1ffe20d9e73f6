"""How reliably and how quickly each system answered."""

from collections.abc import Iterator

from talkbooth.study.analysis.findings import Trouble
from talkbooth.study.base.wording import some
from talkbooth.study.reporting.document import Block, Figure, Paragraph, ResultTable
from talkbooth.study.reporting.report import charts
from talkbooth.study.reporting.report.data import ReportData

_TIMES = """
SELECT competitor, count(*), median(nullif(length(text), 0)), quantile_cont(ready_s, [0.05, 0.25, 0.5, 0.75, 0.95]),
    median(done_s)
FROM (
    SELECT DISTINCT ON (reply) competitor, text, ready_s, done_s FROM internal.replies JOIN people USING (session)
    UNION ALL SELECT system, whole_text, NULL, NULL FROM conversation_turns JOIN people USING (session)
    WHERE speaker = 'assistant'
) GROUP BY competitor
"""


def replies(data: ReportData) -> Iterator[Block]:
    times = {system: rest for system, *rest in data.study.rows(_TIMES)}
    troubles = {each.system: each for each in data.analysis.troubles}
    names = [each.name for each in data.systems if each.name in times or each.name in troubles]
    if not names:
        return
    failed, stopped, cut = (
        sum(getattr(each, key) for each in troubles.values()) for key in ("failed", "stopped", "cut")
    )
    summary = "No reply failed, was stopped by the moderator, or was cut at the limit on length."
    if troubles:
        summary = (
            f"In all, {some(failed, 'reply', 'replies')} failed, the moderator stopped {stopped:,}, and the limit "
            f"on length cut {cut:,}. A failed or stopped reply voids that attempt, so it is not "
            "a loss in the scores. The verdict claims only what also holds if it is."
        )
    yield Paragraph(
        f"{summary} Practice and attention checks are included here, and a stored response counts once."
    )
    rows = []
    for name in names:
        trouble = troubles.get(name, Trouble(name, 0, 0, 0))
        given, length, ready, done = times.get(name, (0, None, [], None))
        counted = (f"{count:,}" for count in (given, trouble.failed, trouble.stopped, trouble.cut))
        seconds = (f"{value:.2f}" for value in (ready[2], ready[4], done)) if ready else "–––"
        rows.append((name, *counted, f"{length:,.0f}" if length else "–", *seconds))
    yield ResultTable(
        "replies",
        "Replies by system",
        "Length is the median in characters. Times are seconds from the end of the question: the median and "
        "the 95th percentile until the first phrase was ready, and the median until all of it was."
        + (" Hands-free replies have their times under “Timing and tasks”." if data.analysis.timing else ""),
        "lrrrrrrrr",
        ("System", "Replies", "Failed", "Stopped", "Cut", "Length", "First (s)", "95th (s)", "Whole (s)"),
        rows,
    )
    if spreads := {name: times[name][2] for name in names if name in times and times[name][2]}:
        yield Figure(
            "latency",
            "Latency by system",
            "The point is the median, the bar holds the middle half, and the line runs from the 5th to the 95th "
            "percentile. These are true times on the study's computer, where one system may have waited for "
            "the other, and not the times at which participants got the replies.",
            charts.height_for(len(spreads)),
            lambda canvas, label: charts.spreads(
                canvas, label, spreads, "Seconds until the first phrase was ready"
            ),
        )
