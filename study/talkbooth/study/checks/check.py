"""Trying a study on this machine before anyone sits down. Every finding that is not ok says what to do."""

import json
import math
import shutil
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from talkbooth.inference.base.errors import ModelError, NoSpeechError, ResponseError
from talkbooth.inference.base.sound import Samples, Sound, join
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.inference.store import Store, size_in_words
from talkbooth.inference.systems.config import SystemsConfig
from talkbooth.resources import drives
from talkbooth.resources.errors import Cause, Problem, UserError
from talkbooth.study.base.errors import SoundDeviceError
from talkbooth.study.base.sound_devices import Microphone, Speaker
from talkbooth.study.checks.language import language_risks
from talkbooth.study.checks.trial_run import TrialRun, has_several_turns
from talkbooth.study.design.consent import consent_problem
from talkbooth.study.design.redaction import without_names
from talkbooth.study.design.study import Study
from talkbooth.study.lifecycle import protocol
from talkbooth.study.lifecycle.station import station_of
from talkbooth.study.record import study_log
from talkbooth.study.record.events import Checked, Finding
from talkbooth.study.responses import pregenerate
from talkbooth.study.responses.cache import ResponseCache
from talkbooth.study.responses.loading import runtime_for
from talkbooth.study.responses.room import levels_db

# A question, two replies of a minute and a spoken reason, as 16-bit WAV.
TURN_BYTES = 6_000_000
SESSIONS_WANTED = 40
LISTEN_S = 4.0
SAMPLE_S = 4.0
SILENCE_DB = -90.0
QUIETEST_SPEECH_DB = -45.0
LEAST_ABOVE_NOISE_DB = 15.0


@dataclass(frozen=True)
class Instruction:
    """Something that the person running the check should do or expect just now."""

    text: str


class Diagnosis(Finding):
    """A finding with what a window needs to word it anew. `text` is for a terminal, and only that is stored."""

    problems: tuple[Problem, ...] = Field(exclude=True)
    engines: tuple[tuple[str, str], ...] = Field((), exclude=True)
    """The kind and the device of each model that ran an inference."""

    @property
    def on_gpu(self) -> bool:
        return any(device != "cpu" for _, device in self.engines)


def _ok(topic: str, text: str, remedy: str = "") -> Diagnosis:
    problem = Problem(text, Cause.SOUND_DEVICE if remedy else None, remedy)
    return Diagnosis(topic=topic, level="ok", text=problem.in_words(), problems=(problem,))


def _warning(topic: str, text: str, cause: Cause | None = None, remedy: str = "") -> Diagnosis:
    problem = Problem(text, cause, remedy)
    return Diagnosis(topic=topic, level="warning", text=problem.in_words(), problems=(problem,))


def _failure(topic: str, error: UserError) -> Diagnosis:
    return Diagnosis(topic=topic, level="failure", text=str(error), problems=error.problems)


def check(
    study: Study,
    store: Store,
    devices: tuple[Microphone, Speaker] | None,
    loaded: SystemRuntime | None = None,
) -> Iterator[Diagnosis | Instruction]:
    """Findings as they are made, which are then saved in the study's log."""
    findings = []
    for each in _check(study, store, devices, loaded):
        if isinstance(each, Diagnosis):
            findings.append(each)
        yield each
    try:
        study_log.log(study.folder, Checked(findings=tuple(findings), versions=protocol.versions()))
    except OSError as error:
        text = f"{study.folder} cannot be written: {drives.reason_of(error, study.folder)}."
        yield _failure("disk", UserError(text, drives.cause_of(error), "Free space or move the study."))


def blinded(steps: Iterable[Diagnosis | Instruction], study: Study) -> Iterator[Diagnosis | Instruction]:
    """For a moderator: a system's failure without its names, its traceback or what it printed."""
    for each in steps:
        if isinstance(each, Diagnosis) and each.topic in ("models", "replies") and each.level != "ok":
            firsts = (replace(x, text=x.text.partition("\n")[0]).in_words() for x in each.problems)
            each = each.model_copy(update={"text": without_names("\n".join(firsts), study.settings)})
        yield each


