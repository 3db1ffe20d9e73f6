"""A judge's scores for open answers."""

from collections.abc import Sequence

from talkbooth.inference.base.errors import NoSpeechError, ResponseError
from talkbooth.inference.base.sound_files import SoundFileError, read_sound
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.resources.progress import Progress, StepCounter
from talkbooth.study.design.schedule import derive_seed
from talkbooth.study.design.study import Study
from talkbooth.study.evaluation.benchmarks.record import BenchmarkCounts, BenchmarkRecord
from talkbooth.study.evaluation.benchmarks.tasks import BenchmarkCase, Task
from talkbooth.study.evaluation.judging import prompts
from talkbooth.study.evaluation.judging.judge import Judge
from talkbooth.study.evaluation.judging.run import MOST_FAILURES
from talkbooth.study.record import events


def grade(
    record: BenchmarkRecord,
    study: Study,
    cases: Sequence[tuple[Task, BenchmarkCase]],
    runtime: SystemRuntime,
    judge: Judge,
    tally: BenchmarkCounts,
    progress: Progress,
) -> None:
    answers = record.answers()
    own = (x for x in record.all(events.Graded) if x.judge_fingerprint == judge.fingerprint)
    done = {(x.key, x.system, x.fingerprint) for x in own if x.error is None}
    wanted = [
        (case, answers[key])
        for task, case in cases
        for name, description in runtime.descriptions.items()
        if task.spec.task == "open" and (key := (case.key, name, description["fingerprint"])) in answers
        if key not in done
    ]
    step, failures = StepCounter(progress, f"{judge.name}: grades", len(wanted)), 0
    for case, answer in wanted:
        if failures == MOST_FAILURES and judge.url:
            tally.notes.append(f"{judge.name} kept failing, so some open answers have no grade.")
            break
        score, error = None, None
        try:
            score = _share_met(judge, case, answer.reply or "", study.settings.seed)
        except (ResponseError, NoSpeechError, SoundFileError) as failure:
            error = str(failure)
            tally.errors[judge.name, error] += 1
        record.append(
            events.Graded(
                **answer.model_dump(include={"key", "system", "fingerprint"}),
                judge=judge.name,
                judge_fingerprint=judge.fingerprint,
                score=score,
                error=error,
            )
        )
        tally.graded += error is None
        failures = failures + 1 if error else 0
        step()


def _share_met(judge: Judge, case: BenchmarkCase, reply: str, seed: int) -> float:
    """Of the item's criteria, or else of one that follows from its reference."""
    said = []
    for turn in case.item.turns:
        text = turn.text
        if text is None:
            judge.load()
            text = " ".join(judge.runtime.transcribe(read_sound(x.audio)) for x in turn.lines if x.audio)
        said.append(prompts.Utterance("User", text, cues=turn.cues))
    said += [prompts.Utterance("User", case.instruction)] * bool(case.instruction)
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
