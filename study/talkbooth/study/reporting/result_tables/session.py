"""One session in full. It names no system, so looking at it is no unblinding."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from talkbooth.study.analysis.reading.questionnaires import name_of
from talkbooth.study.analysis.reading.study_reader import StudyReader, open_reader
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.wording import capital, minutes, number
from talkbooth.study.design.redaction import without_names
from talkbooth.study.design.settings import RECOGNITION, Settings
from talkbooth.study.record import events, layout
from talkbooth.study.record.journal import Event, read_events
from talkbooth.study.reporting.document import Cells, Paragraph, Shown, table

CONSENT = {
    "take_part": "To take part",
    "keep_audio": "To have their voice kept",
    "quote": "To be quoted",
    "share": "To have their answers shared",
    "share_audio": "To have their recordings shared",
    "send_to_server": "To have their questions sent to a server",
}
VOTES = {"model_a": "A", "model_b": "B", "tie": "About the same", "both_bad": "Both are bad"}
_SESSION = """
SELECT session, kind, outcome, excluded, started_at, seconds, changes, site, amendment, witness, settings
FROM sessions JOIN durations USING (session) WHERE sessions.participant = ? ORDER BY started_at DESC
"""
_FORMS = """
SELECT block, trial, side, questionnaire, text, answer, value, changes, spoken, audio FROM questionnaire_answers
WHERE session = ? AND left_out IS DISTINCT FROM 'void'
ORDER BY min(answered_at) OVER (PARTITION BY block, trial, attempt),
    list_position(?, questionnaire || ' ' || item)
"""
_SCORES = """
SELECT s.block, s.trial, side, questionnaire, subscale, score FROM questionnaire_scores s
JOIN (SELECT DISTINCT session, block, trial, attempt, side FROM questionnaire_answers) a
    ON (a.session, a.block, a.trial, a.attempt) IS NOT DISTINCT FROM (s.session, s.block, s.trial, s.attempt)
WHERE s.session = ? AND left_out IS DISTINCT FROM 'void' ORDER BY subscale
"""
_TRIALS = """
SELECT trial, attempt, 'Vote', winner, reason_text, changes, left_out FROM votes WHERE session = $1
UNION ALL
SELECT trial, attempt, text, if(level = 'scale', value || ' of ' || top, if(value = 1, 'Yes', 'No')), NULL, changes,
    left_out
