"""Who took part, and what they said. Nobody's id appears in a report."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator

from talkbooth.study.base.wording import part_of, some
from talkbooth.study.reporting.document import Block, Figure, Paragraph, Quote, Quotes, ResultTable, sentences
from talkbooth.study.reporting.report import charts
from talkbooth.study.reporting.report.data import COUNTED, SMALLEST_GROUP, ReportData

_FATES = f"""
SELECT CASE
    WHEN slot IS NULL THEN if(outcome IN ('declined', 'screened_out', 'quota_full'), outcome, 'left_early')
    WHEN excluded THEN 'excluded'
    WHEN NOT {COUNTED} THEN 'no_votes'
    ELSE coalesce(outcome, 'unfinished') END, count(*)
FROM offered GROUP BY ALL
"""
_BEFORE = {
    "declined": "Declined to take part",
    "screened_out": "Screened out",
    "quota_full": "Quota was full",
    "left_early": "Stopped before the trials",
}
_AFTER = {"excluded": "Excluded by the investigator", "no_votes": "Gave nothing that counts"}
_RANKED = {
    "completed": "Completed the session",
    "dropped_out": "Dropped out",
    "unfinished": "Not yet finished",
}
# One person can withdraw both at a station and at home.
_WITHDRAWN = "(SELECT DISTINCT unnest(details ->> '$.sessions[*]') FROM log WHERE kind = 'withdrawn')"
_SAMPLE = 2


def flow(data: ReportData) -> Iterator[Block]:
    fates = Counter(dict(data.study.rows(_FATES)))
    # A tombstone does not say what kind of session it was, so withdrawals stand outside the flow.
    withdrawn = 0 if data.analysis.simulated else data.count(_WITHDRAWN)
    pilots = 0 if data.analysis.simulated else data.count("sessions WHERE kind = 'pilot'")
    gone = some(withdrawn, "person", "people")
    others = sentences(
        f"{gone} withdrew, and their data was erased from the record." if withdrawn else "",
        f"Pilot sessions, which never count: {pilots:,}." if pilots else "",
    )
    if not fates:
        yield Paragraph(sentences("There are no sessions to report on.", others))
        return
    began = fates.total() - sum(fates[key] for key in _BEFORE)
    ranked = sum(fates[key] for key in _RANKED)
    steps = [
        ("Began a session", fates.total(), _BEFORE),
        ("Began the trials", began, _AFTER),
        ("In the analysis", ranked, _RANKED),
    ]
    everyone = some(fates.total(), "person", "people")
    summary = f"Of {everyone} who began a session, {ranked:,} gave a {data.given} that counts."
    if partial := ranked - fates["completed"]:
        summary += f" Among them {'is' if partial == 1 else 'are'} {partial:,} who did not finish."
    yield Paragraph(f"{summary} {others} They are in none of these figures." if others else summary)
    stages = [
        (
            f"{name} (n = {count:,})",
            [f"{words} (n = {fates[key]:,})" for key, words in leavers.items() if fates[key]],
        )
        for name, count, leavers in steps
    ]
    stages[-1] = stages[-1][0], []
    yield Figure(
        "flow",
        "Participant flow",
        "From the first screen to the analysis.",
        2.6,
        lambda canvas, _: charts.flow(canvas, stages),
    )
    yield ResultTable(
        "flow",
        "Participant flow as a table",
        "",
        "llr",
        ("Stage", "Of whom", "People"),
        [
            row
            for name, count, parts in steps
            for row in (
                (name, "", f"{count:,}"),
                *(("", words, f"{fates[key]:,}") for key, words in parts.items() if fates[key]),
            )
        ],
        folded=True,
    )
    yield from _counted(data)
    yield from _background(data, ranked)


def _counted(data: ReportData) -> Iterator[ResultTable]:
    votes = {each.description: each.votes for each in data.left_out}
    trials = {each.description: each.trials for each in data.ratings_left_out}
    for name, title, first, counted, left_out in (
        ("votes", "Votes", "Cast", data.analysis.ranking.votes, votes),
        ("rated-trials", "Rated trials", "Rated", data.rated, trials),
    ):
        if total := counted + sum(left_out.values()):
            rows = {
                first: total,
                **{f"Left out, {why}": n for why, n in left_out.items()},
                "Counted": counted,
            }
            yield ResultTable(
                name,
                f"{title} given and counted",
                "Each is listed under the first cause that applies.",
                "lrr",
                (title, "Number", "Share"),
                [(words, f"{count:,}", f"{count / total:.1%}") for words, count in rows.items()],
            )


def _background(data: ReportData, ranked: int) -> Iterator[ResultTable]:
    answers = data.study.rows(
        f"SELECT question, answer, count(*) FROM answers JOIN people USING (session) WHERE {COUNTED} GROUP BY ALL"
    )
    counts = {(question, answer): count for question, answer, count in answers}
    rows = []
    for question in data.settings.screening if data.settings and ranked >= SMALLEST_GROUP else ():
        given = [(choice, counts.get((question.id, choice), 0)) for choice in question.choices]
        for row, (choice, count) in enumerate(each for each in given if each[1]):
            rows.append(("" if row else question.prompt.text, choice, part_of(count, ranked)))
    if rows:
        note = "Answers to the screening questions that offered choices."
        yield ResultTable(
            "background",
            "The participants in the analysis",
            note,
            "llr",
            ("Question", "Answer", "People"),
            rows,
        )


def reasons(data: ReportData) -> Iterator[Block]:
    given = "votes JOIN people USING (session) WHERE left_out IS NULL AND trim(reason_text) != ''"
    total = data.count(given)
    if not total:
        return
    rows = data.study.rows(
        f"SELECT model_a, model_b, winner, question, reason_text, reason_spoken, session, trial FROM {given} AND quotes"
    )
    if not rows:
        yield Paragraph(
            f"Participants gave {some(total, 'reason')}. None is quoted, for want of their consent."
        )
        return
    # A fixed shuffle: no one picks the examples, and one person's words do not stand together.
    rows.sort(key=lambda row: hashlib.sha256(repr(row[-2:]).encode()).digest())
    yield Paragraph(
        f"Participants gave {some(total, 'reason')} for votes that count, and {len(rows):,} may be quoted. "
        "The examples are drawn at random from each system's wins, fuller ones first. Spoken reasons are "
        "machine transcripts."
    )
    quoted: list[tuple[str | None, Quote]] = []
    for a, b, winner, question, words, spoken, *_ in rows:
        best, other = (b, a) if winner == "model_b" else (a, b)
        outcomes = {"tie": f"{a} and {b} about the same", "both_bad": f"{a} and {b} both bad"}
        context = outcomes.get(winner, f"{best} over {other}") + (", spoken" if spoken else "")
        context += f". A, the first, was {a}, and B, the second, was {b}"
        quoted.append((None if winner in outcomes else best, Quote(words, context, question)))
    examples: list[Quote] = []
    for system in data.systems:
        wins = sorted(
            (quote for name, quote in quoted if name == system.name), key=lambda x: len(x.words) < 25
        )
        examples += itertools.islice({quote.words: quote for quote in wins}.values(), _SAMPLE)
    if examples:
        yield Quotes("Examples", examples)
    yield Quotes(f"Every quotable reason ({len(quoted):,})", [quote for _, quote in quoted], folded=True)
