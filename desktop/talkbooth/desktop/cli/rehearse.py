"""`talkbooth rehearse`, `generate`, `speed` and `converse`: real models and no participant."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson, StudyFolder
from talkbooth.desktop.cli.result_printing import warn
from talkbooth.desktop.cli.terminal import (
    err,
    out,
    print_json,
    print_table,
    printable,
    showing_progress,
)
from talkbooth.study.base.errors import StudyError

if TYPE_CHECKING:
    from talkbooth.inference.runtime.system_runtime import SystemRuntime
    from talkbooth.study.design.study import Study
    from talkbooth.study.session.rehearsal.clips import Clip
    from talkbooth.study.session.rehearsal.rehearse import Attempt

Audio = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Spoken questions, taken in name order. By default, synthetic speech."),
]
TURN_KEYS = {"speaker", "start_s", "end_s", "text", "interrupted"}
STAGES = {
    "heard_s": "Transcript",
    "first_text_a_s": "A's first word",
    "first_sound_a_s": "A's first phrase",
    "first_text_b_s": "B's first word",
    "first_sound_b_s": "B's first phrase",
    "onset_s": "A starts",
    "total_s": "A can play through",
}


def rehearse(
    folder: StudyFolder,
    audio: Audio = None,
    participants: Annotated[int, typer.Option(min=1, help="How many simulated people.")] = 1,
    trials: Annotated[
        int | None, typer.Option(min=1, max=1000, help="For each of them. By default, as in the study.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run the whole study with real models, no window, and simulated votes."""
    from talkbooth.study.lifecycle.study_folder import open_study
    from talkbooth.study.responses.loading import runtime_for, store_for
    from talkbooth.study.session.rehearsal import rehearse as rehearsal

    study = open_study(folder)
    study = study.with_trials(trials) if trials else study
    with runtime_for(study, store_for(study)) as runtime, showing_progress() as progress:
        clips = _clips(study, audio) if study.uses_microphone else []
        _warm_up(runtime)
        attempts = rehearsal.rehearse(study, runtime, clips, participants, progress=progress)
    _warn_of_failures(attempts)
    if as_json:
        synthetic = (audio is None and study.listens) or bool(study.systems_config.item_voices)
        print_json({"simulated": True, "synthetic_speech": synthetic, "trials": [*map(_as_json, attempts)]})
        return
    out.print("A rehearsal, with simulated votes", style="bold")
    for attempt in attempts:
        turn = f", turn {attempt.turn}" if attempt.turn > 1 else ""
        out.print(
            printable(f"{attempt.participant}, trial {attempt.trial}{turn}, {attempt.clip}: {attempt.status}")
        )
        lines = [("Question", attempt.transcript), *((each.system, each.text) for each in attempt.responses)]
        if started := attempt.started:
            lines = [
                (
                    started.system if x.speaker == "assistant" else "Participant",
                    x.text + (" …" if x.interrupted else ""),
                )
                for x in attempt.turns
            ]
        for speaker, text in lines:
            if text:
                out.print(printable(f"  {speaker}: {text}"))
    out.print(f'\nRank the simulated votes with: talkbooth rank "{folder}" --rehearsal')


def generate(folder: StudyFolder) -> None:
    """Make every system's responses to the study's items, so that no participant waits for them."""
    from talkbooth.study.lifecycle.study_folder import open_study
    from talkbooth.study.responses import pregenerate
    from talkbooth.study.responses.loading import store_for

    study = open_study(folder)
    if not study.items:
        raise StudyError(
            f"{folder} has no block with `items`. Live questions are answered as they are asked."
        )
    with showing_progress() as progress:
        pregenerate.complete(study, store_for(study), progress)
    out.print("Every item has its responses.")