FROM (FROM ratings WHERE session = $1 ORDER BY rated_at)
"""


@dataclass(frozen=True)
class SessionDetail:
    """`recordings` are those of spoken answers, each with its question."""

    parts: list[Shown]
    recordings: list[tuple[str, Path]]


def session_detail(folder: Path, participant: str) -> SessionDetail:
    with open_reader(folder) as study:
        found = study.rows(_SESSION, participant)
        if not found:
            raise StudyError(f"{folder} has no participant {participant!r}. `talkbooth sessions` lists them.")
        session, kind, outcome, excluded, started, seconds, changes, site, amendment, witness, text = found[0]
        settings, spoken = Settings.model_validate_json(text), list[tuple[str, str]]()
        journal = next(x for x in layout.session_journals(study.folder) if layout.session_of(x) == session)
        happened = read_events(journal)
        facts = {
            "Kind": "Simulated" if kind == "rehearsal" else capital(kind),
            "State": capital((outcome or "unfinished").replace("_", " "))
            + (", excluded" if excluded else ""),
            "Started (UTC)": f"{started:%Y-%m-%d %H:%M}",
            "Duration, without pauses": minutes(seconds),
            "Answers changed": str(changes),
            "Questions asked again": str(sum(_is_asked_again(each.fact) for each in happened)),
            "Site": site,
            "Amendment": None if amendment is None else str(amendment),
            "Witness": witness,
        }
        parts = [
            table(
                "session", "The session", ({"Fact": x, "Value": y} for x, y in facts.items() if y), words=2
            ),
            _notes(study, session, settings),
            _consent(happened, settings),
            _answers(study, session, settings, spoken),
            _trials(study, session),
            *_questionnaires(study, session, settings, spoken),
            table("timeline", "Timeline", _timeline(happened), words=3, folded=True),
        ]
    sounds = ((question, layout.session_sound(study.folder, name)) for question, name in spoken)
    return SessionDetail(parts, [(question, path) for question, path in sounds if path])


def _is_asked_again(fact: events.Fact) -> bool:
    return isinstance(fact, events.Voided) and fact.cause == "asked_again"


def _changes(count: int) -> str | None:
    return str(count) if count else None


def _notes(study: StudyReader, session: str, settings: Settings) -> Shown:
    rows = study.rows(
        "SELECT time, trial, cause, text FROM notes WHERE session = ? AND text IS NOT NULL ORDER BY time",
        session,
    )
    cells = (
        {
            "Time (UTC)": f"{time:%H:%M:%S}",
            "Trial": trial,
            "Kind": capital(cause.replace("_", " ")),
            "Note": without_names(text, settings),
        }
        for time, trial, cause, text in rows
    )
    return table("notes", "The moderator's notes", cells, words=4)


def _consent(happened: list[Event], settings: Settings) -> Shown:
    given = {x.fact.choice: x.fact for x in happened if isinstance(x.fact, events.Consented)}
    if not settings.consent:
        return Paragraph(
            f"Consent was not asked on the screen. {settings.consent_outside or ''}".strip(), "note"
        )
    rows = (
        {
            "Asked": CONSENT[choice],
            "Answer": ("Yes" if x.granted else "No") + (", entered by the moderator" if x.assisted else ""),
        }
        for choice, x in given.items()
    )
    return table("consent", "Consent", rows, words=2)


def _said(answer: str | None, spoken: bool) -> str:
    return "(skipped)" if answer is None else f"{answer} (spoken)" if spoken else answer


def _answers(
    study: StudyReader, session: str, settings: Settings, recordings: list[tuple[str, str]]
) -> Shown:
    asked = {x.id: x.prompt.text for x in (*settings.screening, *settings.closing)}
    asked[RECOGNITION] = "Did they think that they recognised a system?"
    given = {
        x[0]: x[1:]
        for x in study.rows(
            "SELECT question, answer, spoken, audio, changes FROM answers WHERE session = ?", session
        )
    }
    rows: list[Cells] = []
    for name, question in asked.items():
        if name in given:
            answer, spoken, audio, changes = given[name]
            rows.append({"Question": question, "Answer": _said(answer, spoken), "Changes": _changes(changes)})
            recordings += [(question, audio)] if audio else []
    return table("answers", "Screening and closing questions", rows, words=2)


def _trials(study: StudyReader, session: str) -> Shown:
    rows = (
        {
            "Trial": str(trial),
            "Asked": asked,
            "Answer": VOTES.get(answer, answer),
            "Reason": reason,
            "Left out": left_out and left_out.replace("_", " "),
            "Changes": _changes(changes),
        }
        for trial, _, asked, answer, reason, changes, left_out in sorted(
            study.rows(_TRIALS, session), key=lambda x: x[:2]
        )
    )
    return table("trials", "Votes and ratings", rows, words=4)


def _questionnaires(
    study: StudyReader, session: str, settings: Settings, recordings: list[tuple[str, str]]
) -> Iterator[Shown]:
    order = [f"{form.id} {item.id}" for form in settings.questionnaires for item in form.items]
    sittings: dict[tuple[int, int | None, str | None, str], list[Cells]] = {}
    for block, trial, side, form, text, answer, value, changes, spoken, audio in study.rows(
        _FORMS, session, order or [""]
    ):
        point = None if value is None else f"{value:g}"
        row = {"Item": text, "Answer": _said(answer, spoken), "Value": point, "Changes": _changes(changes)}
        sittings.setdefault((block, trial, side, form), []).append(row)
        recordings += [(text, audio)] if audio else []
    for block, trial, side, form, subscale, score in study.rows(_SCORES, session):
        sittings[block, trial, side, form].append(
            {"Item": f"Score: {name_of(form, subscale)}", "Answer": "", "Value": number(score)}
        )
    for (block, trial, side, form), rows in sittings.items():
        paired = settings.pair_blocks and any(
            block in settings.questionnaires_after(x) for x in settings.pair_blocks
        )
        about = (
            f"about {f'assistant {str(side).upper()} of' if paired else 'the system of'} trial {trial}"
            if trial
            else f"in block {block}"
        )
        yield table(f"questionnaire-{block}-{trial}-{side}", f"Questionnaire {form}, {about}", rows, words=2)


def _timeline(happened: list[Event]) -> Iterator[Cells]:
    changed = False
    for event in happened:
        if words := _in_words(event.fact):
            elapsed = max(0, round((event.time - happened[0].time).total_seconds()))
            trial = getattr(event.fact, "trial", None)
            yield {
                "After": f"{elapsed // 60}:{elapsed % 60:02}",
                "Trial": str(trial or ""),
                "What happened": f"Changed. {words}" if changed else words,
            }
        changed = isinstance(event.fact, events.Reconsidered)


def _in_words(fact: events.Fact) -> str:
    match fact:
        case events.SessionStarted():
            return "The session began."
        case events.SessionResumed():
            return "The session was resumed."
        case events.SessionFinished():
            return f"The session ended: {fact.outcome.replace('_', ' ')}."
        case events.Consented():
            return f"{CONSENT[fact.choice]}: {'yes' if fact.granted else 'no'}."
        case events.Answered():
            return f"Answered {fact.question}: {_said(fact.words, bool(fact.transcript))}"
        case events.Dictated():
            return f"Said: {fact.text or '(not transcribed)'}"
        case events.HeadphonesChecked():
            return f"Headphone check: {fact.right} of {fact.asked} right."
        case events.Paused():
            return f"Paused ({fact.cause})."
        case events.Continued():
            return "Went on."
        case events.Asked() if fact.seconds is not None or fact.item:
            return f"Was given item {fact.item}." if fact.item else "Asked a question."
        case events.ConversationStarted():
            return f"Began conversation {fact.side.upper()}."
        case events.ConversationEnded():
            return f"The conversation ended after {fact.seconds:.0f} s."
        case events.NoSpeech():
            return "No speech was heard."
        case events.Voided():
            return "Chose to ask again." if _is_asked_again(fact) else f"The attempt was void ({fact.cause})."
        case events.Replayed():
            return f"Replayed {fact.side.upper()}."
        case events.Voted():
            return f"Voted: {VOTES[fact.winner]}."
        case events.Rated():
            return f"Rated {fact.value} of {fact.top}: {fact.text}"
        case events.Skipped():
            return f"The trial was skipped ({fact.cause.replace('_', ' ')})."
    return ""
