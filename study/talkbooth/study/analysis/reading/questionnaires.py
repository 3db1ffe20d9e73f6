"""The scores of a study's questionnaires, and how reliable their subscales are."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from talkbooth.ranking.ratings.consistency import Consistency, consistency
from talkbooth.study.analysis.reading.study_reader import StudyReader
from talkbooth.study.base.wording import some

# An item with a range that is in no subscale stands for itself.
_SCORES = """
WITH scored AS (
    SELECT questionnaire, subscale AS measure, NULL AS text, items, score, "least", "most", system, left_out, simulated,
        session, block, trial, attempt
    FROM questionnaire_scores
    UNION ALL
    SELECT questionnaire, item, text, 1, value, "least", "most", system, left_out, simulated,
        session, block, trial, attempt
    FROM questionnaire_answers ANTI JOIN internal.subscale_items USING (session, questionnaire, item)
    WHERE value IS NOT NULL AND "least" IS NOT NULL
)
SELECT questionnaire, measure, text, items, score, "least", "most", system, left_out, session, trial, attempt,
    coalesce(a.block, s.block)
FROM scored s LEFT JOIN internal.assignments a USING (session, trial)
WHERE simulated = ? ORDER BY questionnaire, text IS NOT NULL, measure, session, trial, attempt
"""
_FORMS = """
SELECT questionnaire, subscale, items, session, list(share ORDER BY item) FROM internal.subscale_items
WHERE simulated = ? AND left_out IS NULL AND (system IS NOT NULL) = ?
GROUP BY questionnaire, subscale, items, session, block, trial, attempt HAVING count(share) = items ORDER BY ALL
"""


class Score(NamedTuple):
    """One person's, on one subscale or lone item. `place` is the session, trial and block, and no item."""

    name: str
    text: str
    value: float
    least: float
    most: float
    system: str | None
    left_out: str | None
    place: tuple[str, int, int, None]
    attempt: int


def name_of(questionnaire: str, measure: str) -> str:
    return measure if measure.casefold() == questionnaire.casefold() else f"{questionnaire} {measure}"


def scores(study: StudyReader) -> Iterator[Score]:
    for form, measure, text, items, *values, session, trial, attempt, block in study.rows(
        _SCORES, study.simulated
    ):
        value, least, most, system, left_out = values
        words = text or f"The score on {some(items, 'item')}"
        least, most = (int(each) if each.is_integer() else each for each in (least, most))
        yield Score(
            name_of(form, measure),
            words,
            value,
            least,
            most,
            system,
            left_out,
            (session, trial, block, None),
            attempt,
        )


def consistencies(study: StudyReader, *, of_systems: bool) -> Iterator[Consistency]:
    """Of the questionnaires about each system, or else of the others."""
    for (form, subscale, _), own in itertools.groupby(
        study.rows(_FORMS, study.simulated, of_systems), lambda x: x[:3]
    ):
        rows = list(own)
        yield consistency(name_of(form, subscale), [row[4] for row in rows], len({row[3] for row in rows}))