def _check(
    study: Study, store: Store, devices: tuple[Microphone, Speaker] | None, loaded: SystemRuntime | None
) -> Iterator[Diagnosis | Instruction]:
    settings = study.settings
    yield _ok("study file", f"Systems: {len(settings.systems)}. Trials for each participant: {study.trials}.")
    yield _consent(study)
    yield from (_warning("blinding", text) for text in blinding_risks(study))
    yield from (_warning("language", text) for text in language_risks(study))
    yield _disk(study)
    samples: list[Sound] = []
    runtime, proven = loaded, False
    try:
        runtime = runtime or runtime_for(study, store)
        yield Instruction("Reading the model files…")
        for name in runtime.models:
            store.verify(name)
        yield _ok("models", f"All {len(runtime.models)} match their checksums.")
        yield _frozen(study, runtime)
        if wanted := pregenerate.missing(study, ResponseCache(study, runtime)):
            text = f"{wanted} responses to items are not made yet, so participants would wait for them."
            yield _warning("items", text, Cause.NOT_GENERATED, f'Run: talkbooth generate "{study.folder}"')
        yield from (_ok("memory", text) for text in runtime.memory_plan)
        yield Instruction("Loading the models…")
        runtime.warm_up()
        ran = " ".join(["Each ran a real inference.", *runtime.device_report()])
        yield _ok("engines", ran).model_copy(update={"engines": tuple(runtime.engines())})
        proven = True
        yield from (_warning("engines", text) for text in runtime.warnings)
        # That a system speaks for itself may show only now.
        late = set(_different_voices(runtime.systems_config)) - set(blinding_risks(study))
        yield from (_warning("blinding", text) for text in late if not settings.compares_voices)
        yield from _replies(study, runtime, samples)
    except ModelError as error:
        engines = runtime.engines() if runtime and not proven else ()
        yield _failure("models", error).model_copy(update={"engines": tuple(engines)})
    finally:
        if runtime and not loaded:
            runtime.close()
    if devices is None:
        yield _warning("sound", "The microphone and speakers were not tried. Check them before a session.")
        return
    if study.uses_microphone:
        yield from _microphone(devices[0])
    yield from _speakers(study, devices[0], devices[1], samples)


def blinding_risks(study: Study) -> Iterator[str]:
    systems_config, blinding = study.systems_config, study.settings.blinding
    yield from () if study.settings.compares_voices else _different_voices(systems_config)
    if blinding.timing == "natural":
        yield 'With timing = "natural", participants can tell systems apart by their speed.'
    if blinding.reveal:
        yield "With reveal = true, participants learn each system's style, and later trials are not blind."
    if study.settings.language != "en" and "identity_questions" not in blinding.model_fields_set:
        yield "Only English questions such as “who are you” flag a trial. Translate identity_questions."
    for key in ("clean_text", "trim_silence", "match_loudness"):
        if not getattr(blinding, key):
            yield f"With {key} = false, a difference that Talkbooth would hide can give a system away."


def _different_voices(systems_config: SystemsConfig) -> Iterator[str]:
    voices = {
        systems_config.roles(spec).get("voice") or spec.voice_of_its_own(systems_config) or spec.name
        for spec in systems_config.specs
    }
    if systems_config.blinding_options.speech and len(voices) > 1:
        yield (
            "The systems speak in different voices, which participants can tell apart. "
            'Unless the study is about voices, use one voice, own_voice = false, or mode = "text".'
        )


def session_bytes(study: Study) -> int:
    """A generous estimate of what one session stores."""
    blocks = study.settings.trial_blocks.values()
    turns = sum(block.length * max(block.turns, math.ceil(block.limit_s / 40)) for block in blocks)
    return turns * TURN_BYTES


def _consent(study: Study) -> Diagnosis:
    settings = study.settings
    if (error := consent_problem(settings)) is None:
        how = "asked on the screen" if settings.consent else "taken outside the app, by the study's statement"
        return _ok("consent", f"It is {how}.")
    if settings.consent or station_of(study.folder):
        return _failure("consent", error)
    # The demo, rehearsals and benchmarks are ready without it.
    (problem,) = error.problems
    return _warning("consent", problem.text, problem.cause, problem.remedy)


def _disk(study: Study) -> Diagnosis:
    free = shutil.disk_usage(study.folder).free
    sessions = free // session_bytes(study)
    drive = drives.drive_of(study.folder)
    text = f"{size_in_words(free)} is free on the drive at {drive}, enough for about {sessions:,} sessions."
    if sessions >= SESSIONS_WANTED:
        return _ok("disk", text)
    problem = (text, Cause.DISK_FULL, "Free some space or move the study.")
    return _warning("disk", *problem) if sessions else _failure("disk", UserError(*problem))


def _frozen(study: Study, runtime: SystemRuntime) -> Diagnosis:
    current = protocol.in_force(study)
    if current is None:
        return _ok("protocol", "Not frozen yet. The first real session or kit freezes it; pilots do not.")
    if changes := protocol.changes(current.setup, protocol.setup_of(study, runtime.descriptions)):
        return _failure("protocol", protocol.AmendmentNeededError(study, changes))
    since = f"amendment {current.number}" if current.number else "it was frozen"
    return _ok("protocol", f"Unchanged since {since} (fingerprint {current.setup.fingerprint[:12]}).")


