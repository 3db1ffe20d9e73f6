"""The tables of an export that hold questionnaires and the codes of reasons."""

from talkbooth.study.analysis.reading.study_reader import StudyReader
from talkbooth.study.reporting.export.tables import (
    ATTEMPT,
    CAUSES,
    CHANGES,
    TRIAL,
    WHO,
    Column,
    ExportTable,
    queried,
)

_SITTING = (
    WHO,
    Column("questionnaire", "text", "The questionnaire's id in the study."),
    Column("block", "integer", "The number of its block, from 1."),
    Column("system", "text", "The system that it is about, as named in votes, if any."),
    Column("trial", "integer", "The last trial with that system before it."),
    Column("left_out", "text", f"Empty if it counts, or else why not: {CAUSES}."),
)
_TABLES = (
    (
        "questionnaire_answers",
        "One row for each item of a questionnaire that was answered or skipped.",
        "questionnaire_answers JOIN people USING (session) "
        "WHERE shares ORDER BY session, block, trial, attempt, answered_at",
        (
            *_SITTING,
            Column("item", "text", "The item's id."),
            Column(
                "kind", "text", "likert, differential, single, multiple, number, slider or text.", "item_kind"
            ),
            Column("text", "text", "The item as it was shown."),
            Column(
                "answer",
                "text",
                "Empty if skipped. Several choices have semicolons between them. "
                "Free text is empty without consent to quote.",
                "if(quotes OR item_kind != 'text', answer, NULL)",
            ),
            Column(
                "value",
                "number",
                "A point from 1 or a number, as given. A reversed item is not turned round.",
            ),
            Column("spoken", "boolean", "The answer was spoken, and this is a machine's transcript."),
            CHANGES,
        ),
    ),
    (
        "questionnaire_scores",
        "One row for each subscale of a questionnaire that was filled in.",
        "questionnaire_scores JOIN people USING (session) "
        "WHERE shares ORDER BY session, block, trial, attempt, subscale",
        (
            *_SITTING,
            Column("subscale", "text", "The subscale's id."),
            Column(
                "score", "number", "The mean of its items, with reversed ones turned round, on its own range."
            ),
            Column("least", "number", "The lowest score that it can have.", '"least"'),
            Column("most", "number", "The highest.", '"most"'),
            Column("answered", "integer", "How many of its items were answered."),
        ),
    ),
    (
        "reason_codes",
        "One row for each code of a reason. A reason that was given no code has one row with none.",
        "(SELECT *, unnest(if(len(codes) > 0, codes, [NULL])) AS code FROM reason_codes) JOIN people USING (session) "
        "WHERE shares ORDER BY session, trial, attempt, code",
        (
            WHO,
            TRIAL,
            ATTEMPT,
            Column("code", "text", "The code's id in the study's codebook."),
            Column(
                "labelled_by",
                "text",
                "investigator, or model for a model-labelled code that nobody has confirmed.",
            ),
        ),
    ),
)


def answer_tables(study: StudyReader) -> list[ExportTable]:
    """Only those that have a row."""
    return [table for each in _TABLES if (table := queried(study, *each)).rows]
