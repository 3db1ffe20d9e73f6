"""A judge's scores for open answers."""

import contextlib
from collections.abc import Sequence

from talkbooth.inference.base.errors import NoSpeechError, ResponseError
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.resources.progress import Progress
from talkbooth.study.base.marking.scorers import SCORERS
from talkbooth.study.design.schedule import derive_seed
from talkbooth.study.design.study import Study
from talkbooth.study.evaluation.benchmarks.cases import BenchmarkCase, Task
from talkbooth.study.evaluation.benchmarks.published_grading import PublishedGrader
from talkbooth.study.evaluation.benchmarks.record import BenchmarkRecord
from talkbooth.study.evaluation.judging import prompts
from talkbooth.study.evaluation.judging.judge import Judge
from talkbooth.study.record import events
from talkbooth.study.responses.batch import CALL_FAILURES, BatchCounts, run_batch


def grade(
    record: BenchmarkRecord,
    study: Study,
    cases: Sequence[tuple[Task, BenchmarkCase]],
    runtime: SystemRuntime,
    judge: Judge,
    progress: Progress,
) -> BatchCounts:
    answers = record.answers()
    own = [x for x in record.all(events.Graded) if x.judge_fingerprint == judge.fingerprint]
    tried = {(x.key, x.system, x.fingerprint) for x in own}
    done = {(x.key, x.system, x.fingerprint) for x in own if x.error is None}
    open_answers = {
        key: case
        for task, case in cases
        for name, description in runtime.descriptions.items()
        if (key := (case.key, name, description["fingerprint"])) in answers
        and task.needs_judge
        and answers[key].score is None
    }
    unheard = [
        key
        for key, x in open_answers.items()
        if x.scorer and SCORERS[x.scorer].reply == "heard" and not judge.can_hear
    ]
    for key in unheard:
        del open_answers[key]

    def grade_one(key: tuple[str, str, str]) -> str | None:
        score, error, case = None, None, open_answers[key]
        try:
            questions, seed = _questions(judge, case), derive_seed(study.settings.seed, case.key)
            if case.scorer:
                score = PublishedGrader(judge, study.folder, case, answers[key], questions, seed).grade()
            else:
                score = _share_met(judge, case, questions, answers[key].reply or "", seed)
        except CALL_FAILURES as failure:
            error = str(failure)
        graded = answers[key].model_dump(include={"key", "system", "fingerprint"})
        record.append(
            events.Graded(
                **graded, judge=judge.name, judge_fingerprint=judge.fingerprint, score=score, error=error
            )
        )
        return error

    counts = run_batch(
        judge.name,
        "grades",
        open_answers,
        grade_one,
        is_done=lambda key: key in done,
        has_failed=lambda key: key in tried,
        on_server=bool(judge.url),
        progress=progress,
    )
    if unheard:
        counts.notes.append(
            f"{len(unheard):,} replies are scored by how they sound, and {judge.name} cannot hear. "
            "Add an audio model under [[judges]], and run again."
        )
    return counts


def _questions(judge: Judge, case: BenchmarkCase) -> list[str]:
    """The words of each turn. A sound that has no text is transcribed, and may hold no speech."""
    found = []
    for turn in case.item.turns:
        text = turn.text or ""
        with contextlib.suppress(NoSpeechError):
            if not text:
                judge.load()
                text = " ".join(judge.runtime.transcribe(read_sound(x.audio)) for x in turn.lines if x.audio)
        found.append(text)
    return found


def _share_met(judge: Judge, case: BenchmarkCase, questions: Sequence[str], reply: str, seed: int) -> float:
    """Of the item's criteria, or else of one that follows from its reference."""
    said = [
        prompts.Utterance("User", x, cues=turn.cues)
        for x, turn in zip(questions, case.item.turns, strict=True)
    ]
    if case.instruction:
        said.append(prompts.Utterance("User", case.instruction))
    said.append(prompts.Utterance("Assistant", reply))
    usual = "Is the reply correct, relevant and helpful?"
    if case.reference:
        usual = f"Does the reply agree with this right answer? {case.reference}"
    values = []
    for criterion in case.item.criteria or (usual,):
        turns = prompts.about_criterion(said, criterion)
        value = prompts.read_value(judge.ask(turns, prompts.CRITERION_GRAMMAR, seed))
        if value is None:
            raise ResponseError("The judge's answer is neither yes nor no.")
        values.append(value)
    return sum(values) / len(values)