def speed(
    folder: StudyFolder,
    audio: Audio = None,
    trials: Annotated[
        int | None, typer.Option(min=1, max=1000, help="By default, one for each clip.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure how long a participant waits on this machine, stage by stage. Nothing is stored."""
    from talkbooth.study.lifecycle.study_folder import open_study
    from talkbooth.study.responses.loading import runtime_for, store_for
    from talkbooth.study.session.rehearsal.speed import for_timing, measure, percentile

    study = open_study(folder)
    clips = _clips(study, audio)
    trials = trials or len(clips)
    study = for_timing(study, trials)
    with runtime_for(study, store_for(study)) as runtime, showing_progress() as progress:
        _warm_up(runtime)
        result = measure(study, runtime, clips, progress, trials)
        devices = {spec.name: runtime.devices(spec.name) for spec in study.settings.systems}
        device, models = runtime.device_summary(), _model_paths(runtime)
    _warn_of_failures(result.unanswered)
    stages = {stage: (result.percentile(stage, 50), result.percentile(stage, 95)) for stage in STAGES}
    stalls = sum(timing.stalls for timing in result.timings)
    hands_free = [
        dataclasses.asdict(each)
        | {
            "median_s": percentile(each.latencies_s, 50),
            "p95_s": percentile(each.latencies_s, 95),
            "yield_s": percentile(each.yields_s, 50),
        }
        for each in result.conversations
    ]
    if as_json:
        waits = [x.total_s for x in result.timings] or [
            s for x in result.conversations for s in x.latencies_s
        ]
        print_json(
            {
                "median_s": percentile(waits, 50),
                "p95_s": percentile(waits, 95),
                "device": device,
                "devices": devices,
                "models": models,
                "stalls": stalls,
                "synthetic_speech": audio is None,
                "stages": {
                    stage: {"median_s": median, "p95_s": p95} for stage, (median, p95) in stages.items()
                },
                "trials": [dataclasses.asdict(timing) for timing in result.timings],
                "hands_free": hands_free,
            }
        )
        return
    if hands_free:
        out.print(f"Hands-free, in seconds, over {trials} turns with each system, on {device}", style="bold")
        keys = ("median_s", "p95_s", "yield_s")
        print_table(
            ("System", "Median response latency", "95th percentile", "Median time to yield"),
            [
                (str(x["system"]), *("" if x[key] is None else f"{x[key]:.2f}" for key in keys))
                for x in hands_free
            ],
        )
    if not result.timings:
        return
    out.print(
        f"Seconds from the button's release, over {len(result.timings)} questions, on {device}", style="bold"
    )
    rows = [
        (STAGES[stage], f"{median:.2f}", f"{p95:.2f}") for stage, (median, p95) in stages.items() if median
    ]
    print_table(("Stage", "Median", "95th percentile"), rows)
    out.print(f"Gaps in playback: {stalls}")


def converse(
    folder: StudyFolder,
    system: Annotated[str, typer.Option(metavar="NAME", help="One of the study's systems.")],
    audio: Annotated[Path, typer.Option(metavar="FILE", help="Speech, with silence in it for the replies.")],
    target: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="A WAV file: the recording left, the system right.")
    ],
    as_json: AsJson = False,
) -> None:
    """Play a recording to one system, hands-free and at its own pace, and write both tracks."""
    from talkbooth.inference.base.sound_files import read_sound
    from talkbooth.study.lifecycle.study_folder import open_study
    from talkbooth.study.responses.loading import runtime_for, store_for
    from talkbooth.study.session.rehearsal import converse as conversing

    study, recording = conversing.for_system(open_study(folder), system), read_sound(audio)
    conversing.check_target(target, audio)
    with runtime_for(study, store_for(study)) as runtime, showing_progress() as progress:
        _warm_up(runtime)
        played = conversing.converse(study, runtime, recording, progress)
    conversing.write_tracks(target, played)
    if not any(turn.speaker == "assistant" for turn in played.turns):
        warn(["No reply was heard before the recording ended. It needs speech, and then some silence."])
    if as_json:
        print_json({"turns": [turn.model_dump(include=TURN_KEYS) for turn in played.turns]})
        return
    for turn in played.turns:
        speaker, ending = "User" if turn.speaker == "user" else system, " …" if turn.interrupted else ""
        out.print(printable(f"{turn.start_s:7.2f} to {turn.end_s:7.2f}  {speaker}: {turn.text}{ending}"))
    out.print(printable(f"Wrote {target}"))


def _clips(study: "Study", audio: Path | None) -> "list[Clip]":
    from talkbooth.study.responses.loading import store_for
    from talkbooth.study.session.rehearsal.clips import read_clips, synthesise_clips

    if audio:
        return read_clips(audio)
    err.print("The questions are synthetic speech, in English. Use --audio DIR for your own recordings.")
    return synthesise_clips(study, store_for(study))


def _warm_up(runtime: "SystemRuntime") -> None:
    err.print("Loading the models…")
    runtime.warm_up()
    report_devices(runtime)


def report_devices(runtime: "SystemRuntime") -> None:
    for line in (*runtime.device_report(), *runtime.memory_plan):
        err.print(line)
    warn(runtime.warnings)


def _warn_of_failures(attempts: "Sequence[Attempt]") -> None:
    from talkbooth.study.session.rehearsal.rehearse import void_trials

    for first, *traceback in map(str.splitlines, void_trials(attempts)):
        warn([first])
        for line in traceback:
            err.print(printable(f"  {line}"), soft_wrap=True)
    if unheard := sorted({attempt.clip for attempt in attempts if attempt.status == "no_speech"}):
        warn([f"No speech was heard in {', '.join(unheard)}."])


def _as_json(attempt: "Attempt") -> dict[str, object]:
    keys = {"side", "system", "text", "raw_text", "audio", "heard", "devices", "cut", "history"}
    keys |= {"forgotten", "prompt"}
    conversation = attempt.started and {
        **attempt.started.model_dump(include={"side", "system", "task", "audio"}),
        "success": attempt.ended and attempt.ended.success,
        "turns": [x.model_dump(include=TURN_KEYS) for x in attempt.turns],
    }
    return {
        "participant": attempt.participant,
        "trial": attempt.trial,
        "turn": attempt.turn,
        "clip": attempt.clip,
        "status": attempt.status,
        "transcript": attempt.transcript,
        "responses": [response.model_dump(include=keys) for response in attempt.responses],
        "conversation": conversation,
        "errors": attempt.errors,
    }


def _model_paths(runtime: "SystemRuntime") -> dict[str, object]:
    roles = [runtime.systems_config.roles(spec) for spec in runtime.systems_config.specs]
    chat, voices = (
        [str(runtime.models[each[k]].path) for each in roles if k in each] for k in ("chat", "voice")
    )
    whisper = str(runtime.models[runtime.systems_config.whisper].path)
    return {"whisper": whisper, "gguf": chat[:2], "voice": voices[0] if voices else None}
