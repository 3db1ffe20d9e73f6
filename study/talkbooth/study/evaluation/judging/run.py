"""One judge's verdicts on a study's cases."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from talkbooth.inference.base.errors import NoSpeechError
from talkbooth.inference.base.sound import SPEECH_RATE, resample
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.resources.progress import Progress, no_progress
from talkbooth.study.design.schedule import derive_seed
from talkbooth.study.design.study import Study
from talkbooth.study.evaluation.judging import prompts
from talkbooth.study.evaluation.judging.cases import JudgeCase, JudgedDialogue, JudgedTurn
from talkbooth.study.evaluation.judging.judge import Judge
from talkbooth.study.evaluation.judging.prompts import Utterance
from talkbooth.study.record import database, events, layout, study_log
from talkbooth.study.record.journal import Journal
from talkbooth.study.responses.batch import CALL_FAILURES, BatchCounts, SkippedError, one_at_a_time, run_batch
from talkbooth.study.responses.tracks import read_track

_KEPT_CHARACTERS = 2000


def only_judge(folder: Path) -> contextlib.AbstractContextManager[None]:
    return one_at_a_time(
        folder / ".judge.lock", f"A judge is at work on {folder} already. Wait for it, or stop it."
    )


@dataclass(frozen=True)
class JudgeOutcome:
    """`withheld` cases lack consent to go to a server, and in `unasked` of them the study asked for none."""

    counts: BatchCounts
    withheld: int
    unasked: int


def judge_cases(
    study: Study,
    judge: Judge,
    cases: Sequence[JudgeCase],
    *,
    simulated: bool,
    include_unasked: bool = False,
    progress: Progress = no_progress,
) -> JudgeOutcome:
    """Give the verdicts that are missing."""

    def must_withhold(about: JudgedDialogue) -> bool:
        allowed = include_unasked if about.may_send is None else about.may_send
        return bool(judge.url and about.session) and not (simulated or allowed)

    def give(case: JudgeCase) -> str | None:
        session = case.dialogues[0].session
        judge.load()
        writer.append(session, None)
        verdict = _verdict(study, judge, case, simulated)
        writer.append(session, verdict)
        return verdict.error

    with only_judge(study.folder), contextlib.closing(_VerdictWriter(study.folder, judge)) as writer:
        with database.reading(study.folder) as db:
            query = "SELECT (dialogue_a, dialogue_b, question), error IS NULL FROM verdicts WHERE judge = ?"
            succeeded = dict(
                db.execute(f"{query} AND fingerprint = ?", [judge.name, judge.fingerprint]).fetchall()
            )
        withheld = {
            case.key: case.dialogues[0].may_send
            for case in cases
            if must_withhold(case.dialogues[0]) and not succeeded.get(case.key)
        }
        counts = run_batch(
            judge.name,
            "verdicts",
            (case for case in cases if case.key not in withheld),
            give,
            is_done=lambda case: succeeded.get(case.key, False),
            has_failed=lambda case: case.key in succeeded,
            on_server=bool(judge.url),
            progress=progress,
        )
    database.update(study.folder)
    return JudgeOutcome(counts, len(withheld), sum(consent is None for consent in withheld.values()))


def _verdict(study: Study, judge: Judge, case: JudgeCase, simulated: bool) -> events.Judged:
    criterion = case.criterion
    fact = events.Judged(
        judge=judge.name,
        fingerprint=judge.fingerprint,
        simulated=simulated,
        dialogues=tuple(each.id for each in case.dialogues),
        question=criterion.id if criterion else None,
        level=criterion.level if criterion else None,
        text=criterion.prompt.text if criterion else None,
    )
    try:
        said = [[_utterance(study.folder, judge, turn) for turn in each.turns] for each in case.dialogues]
        if criterion:
            turns = prompts.about_criterion(said[0], criterion.prompt.text)
        else:
            turns = prompts.about_pair(said[0], said[1], last_turn_only=case.dialogues[0].last_turn_only)
        grammar = prompts.CRITERION_GRAMMAR if criterion else prompts.PAIR_GRAMMAR
        answer = judge.ask(turns, grammar, derive_seed(study.settings.seed, *map(str, case.key)))
    except CALL_FAILURES as error:
        return fact.model_copy(update={"error": str(error)})
    label = prompts.read_value(answer) if criterion else prompts.read_winner(answer)
    forms = {"sound" if each.sound else "text" for dialogue in said for each in dialogue}
    return fact.model_copy(
        update={
            "value" if criterion else "winner": label,
            "error": "The judge's answer is not one of the words that it was asked for."
            if label is None
            else None,
            "raw_text": answer[-_KEPT_CHARACTERS:],
            "given": forms.pop() if len(forms) == 1 else "mixed",
        }
    )


def _utterance(folder: Path, judge: Judge, turn: JudgedTurn) -> Utterance:
    speaker = turn.speaker.capitalize()
    if turn.audio is None or (turn.text and not judge.hears):
        return Utterance(speaker, turn.text, cues=turn.cues)
    path = folder / turn.audio
    sound = resample(
        read_track(path, turn.speaker, *turn.span) if turn.span else read_sound(path), SPEECH_RATE
    )
    if judge.hears:
        return Utterance(speaker, turn.text, sound, None if turn.cues_are_audible else turn.cues)
    try:
        return Utterance(speaker, judge.runtime.transcribe(sound), cues=turn.cues)
    except NoSpeechError:
        return Utterance(speaker, None, cues=turn.cues)


class _VerdictWriter:
    """Verdicts on a participant's own words go in a run of their own, which their withdrawal deletes whole."""

    def __init__(self, folder: Path, judge: Judge) -> None:
        self._folder = folder
        self._opening = events.JudgeStarted(judge=judge.name, url=judge.url, description=judge.description)
        self._runs: dict[str | None, str] = {}
        self._shared: Journal | None = None

    def append(self, session: str | None, verdict: events.Judged | None) -> None:
        """Raises `SkippedError` if that participant has withdrawn. With no verdict, it only writes the opening."""
        if session is None:
            self._shared = self._shared or self._open(None)
            self._write(self._shared, verdict)
            return
        with layout.deciding(self._folder):
            if session in study_log.withdrawn_sessions(self._folder):
                raise SkippedError
            with contextlib.closing(self._open(session)) as journal:
                self._write(journal, verdict)

    def close(self) -> None:
        if self._shared:
            self._shared.close()

    def _open(self, session: str | None) -> Journal:
        run = self._runs.setdefault(session, layout.run_about(session) if session else layout.new_writer())
        return Journal(layout.run_journal(self._folder, run), run)

    def _write(self, journal: Journal, verdict: events.Judged | None) -> None:
        if not journal.seq:
            journal.append(self._opening)
        if verdict:
            journal.append(verdict)