def _replies(study: Study, runtime: SystemRuntime, samples: list[Sound]) -> Iterator[Diagnosis]:
    """Systems go by their place in the study file, since a moderator may be watching."""
    for number, spec in enumerate(study.settings.systems, start=1):
        run = TrialRun(study, runtime, spec)
        try:
            if study.settings.hands_free and runtime.takes_turns(spec.name):
                run.converse()
                if study.systems_config.only_hands_free:
                    yield _ok("replies", f"System {number} takes a conversation.")
                    continue
            first = run.first_turn()
        except (ResponseError, NoSpeechError) as error:
            yield _failure("replies", _unanswered(f"System {number} did not answer.", error))
            continue
        if sounds := [phrase.sound for phrase in first.phrases if phrase.sound]:
            samples.append(join(sounds))
        several = has_several_turns(study)
        try:
            if not spec.replies_folder() and (several or not spec.chat_model()):
                run.second_turn(first)
        except (ResponseError, NoSpeechError) as error:
            problem = _unanswered(f"System {number} did not answer at the second turn.", error)
            if several:
                yield _failure("replies", problem)
                continue
            yield _warning("replies", f"{problem} This study's trials have only one turn.", problem.cause)
        try:
            run.with_tools()
        except (ResponseError, NoSpeechError) as error:
            yield _failure("replies", _unanswered(f"System {number} cannot be given tools.", error))
            continue
        fields = {key: value for key, value in first.sent.items() if key not in ("model", "stream")}
        sent = f" Its requests hold {json.dumps(fields, ensure_ascii=False)}." if fields else ""
        yield _ok("replies", f"System {number} answers.{sent}")
        if first.thought and (advice := spec.advice_on_thinking()):
            yield _warning(
                "replies",
                f"System {number} thinks before it answers, and took no switch against that.",
                remedy=advice,
            )


def _unanswered(heading: str, error: ResponseError | NoSpeechError) -> UserError:
    cause = error if isinstance(error, ResponseError) else UserError(str(error))
    return UserError.of([cause], heading)


def _microphone(microphone: Microphone) -> Iterator[Diagnosis | Instruction]:
    try:
        microphone.open()
        yield Instruction("Sit where the participant will, and say a sentence now.")
        samples = _record(microphone, LISTEN_S)
        if microphone.fault:
            raise SoundDeviceError(f"{microphone.fault} Check its plug, and run the check again.")
    except SoundDeviceError as error:
        yield _failure("microphone", error)
        return
    finally:
        microphone.close()
    yield judge_microphone(samples)


def judge_microphone(samples: Samples) -> Diagnosis:
    noise, speech = levels_db(samples)
    levels = f"Speech at {speech:.0f} dB and noise at {noise:.0f} dB of full scale."
    if speech < SILENCE_DB:
        return _failure(
            "microphone",
            SoundDeviceError("It gives only silence. Unmute it.", "Or name another under [machine]."),
        )
    if np.mean(np.abs(samples) > 0.99) > 0.001:
        return _warning("microphone", f"{levels} It clips. Turn its gain down.", Cause.SOUND_DEVICE)
    if speech < QUIETEST_SPEECH_DB:
        return _warning(
            "microphone", f"{levels} If you spoke, move closer or turn its gain up.", Cause.SOUND_DEVICE
        )
    if speech - noise < LEAST_ABOVE_NOISE_DB:
        return _warning("microphone", f"{levels} Speech hardly stands out. Use a headset or a quieter room.")
    return _ok("microphone", levels)


def _speakers(
    study: Study, microphone: Microphone, speaker: Speaker, samples: list[Sound]
) -> Iterator[Diagnosis | Instruction]:
    if not study.plays_sound:
        return
    leaked = None
    try:
        speaker.open()
        if samples:
            yield Instruction("Playing a sample of each system's reply. Stay quiet, and set the volume.")
            sound = join([Sound(each.samples[: round(SAMPLE_S * each.rate)], each.rate) for each in samples])
            leaked = _play(speaker, microphone if study.uses_microphone else None, sound)
        if speaker.fault:
            raise SoundDeviceError(speaker.fault)
    except SoundDeviceError as error:
        yield _failure("speakers", error)
        return
    finally:
        speaker.close()
    if leaked and not study.settings.machine.loudspeakers:
        yield _warning(
            "speakers", "The microphone hears them. Use headphones.", remedy="Or set loudspeakers = true."
        )
    elif samples:
        yield _ok(
            "speakers", "The samples were played.", "If you heard nothing, name the device under [machine]."
        )
    else:
        yield _ok("speakers", "The device opens.")


def _play(speaker: Speaker, microphone: Microphone | None, sound: Sound) -> bool:
    """Whether the microphone, if it works, picked the sound up."""
    try:
        if microphone:
            microphone.open()
    except SoundDeviceError:
        microphone = None
    speaker.play(sound)
    if microphone is None:
        time.sleep(sound.seconds + 0.5)
        return False
    try:
        noise, loudest = levels_db(_record(microphone, sound.seconds + 0.5))
    finally:
        microphone.close()
    return loudest > QUIETEST_SPEECH_DB and loudest - noise > LEAST_ABOVE_NOISE_DB


def _record(microphone: Microphone, seconds: float) -> Samples:
    microphone.start(time.perf_counter())
    time.sleep(seconds)
    return microphone.stop()
