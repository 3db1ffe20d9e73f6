"""What participants answered apart from the trials: questionnaires, and the closing questions."""

import hashlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from talkbooth.ranking.ratings.scores import scale_scores
from talkbooth.study.analysis.reading import questionnaires as reading
from talkbooth.study.base.wording import number, part_of, slug, some
from talkbooth.study.design.questionnaires import ChoiceItem, Questionnaire, RowItem, TextItem, wording_of
from talkbooth.study.reporting.document import Block, Cells, Paragraph, Quote, Quotes, table
from talkbooth.study.reporting.report.data import COUNTED, SMALLEST_GROUP, ReportData
from talkbooth.study.reporting.result_tables import cells, ratings

_GIVEN = f"""
SELECT questionnaire, item, coalesce(system, 'Block ' || block), answer, value, chosen, spoken, quotes, session
FROM questionnaire_answers JOIN people USING (session) WHERE left_out IS NULL AND answer IS NOT NULL AND {COUNTED}
ORDER BY system, block
"""
_CLOSING = f"""
SELECT question, answer, spoken, quotes, session FROM answers JOIN people USING (session)
WHERE answer IS NOT NULL AND {COUNTED}
"""


def questionnaires(data: ReportData) -> Iterator[Block]:
    given = defaultdict(list)
    for form, item, *row in data.study.rows(_GIVEN):
        given[form, item].append(row)
    if not given or data.settings is None:
        return
    if data.analysis.ratings and any(each.bottom is not None for each in data.record.counted_ratings):
        yield Paragraph("The scores of questionnaires about each system are compared under Ratings.")
    yield _standing_alone(data)
    yield ratings.reliability(
        "questionnaire-reliability", list(reading.consistencies(data.study, of_systems=False))
    )
    for place, form in enumerate(data.settings.questionnaires, 1):
        rows = [row for item in form.items for row in _item_rows(form, item, given[form.id, item.id])]
        note = "Counts are of those in the analysis. A reversed item is shown as it was answered."
        yield table(
            slug("questionnaire", str(place), form.id), f"{form.id}, item by item", rows, note, words=2
        )
        for item in form.items:
            if isinstance(item, TextItem):
                yield from _quoted(
                    item.prompt.text, [(x[1], x[4], x[5], x[6], x[0]) for x in given[form.id, item.id]]
                )


def _standing_alone(data: ReportData) -> Block:
    counted = {session for (session,) in data.study.rows(f"SELECT session FROM people WHERE {COUNTED}")}
    scores = [
        x for x in reading.scores(data.study) if not x.system and not x.left_out and x.place[0] in counted
    ]
    found = scale_scores(
        [f"Block {x.place[2]}" for x in scores],
        [x.name for x in scores],
        [x.value for x in scores],
        [x.most for x in scores],
        rater=[x.place[0] for x in scores],
        bottom=[x.least for x in scores],
    )
    rows: Iterator[Cells] = (
        {
            "Score": f"{each.name} ({each.bottom:g} to {each.top:g})",
            "Asked in": mean.name,
            "Mean": number(mean.mean, each.digits),
            "95% interval": cells.span(mean.low, mean.high, each.digits),
            "People": mean.participants,
        }
        for each in found
        for mean in sorted(each.systems, key=lambda mean: int(mean.name.split()[1]))
    )
    return table("questionnaire-scores", "Scores of the questionnaires about no one system", rows, words=2)


def _item_rows(form: Questionnaire, item: Any, given: Sequence[Any]) -> Iterator[Cells | Paragraph]:
    if isinstance(item, TextItem) or not given:
        return
    yield Paragraph(f"{item.id}: {wording_of(item)}", "heading")
    for whom, group in itertools.groupby(given, lambda row: row[0]):
        own = list(group)
        values = [row[2] for row in own if row[2] is not None]
        if isinstance(item, ChoiceItem):
            counts = Counter(choice for row in own for choice in row[3] or [row[1]])
            spread = "; ".join(f"{choice}: {counts[choice]}" for choice in item.choices if counts[choice])
        elif isinstance(item, RowItem):
            points = enumerate(form.points_of(item), start=1)
            spread = "; ".join(f"{words or n}: {values.count(n)}" for n, words in points if n in values)
        else:
            spread = f"From {min(values):g} to {max(values):g}" if values else ""
        mean = number(sum(values) / len(values)) if values else None
        yield {"About": whom, "Answers": spread, "Mean": mean, "Given": len(own)}


def closing(data: ReportData) -> Iterator[Block]:
    given = defaultdict(list)
    for question, *row in data.study.rows(_CLOSING):
        given[question].append(row)
    asked = data.settings.closing if data.settings else ()
    rows: list[Cells] = []
    for question in asked:
        counts = Counter(row[0] for row in given[question.id])
        chosen = [choice for choice in question.choices if counts[choice]]
        rows += [
            {
                "Question": "" if at else question.prompt.text,
                "Answer": x,
                "People": part_of(counts[x], counts.total()),
            }
            for at, x in enumerate(chosen)
        ]
    if data.participants >= SMALLEST_GROUP:
        yield table("closing", "Closing questions with choices", rows, words=2)
    elif rows:
        yield Paragraph(f"Closing choices are counted once there are {SMALLEST_GROUP} participants.", "note")
    for question in (each for each in asked if not each.choices):
        yield from _quoted(question.prompt.text, [(*row, "") for row in given[question.id]])


def _quoted(question: str, given: Sequence[Any]) -> Iterator[Block]:
    """From each answer's words, whether it was spoken and may be quoted, its session, and what it is about."""
    allowed = sorted(
        (x for x in given if x[2]), key=lambda x: hashlib.sha256(repr((question, x[3:])).encode()).digest()
    )
    if given:
        yield Paragraph(
            f"“{question}” got {some(len(given), 'answer')}, of which {len(allowed):,} may be quoted."
        )
    if allowed:
        quotes = [
            Quote(x[0], ", ".join(filter(None, (x[4], "spoken" if x[1] else "typed"))), None) for x in allowed
        ]
        yield Quotes(question, quotes, folded=len(quotes) > 6)
