"""One trial in full, straight from its session's journal, and corrections to its transcripts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from talkbooth.study.analysis.conversation_detail import Conversed, conversed
from talkbooth.study.analysis.themes import coding
from talkbooth.study.analysis.trial_list import Results, Trial
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.codebook import open_codebook
from talkbooth.study.design.redaction import without_names
from talkbooth.study.design.settings import Settings
from talkbooth.study.record import database, events, layout, study_log
from talkbooth.study.record.journal import read_events
from talkbooth.study.record.session_progress import TrialProgress, fold

Correctable = Literal["question", "reason"]


@dataclass(frozen=True)
class Said:
    """`original` is the machine's transcript, if `text` is a correction of it."""

    what: Literal["question", "a", "b", "reason", "rating", "note"]
    attempt: int
    text: str
    audio: Path | None = None
    original: str | None = None
    can_correct: bool = False


def read_trial(results: Results, trial: Trial) -> list[Said | Conversed]:
    """In the order in which it was said."""
    folder, session, number = results.folder, trial.place.session, trial.place.trial
    journal = layout.session_journal(folder, session)
    if not journal.exists():
        journal = next(
            (x for x in layout.session_journals(folder) if layout.session_of(x) == session), journal
        )
    first, *rest = (event.fact for event in read_events(journal))
    facts = [
        x
        for x in rest
        if isinstance(x, events.AttemptFact) and x.trial == number and x.attempt <= trial.attempt
    ]
    # A trial that was voided after its vote is still shown.
    standing = [x for x in facts if not (isinstance(x, events.Voided) and x.attempt == trial.attempt)]
    progress = fold(session, [first, *standing])
    entries = sorted(study_log.entries(folder, events.Corrected), key=lambda entry: entry.number)
    corrections = {(x.attempt, x.what): x.text for x in entries if (x.session, x.trial) == (session, number)}

    def sound(name: str | None) -> Path | None:
        return folder / name if name and (folder / name).is_file() else None

    def heard(what: Correctable, attempt: int, text: str, audio: str | None, *, by_machine: bool) -> Said:
        corrected = corrections.get((attempt, what), text)
        return Said(what, attempt, corrected, sound(audio), None if corrected == text else text, by_machine)

    # The session may have known a system by another name.
    then = Settings.model_validate(results.record.labeller.settings[session]) if results.coded else None

    def hide(text: str) -> str:
        return without_names(without_names(text, then), results.settings)

    said: list[Said | Conversed] = []
    for turn in (progress.trial(number) if progress else TrialProgress()).turns:
        asked, responded = turn.asked, turn.responded
        own = [each for each in facts if each.attempt == asked.attempt]
        if conversation := conversed(folder, own, hide if results.coded else None):
            said.append(conversation)
            continue
        words = responded.transcript if responded else None
        said.append(heard("question", asked.attempt, words or "", asked.audio, by_machine=asked.item is None))
        for each in responded.responses if responded else ():
            text = hide(each.text) if results.coded else each.text
            said.append(Said(each.side, asked.attempt, text, sound(each.audio)))
    last = [each for each in facts if each.attempt == trial.attempt]
    reasons = [each for each in last if isinstance(each, events.Reasoned | events.ReasonTranscribed)]
    spoken = next((each for each in reasons if isinstance(each, events.Reasoned) and each.spoken), None)
    parts = [*(each.text for each in reasons), spoken.transcript if spoken else None]
    if (words := " ".join(filter(None, parts))) or spoken:
        said.append(
            heard(
                "reason",
                trial.attempt,
                words,
                spoken.audio if spoken else None,
                by_machine=spoken is not None,
            )
        )
    for rated in {each.question: each for each in last if isinstance(each, events.Rated)}.values():
        answer = f"{rated.value} of {rated.top}" if rated.level == "scale" else "Yes" if rated.value else "No"
        said.append(Said("rating", trial.attempt, f"{rated.text}  {answer}"))
    notes = (each for each in rest if isinstance(each, events.Noted) and each.trial == number)
    said += [Said("note", trial.attempt, hide(each.text) if results.coded else each.text) for each in notes]
    return said


def correct(folder: Path, trial: Trial, said: Said, text: str, author: str | None = None) -> None:
    """The views, reports and exports then have this text. The journal keeps the machine's."""
    if not said.can_correct or said.what not in ("question", "reason"):
        raise StudyError("Only a machine's transcript can be corrected.")
    with layout.deciding(folder):
        if trial.place.session in study_log.withdrawn_sessions(folder):
            raise StudyError(f"{trial.participant} has withdrawn.")
        entry = events.Corrected(
            session=trial.place.session,
            trial=trial.place.trial,
            attempt=said.attempt,
            what="question" if said.what == "question" else "reason",
            text=text.strip(),
            author=study_log.author(author),
            number=max((each.number for each in study_log.entries(folder, events.Corrected)), default=0) + 1,
        )
        study_log.log(folder, entry)
    database.update(folder, verify=False)


def code_reason(folder: Path, trial: Trial, codes: list[str]) -> None:
    place = trial.place
    # Its codes may have changed since the trial was read, so these are always stored.
    reason = coding.Reason("", place.session, place.trial, trial.attempt, trial.reason or "", (), None)
    coding.confirm(folder, [reason], None, open_codebook(folder), codes)
