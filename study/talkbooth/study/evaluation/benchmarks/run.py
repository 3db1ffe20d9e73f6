"""One pass of the systems over the benchmarks."""

import dataclasses
from collections.abc import Collection, Sequence
from pathlib import Path

from talkbooth.inference.base.sound import SPEECH_RATE, Sound, resample
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.inference.systems.config import SystemsConfig
from talkbooth.inference.systems.shared_settings import digest
from talkbooth.inference.systems.specs import SystemSpec
from talkbooth.resources.progress import Progress, no_progress
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.marking import RULES
from talkbooth.study.base.marking.marks import mark
from talkbooth.study.base.names import listed, pair_up
from talkbooth.study.design.study import Study
from talkbooth.study.evaluation.benchmarks.asking import Asker
from talkbooth.study.evaluation.benchmarks.grading import grade
from talkbooth.study.evaluation.benchmarks.record import BenchmarkRecord, recording
from talkbooth.study.evaluation.benchmarks.tasks import BenchmarkCase, Task
from talkbooth.study.evaluation.judging.judge import Judge
from talkbooth.study.record import database, events
from talkbooth.study.responses import item_sound
from talkbooth.study.responses.batch import CALL_FAILURES, BatchCounts, run_batch


def systems_config_of(study: Study, tasks: Sequence[Task], names: Sequence[str] = ()) -> SystemsConfig:
    """The named systems or all, as in a session but without their voices."""
    systems_config = study.systems_config
    chosen = pair_up(names, [spec.name for spec in systems_config.specs])
    if unknown := [name for name in names if name not in chosen]:
        known = listed(spec.name for spec in systems_config.specs)
        raise StudyError(f"The study has no system {listed(unknown)}. It has {known}.")
    return dataclasses.replace(
        systems_config,
        specs=[spec for spec in systems_config.specs if not names or spec.name in chosen.values()],
        blinding_options=dataclasses.replace(systems_config.blinding_options, speech=False),
        transcribe_early=False,
        item_voices=[voice for task in tasks for voice in task.spec.voices],
    )


def run_benchmarks(
    study: Study,
    tasks: Sequence[Task],
    runtime: SystemRuntime,
    judge: Judge | None,
    only: Collection[tuple[str, str]] | None = None,
    progress: Progress = no_progress,
) -> BatchCounts:
    """Do what is missing, a system at a time. `only` holds tasks' names and items' ids.

    The systems are unloaded before the judge, which open answers need, is loaded.
    """
    cases = [
        (task, x) for task in tasks for x in task.cases if only is None or (task.name, x.item.id) in only
    ]
    with recording(study.folder) as record:
        for task in tasks:
            _plan(record, study, task, runtime, judge)
        counts = _test(record, study, cases, runtime, progress)
        runtime.close()
        if judge:
            grades = grade(record, study, cases, runtime, judge, progress)
            counts += dataclasses.replace(grades, earlier=0, given=0)
    database.update(study.folder)
    return counts


def drop(folder: Path, name: str) -> None:
    """Take a benchmark out of the results. Its scores stay in the journals, so running it again costs nothing."""
    with recording(folder) as record:
        plans = {key: plan for key, plan in record.plans().items() if plan.cases}
        if not (found := pair_up([name], plans)):
            raise StudyError(f"{folder} has no results for {name!r}. It has: {listed(plans) or 'none'}.")
        plan = plans[found[name]]
        record.append(plan.model_copy(update={"cases": (), "number": plan.number + 1}))
    database.update(folder)


def _plan(
    record: BenchmarkRecord, study: Study, task: Task, runtime: SystemRuntime, judge: Judge | None
) -> None:
    before, names = record.plans().get(task.name), {spec.name for spec in study.settings.systems}
    kept = {name: each for name, each in before.systems.items() if name in names} if before else {}
    plan = events.BenchmarkPlanned(
        benchmark=task.name,
        number=before.number if before else 0,
        settings=task.spec.model_dump(mode="json", exclude={"items"}),
        sample=task.sample,
        cases=tuple(case.key for case in task.cases),
        systems=kept | runtime.descriptions,
        judge=judge.fingerprint if judge and task.spec.task == "open" else None,
    )
    if plan != before:
        record.append(plan.model_copy(update={"number": plan.number + 1}))


def _test(
    record: BenchmarkRecord,
    study: Study,
    cases: Sequence[tuple[Task, BenchmarkCase]],
    runtime: SystemRuntime,
    progress: Progress,
) -> BatchCounts:
    def sound_of(task: Task, case: BenchmarkCase, turn: int) -> Sound | None:
        said, parts = case.item.turns[turn], item_sound.cast(case.item, task.spec.voices, None)

        def make() -> Sound:
            return item_sound.sound_of(said, parts, runtime.voice_item)

        if not said.lacks_sound:
            return resample(make(), SPEECH_RATE)
        key = digest([task.name, case.item.id, turn, said.sha256, parts])
        return resample(record.voiced(key, case, turn, make), SPEECH_RATE) if parts else None

    asker, systems_config = Asker(runtime, sound_of, study.settings.seed), runtime.systems_config
    tried = {(x.key, x.system, x.fingerprint) for x in record.all(events.Tested)}
    done = record.answers()

    def test_system(spec: SystemSpec) -> BatchCounts:
        who = (spec.name, runtime.descriptions[spec.name]["fingerprint"])
        able = [(task, case) for task, case in cases if asker.can_answer(spec.name, task, case)]

        def test(job: tuple[Task, BenchmarkCase]) -> str | None:
            fact = _result(asker, study.settings.language, *who, *job)
            record.append(fact)
            return fact.error

        counts = run_batch(
            spec.name,
            "cases",
            able,
            test,
            is_done=lambda job: (job[1].key, *who) in done,
            has_failed=lambda job: (job[1].key, *who) in tried,
            on_server=spec.destination() is not None,
            progress=progress,
        )
        if len(able) < len(cases):
            counts.notes.append(
                f"{spec.name} has no recorded reply to {len(cases) - len(able):,} cases. "
                "It needs rows whose item reads BENCHMARK/ITEM."
            )
        return counts

    # Systems that share a model follow one another.
    specs = sorted(systems_config.specs, key=lambda spec: systems_config.roles(spec).get("chat", ""))
    return sum(map(test_system, specs), BatchCounts())


def _result(
    asker: Asker, language: str, system: str, fingerprint: str, task: Task, case: BenchmarkCase
) -> events.Tested:
    fact = events.Tested(
        benchmark=task.name,
        key=case.key,
        system=system,
        fingerprint=fingerprint,
        item=case.item.id,
        wording=case.wording,
        reference=case.reference,
        rules=RULES,
        language=language,
        synthetic=bool(task.spec.voices) and any(turn.lacks_sound for turn in case.item.turns),
    )
    try:
        reply = asker.ask(system, task, case)
    except CALL_FAILURES as error:
        return fact.model_copy(update={"error": str(error)})
    found = mark(task.spec.task, reply.text, case.reference or "", task.spec.labels, language)
    marks = dataclasses.asdict(found) if found else {}
    return fact.model_copy(update={"heard": reply.heard, "reply": reply.text, **marks})
