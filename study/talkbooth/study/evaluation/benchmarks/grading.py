"""A judge's scores for open answers."""

from collections.abc import Sequence

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.resources.progress import Progress
from talkbooth.study.design.schedule import derive_seed
from talkbooth.study.design.study import Study
from talkbooth.study.evaluation.benchmarks.record import BenchmarkRecord
from talkbooth.study.evaluation.benchmarks.tasks import BenchmarkCase, Task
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
        if task.spec.task == "open" and (key := (case.key, name, description["fingerprint"])) in answers
    }

    def grade_one(key: tuple[str, str, str]) -> str | None:
        score, error = None, None
        try:
            score = _share_met(judge, open_answers[key], answers[key].reply or "", study.settings.seed)
        except CALL_FAILURES as failure:
            error = str(failure)
        graded = answers[key].model_dump(include={"key", "system", "fingerprint"})
        record.append(
            events.Graded(
                **graded, judge=judge.name, judge_fingerprint=judge.fingerprint, score=score, error=error
            )
        )
        return error

    return run_batch(
        judge.name,
        "grades",
        open_answers,
        grade_one,
        is_done=lambda key: key in done,
        has_failed=lambda key: key in tried,
        on_server=bool(judge.url),
        progress=progress,
    )


def _share_met(judge: Judge, case: BenchmarkCase, reply: str, seed: int) -> float:
    """Of the item's criteria, or else of one that follows from its reference."""
    said = []
    for turn in case.item.turns:
        text = turn.text
        if text is None:
            judge.load()
            text = " ".join(judge.runtime.transcribe(read_sound(x.audio)) for x in turn.lines if x.audio)
        said.append(prompts.Utterance("User", text, cues=turn.cues))
    if case.instruction:
        said.append(prompts.Utterance("User", case.instruction))
    said.append(prompts.Utterance("Assistant", reply))
    usual = "Is the reply correct, relevant and helpful?"
    if case.reference:
        usual = f"Does the reply agree with this right answer? {case.reference}"
    values = []
    for criterion in case.item.criteria or (usual,):
        turns = prompts.about_criterion(said, criterion)
        value = prompts.read_value(judge.ask(turns, prompts.CRITERION_GRAMMAR, derive_seed(seed, case.key)))
        if value is None:
            raise ResponseError("The judge's answer is neither yes nor no.")
        values.append(value)
    return sum(values) / len(values)
