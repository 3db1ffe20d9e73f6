"""One pass of the systems over the benchmarks."""

import dataclasses
import itertools
import json
import math
from collections.abc import Collection, Sequence
from pathlib import Path

from talkbooth.inference.base.sound import SPEECH_RATE, Sound, resample
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.inference.systems.config import WINDOW_S, SystemsConfig
from talkbooth.inference.systems.local import LARGEST_AUDIO_CONTEXT, WINDOW_TOKENS
from talkbooth.inference.systems.recorded import RecordedSpec
from talkbooth.inference.systems.shared_settings import digest
from talkbooth.inference.systems.specs import SystemSpec
from talkbooth.resources.progress import Progress, no_progress
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.marking import RULES
from talkbooth.study.base.marking.marks import mark
from talkbooth.study.base.marking.published import UNPARSED
from talkbooth.study.base.marking.scorers import SCORERS
from talkbooth.study.base.names import listed, pair_up
from talkbooth.study.design.study import Study
from talkbooth.study.evaluation.benchmarks.cases import BenchmarkCase, Task
from talkbooth.study.evaluation.benchmarks.grading import grade
from talkbooth.study.evaluation.benchmarks.published_asking import PublishedAsker
from talkbooth.study.evaluation.benchmarks.record import BenchmarkRecord, recording
from talkbooth.study.evaluation.judging.judge import Judge
from talkbooth.study.record import database, events
from talkbooth.study.responses import item_sound
from talkbooth.study.responses.batch import CALL_FAILURES, BatchCounts, run_batch

_CHARACTERS_A_TOKEN = 2


def systems_named(study: Study, tasks: Sequence[Task], names: Sequence[str]) -> list[str]:
    """As the study spells them. With no names, all of its systems and all of these tasks' own."""
    known = list(
        dict.fromkeys([*(x.name for x in study.settings.systems), *(x for t in tasks for x in t.replies)])
    )
    chosen = pair_up(names, known)
    if unknown := [name for name in names if name not in chosen]:
        raise StudyError(f"The study has no system {listed(unknown)}. It has {listed(known)}.")
    return list(chosen.values()) or known


def systems_config_of(
    study: Study, tasks: Sequence[Task], names: Sequence[str] = (), voice: str | None = None
) -> SystemsConfig:
    """The named systems or all, as in a session. They speak only for tasks that score sound, by default in `voice`."""
    shared = study.systems_config
    recorded = (RecordedSpec(**each.model_dump()) for task in tasks for each in task.spec.systems)
    specs = {spec.name: spec for spec in itertools.chain(recorded, shared.specs)}
    speaks = any(task.needs_sound for task in tasks) and (shared.blinding_options.speech or voice is not None)
    return dataclasses.replace(
        shared,
        specs=[specs[name] for name in systems_named(study, tasks, names)],
        replies={**{name: own for task in tasks for name, own in task.replies.items()}, **shared.replies},
        voice=shared.voice or voice,
        blinding_options=dataclasses.replace(shared.blinding_options, speech=speaks),
        transcribe_early=False,
        item_voices=[voice for task in tasks for voice in task.spec.voices],
        spare_tokens=max(map(_spare_tokens, tasks), default=0),
    )


def _spare_tokens(task: Task) -> int:
    """So that no item fails only because the study's own conversations are short."""
    if not task.published:
        return 0
    windows = max(len(case.item.turns) for case in task.cases) * math.ceil(task.longest_s / WINDOW_S)
    tools = len(json.dumps([vars(each) for each in task.tools])) // _CHARACTERS_A_TOKEN
    return min(LARGEST_AUDIO_CONTEXT, max(WINDOW_TOKENS * (windows - 1), tools))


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
    before, names = record.plans().get(task.name), systems_named(study, [task], ())
    kept = {name: each for name, each in before.systems.items() if name in names} if before else {}
    plan = events.BenchmarkPlanned(
        benchmark=task.name,
        number=before.number if before else 0,
        settings=task.spec.model_dump(mode="json", exclude={"items", "systems"}),
        sample=task.sample,
        cases=tuple(case.key for case in task.cases),
        systems=kept | runtime.descriptions,
        judge=judge.fingerprint if judge and task.needs_judge else None,
        published=task.published,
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

    asker, systems_config = PublishedAsker(runtime, sound_of, study.settings.seed), runtime.systems_config
    tried = {(x.key, x.system, x.fingerprint) for x in record.all(events.Tested)}
    done = record.answers()

    # Systems that share a model follow one another.
    specs = sorted(systems_config.specs, key=lambda spec: systems_config.roles(spec).get("chat", ""))
    whos = {spec.name: (spec.name, runtime.descriptions[spec.name]["fingerprint"]) for spec in specs}
    jobs = {name: [job for job in cases if asker.can_answer(name, *job)] for name in whos}
    wanted = [sum((case.key, *whos[name]) not in done for _, case in own) for name, own in jobs.items()]

    def test_system(place: int, spec: SystemSpec) -> BatchCounts:
        who, able = whos[spec.name], jobs[spec.name]

        def test(job: tuple[Task, BenchmarkCase]) -> str | None:
            fact = _result(asker, record, study.settings.language, *who, *job)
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
            # One bar for all systems, so that the time left is that of the whole run.
            progress=lambda step, so_far, _: progress(step, sum(wanted[:place]) + so_far, sum(wanted)),
        )
        if len(able) < len(cases) and spec in study.settings.systems:
            counts.notes.append(
                f"{spec.name} has no recorded reply to {len(cases) - len(able):,} cases. "
                "It needs rows whose item reads BENCHMARK/ITEM."
            )
        return counts

    return sum(itertools.starmap(test_system, enumerate(specs)), BatchCounts())


def _result(
    asker: PublishedAsker,
    record: BenchmarkRecord,
    language: str,
    system: str,
    fingerprint: str,
    task: Task,
    case: BenchmarkCase,
) -> events.Tested:
    fact = events.Tested(
        benchmark=task.name,
        key=case.key,
        system=system,
        fingerprint=fingerprint,
        item=case.item.id,
        wording=case.wording,
        reference=case.reference,
        scorer=case.scorer,
        rules=RULES,
        language=language,
        synthetic=bool(task.spec.voices) and any(turn.lacks_sound for turn in case.item.turns),
    )
    try:
        reply = asker.ask(system, task, case)
    except CALL_FAILURES as error:
        return fact.model_copy(update={"error": str(error)})
    given: dict[str, object] = {"heard": reply.heard, "reply": reply.text}
    if scorer := SCORERS.get(case.scorer or ""):
        found = scorer.marked(reply.text, json.loads(case.reference or "[]"), reply.seconds or 0)
        found = found if reply.text or scorer.reply == "heard" else UNPARSED
        sounds = () if found or case.scorer == "spoken_rating" else reply.sounds
        audio = tuple(record.keep(sound, f"reply-{turn}") for turn, sound in enumerate(sounds, start=1))
        given |= {"seconds": reply.seconds, "earlier": reply.earlier, "audio": audio}
    else:
        found = mark(task.spec.task, reply.text, case.reference or "", task.spec.labels, language)
    return fact.model_copy(update=given | (dataclasses.asdict(found) if found else {}))
