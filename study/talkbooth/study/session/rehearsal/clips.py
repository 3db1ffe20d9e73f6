"""The questions of a rehearsal: a folder of recordings, or else synthetic speech."""

import contextlib
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from talkbooth.inference.base.errors import ModelError, ResponseError
from talkbooth.inference.base.sound import SPEECH_RATE, Sound, join, resample, silence
from talkbooth.inference.base.sound_files import SUFFIXES, SoundFileError, read_sound
from talkbooth.inference.engines import EngineOptions, VoiceEngine
from talkbooth.inference.engines.registry import engine_of
from talkbooth.inference.hardware.placement import default_threads
from talkbooth.inference.store import Store
from talkbooth.inference.workers.worker import Worker
from talkbooth.resources.errors import Cause
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.languages import language
from talkbooth.study.design.study import Study


@dataclass(frozen=True)
class Clip:
    name: str
    sound: Sound


def read_clips(folder: Path) -> list[Clip]:
    """In name order."""
    if not folder.is_dir():
        raise StudyError(f"{folder} is not a folder. --audio takes a folder of spoken questions.")
    clips, problems = [], []
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        if path.suffix.lower() in SUFFIXES and not path.name.startswith("."):
            try:
                clips.append(Clip(path.name, resample(read_sound(path), SPEECH_RATE)))
            except SoundFileError as error:
                problems.append(str(error))
    if problems or not clips:
        raise StudyError("\n".join(problems) or f"{folder} has no sound files ({', '.join(SUFFIXES)}).")
    return clips


def sample_questions(code: str = "en") -> list[str]:
    if code != "en":
        return language(code).sentences
    text = files("talkbooth.resources").joinpath("questions.toml").read_text(encoding="utf-8")
    questions: list[str] = tomllib.loads(text)["questions"]
    return questions


def any_voice(study: Study, store: Store, instead: str) -> str:
    """The study's voice, or else one from the store. `instead` says how to do without."""
    named = [study.settings.responses.voice, *(system.voice for system in study.settings.systems)]
    stored = [model.name for model in store.list() if model.kind == "voice"]
    voice = next((name for name in [*named, *stored] if name in stored), None)
    if voice is None:
        raise ModelError(
            "There is no voice to speak the questions.",
            Cause.NO_VOICE,
            f"{instead}, or add a voice with: talkbooth models add piper-ljspeech",
        )
    return voice


def spoken_by(store: Store, voice: str, texts: Sequence[str], timeout_s: float = 120) -> list[Sound]:
    model = store.get(voice)
    with contextlib.closing(Worker[Any](voice, timeout_s)) as worker:
        try:
            engine = engine_of(model)
            code = next(iter(engine.languages(model.path) or ["en"]))
            worker.load(engine, model.path, EngineOptions(threads=default_threads(), language=code))
            return [worker.call(VoiceEngine.speak, text) for text in texts]
        except ResponseError as error:
            raise ModelError.of([error]) from error


def synthesise_clips(study: Study, store: Store) -> list[Clip]:
    voice = any_voice(study, store, "Give recorded ones with --audio DIR")
    spoken = spoken_by(
        store, voice, sample_questions(study.settings.language), study.settings.machine.timeout_s
    )
    edge = silence(0.3, SPEECH_RATE)
    return [Clip(f"synthetic-{n:02}", join([edge, sound, edge])) for n, sound in enumerate(spoken, start=1)]
