"""The tables of an export. Only the columns listed here ever leave, and the codebook is made from them.

People's programs read these: add columns and tables, and never remove or rename one.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from talkbooth.study.analysis.reading.study_reader import StudyReader
from talkbooth.study.design.settings import RECOGNITION
from talkbooth.study.reporting.systems import recorded_systems

Type = Literal["text", "integer", "number", "boolean"]


@dataclass(frozen=True)
class Column:
    """`source` is its SQL, where that is not its name."""

    name: str
    type: Type
    meaning: str
    source: str = ""


@dataclass(frozen=True)
class ExportTable:
    name: str
    meaning: str
    columns: tuple[Column, ...]
    rows: list[tuple[Any, ...]]

    @classmethod
    def of(
        cls, name: str, meaning: str, columns: tuple[Column, ...], rows: Iterable[Mapping[str, Any]]
    ) -> Self:
        """Whatever else the rows hold stays behind."""
        return cls(name, meaning, columns, [tuple(row[column.name] for column in columns) for row in rows])


def words(name: str, meaning: str, source: str) -> Column:
    return Column(name, "text", f"{meaning} Empty without consent to quote.", f"if(quotes, {source}, NULL)")


WHO = Column("participant", "text", "The participant's id.", "people.participant")
TRIAL = Column("trial", "integer", "The trial's number in the session, from 1, practice included.")
ATTEMPT = Column("attempt", "integer", "The try at that trial, from 1.")
SIMULATED = Column("simulated", "boolean", "True if made up in a rehearsal.", "people.simulated")
_SYSTEM = Column("system", "text", "The system, as named in votes.", "competitor")
_OUTCOMES = "model_a, model_b, tie or both_bad. The last two count as half a win for each side."
# A set goes by a number, since its own name is a path.
_SETS = "(SELECT list_sort(list_distinct(flatten(list(settings ->> '$.blocks[*].items')))) FROM people)"
_SET = f"list_position({_SETS}, settings ->> ('$.blocks[' || (block - 1) || '].items'))"
_ITEM = f"if(len({_SETS}) > 1, 'set' || {_SET} || '/' || item, item)"
_PLACE = (
    TRIAL,
    ATTEMPT,
    Column("block", "integer", "The block's number in the study, from 1."),
    Column("item", "text", "The item's id, if it came from a set. With several sets, as in set2/id.", _ITEM),
    Column("task", "integer", "The task card's number, where one was shown."),
    Column("turn", "integer", "The last turn of the dialogue that was judged, from 1."),
    *(Column(name, "text", f"The item's {name}.") for name in ("dimension", "scenario", "capability")),
)
_ASSISTED = Column("assisted", "boolean", "The moderator entered it.")
CHANGES = Column(
    "changes", "integer", "How often the participant changed it. This row has their last answer."
)
_AMENDMENT = Column(
    "amendment", "integer", "The protocol's amendment. 0 is the study as frozen.", "people.amendment"
)
CAUSES = "practice, attention_check, void, excluded, named_itself or identity_question"
_ABOUT_A_VOTE = (
    *_PLACE,
    words("question", "The question's transcript, or the item's text.", "question"),
    words("reason_text", "The reason for the vote, typed or transcribed.", "reason_text"),
    Column("reason_spoken", "boolean", "The reason was spoken."),
    Column("decision_s", "number", "Seconds from the vote's screen to the vote."),
    *(
        column
        for side in "ab"
        for column in (
            Column(
                f"length_{side}",
                "integer",
                f"Characters in response {side.upper()}, over the turns that the vote judged. "
                "Hands-free, those in its average reply.",
                f"{side}.length",
            ),
            Column(
                f"latency_{side}",
                "number",
                f"Seconds until {side.upper()}'s first phrase was ready. Empty if nobody waited for it. "
                "Hands-free, its median response latency.",
                f"{side}.latency",
            ),
        )
    ),
    _ASSISTED,
    _AMENDMENT,
    CHANGES,
)
_VOTES = """
votes JOIN people USING (session)
LEFT JOIN (FROM internal.judged_sides WHERE side = 'a') a USING (session, trial, attempt)
LEFT JOIN (FROM internal.judged_sides WHERE side = 'b') b USING (session, trial, attempt)
WHERE shares AND left_out IS {} ORDER BY voted_at, session, trial, attempt
"""
_CHOSEN = (
    f"question = '{RECOGNITION}' OR list_contains(list_concat("
    "settings ->> '$.screening[*].choices[*]', settings ->> '$.closing[*].choices[*]'), answer)"
)

_QUERIED: tuple[tuple[str, str, str, tuple[Column, ...]], ...] = (
    (
        "votes",
        "One row for each vote that counts, in the order cast.",
        _VOTES.format("NULL"),
        (
            WHO,
            Column("model_a", "text", "The system shown as A, which came first."),
            Column("model_b", "text", "The system shown as B."),
            Column("winner", "text", _OUTCOMES),
            *_ABOUT_A_VOTE,
        ),
    ),
    (
        "left_out",
        "One row for each vote that does not count. Its columns are named so that no tool ranks it by mistake.",
        _VOTES.format("NOT NULL"),
        (
            WHO,
            Column("shown_a", "text", "As model_a in votes.", "model_a"),
            Column("shown_b", "text", "As model_b in votes.", "model_b"),
            Column("chose", "text", "As winner in votes.", "winner"),
            Column("left_out", "text", f"Why: {CAUSES}."),
            *_ABOUT_A_VOTE,
        ),
    ),
    (
        "ratings",
        "One row for each scale or criterion that was answered, including those that do not count.",
        "ratings JOIN people USING (session) WHERE shares ORDER BY rated_at, session, trial",
        (
            WHO,
            Column("system", "text", "The system that was rated, as named in votes."),
            Column("question", "text", "The scale's or the criterion's id."),
            Column("level", "text", "scale, or for a criterion general, dimension or item."),
            Column("text", "text", "The question as it was asked."),
            Column("value", "integer", "A point from 1 to top. For a criterion, 1 if it was met and else 0."),
            Column("top", "integer", "The highest value."),
            Column("left_out", "text", f"Empty if it counts, or else why not: {CAUSES}."),
            *_PLACE,
            Column("decision_s", "number", "Seconds from the question's screen to the answer."),
            _ASSISTED,
            _AMENDMENT,
            CHANGES,
        ),
    ),
    (
        "responses",
        "One row for each side of an attempt that was answered. Times count from the end of the question.",
        "responses JOIN people USING (session) WHERE shares ORDER BY session, trial, attempt, side",
        (
            WHO,
            TRIAL,
            ATTEMPT,
            Column("turn", "integer", "Its place in a dialogue, from 1."),
            Column("side", "text", "a or b."),
            _SYSTEM,
            # A reply often repeats what it was asked.
            words("text", "The reply as shown.", "text"),
            Column("length", "integer", "Characters in the reply as shown.", "length(text)"),
            Column("ready_s", "number", "Seconds until its first phrase was ready."),
            Column("done_s", "number", "Seconds until all of it was ready."),
            Column("shown_onset_s", "number", "Seconds until the participant began to get it."),
            Column("shown_again", "boolean", "It was shown after a break, and that time counts from then."),
            Column("cut", "boolean", "A limit on its length ended it."),
            Column("named_itself", "boolean", "It gave its name away."),
        ),
    ),
    (
        "failures",
        "One row for each reply that failed or was stopped.",
        "failures JOIN people USING (session) WHERE shares ORDER BY session, trial, attempt, system",
        (WHO, TRIAL, ATTEMPT, _SYSTEM, Column("cause", "text", "failure, or stopped by the moderator.")),
    ),
    (
        "participants",
        "One row for each participant in this export.",
        "people WHERE shares ORDER BY session",
        (
            WHO,
            Column(
                "outcome", "text", "completed, dropped_out or unfinished.", "coalesce(outcome, 'unfinished')"
            ),
            Column("site", "text", "Where they took part, if the study says."),
            Column("excluded", "boolean", "The investigator excluded them."),
            Column("asked_consent", "boolean", "If false, the investigator vouched for consent.", "asked"),
            Column("may_quote", "boolean", "Their words are in this export.", "quotes"),
            Column(
                "duration_s",
                "number",
                "The session's length in seconds, without pauses.",
                "(SELECT seconds FROM durations d WHERE d.session = people.session)",
            ),
            Column(
                "asked_again",
                "integer",
                "How many questions they asked again before the replies were shown.",
                "(SELECT count(*) FROM attempts a WHERE a.session = people.session AND void_cause = 'asked_again')",
            ),
        ),
    ),
    (
        "answers",
        "One row for each screening or closing question.",
        "answers JOIN people USING (session) WHERE shares ORDER BY session, question",
        (
            WHO,
            Column("question", "text", "The question's id in the study."),
            Column(
                "answer",
                "text",
                "Empty if skipped. A typed answer is also empty without consent to quote.",
                f"if(quotes OR {_CHOSEN}, answer, NULL)",
            ),
            Column("spoken", "boolean", "The answer was spoken, and this is a machine's transcript."),
            CHANGES,
        ),
    ),
)
_SYSTEMS = (
    Column(
        "name", "text", "As in votes: its latest. One that alone changed in the study is name@fingerprint."
    ),
    Column("kind", "text", "Its kind in the study file, such as cascade."),
    Column("model", "text", "The model's name."),
    Column("source", "text", "Where its weights came from."),
    Column("revision", "text", "The source's revision."),
    Column("quantization", "text", "The weights' quantization."),
    Column("sha256", "text", "A checksum of the weights."),
    Column("whisper", "text", "The model that transcribed its questions."),
    Column("voice", "text", "The voice that spoke its replies."),
    Column("temperature", "number", "Its sampling temperature."),
    Column("top_p", "number", "The share of probability that it sampled from."),
    Column("prompt", "text", "Its system prompt."),
    Column("fingerprint", "text", "A checksum of its weights, prompt and decoding, as it last ran."),
    Column("former_names", "text", "Other names that it had during the study, between commas."),
)


def queried(study: StudyReader, name: str, meaning: str, source: str, own: tuple[Column, ...]) -> ExportTable:
    columns = (*own, SIMULATED)
    selected = ", ".join(column.source or column.name for column in columns)
    return ExportTable(name, meaning, columns, study.rows(f"SELECT {selected} FROM {source}"))


def shared_tables(study: StudyReader) -> list[ExportTable]:
    """The votes come first."""
    tables = [queried(study, *each) for each in _QUERIED]
    systems = map(vars, recorded_systems(study.periods))
    return [*tables, ExportTable.of("systems", "One row for each system.", _SYSTEMS, systems)]


def for_evalica(votes: ExportTable) -> ExportTable:
    columns = (
        WHO,
        Column("left", "text", "As model_a in votes."),
        Column("right", "text", "As model_b in votes."),
        Column("winner", "text", "left, right or tie, which includes both_bad."),
        *(column for column in votes.columns if column.name in ("item", "simulated")),
    )
    sides = {"model_a": "left", "model_b": "right"}
    names = [column.name for column in votes.columns]
    rest = [names.index(column.name) for column in columns[4:]]
    rows = [(*row[:3], sides.get(row[3], "tie"), *(row[at] for at in rest)) for row in votes.rows]
    return ExportTable(
        "evalica", "The votes that count, as evalica's command line takes them. CSV only.", columns, rows
    )


def codebook(tables: list[ExportTable]) -> ExportTable:
    columns = tuple(Column(name, "text", "") for name in ("table", "column", "type", "meaning"))
    rows = [
        row
        for table in tables
        for row in (
            (table.name, None, None, table.meaning),
            *((table.name, column.name, column.type, column.meaning) for column in table.columns),
        )
    ]
    return ExportTable("codebook", "What each table and column holds.", columns, rows)
