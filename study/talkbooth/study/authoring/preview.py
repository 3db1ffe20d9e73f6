"""A copy of a study to sit through as a participant would. Nothing of it is kept."""

import dataclasses
import shutil
from pathlib import Path

from talkbooth.inference.systems.local import CascadeSpec
from talkbooth.inference.systems.reader import ReaderSpec
from talkbooth.study.design.items import find_file
from talkbooth.study.design.settings import Machine
from talkbooth.study.design.study import Study

SMALL_WHISPER, SMALL_CHAT, SMALL_VOICE = "whisper-base", "smollm2-135m", "piper-ljspeech"
SMALL_WORDS = 40


def in_scratch(study: Study, scratch: Path) -> Study:
    for name in study.files:
        source, copy = find_file(study.folder, name), scratch / name.replace("\\", "/")
        if source.is_file() and copy.resolve().is_relative_to(scratch.resolve()):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
    machine = study.settings.machine.model_copy(update={"full_screen": False})
    return dataclasses.replace(
        study, folder=scratch, settings=study.settings.model_copy(update={"machine": machine})
    )


def with_small_models(study: Study) -> Study:
    """The same screens with the demo's models, for a computer that cannot run the study's own."""
    settings, speaks = study.settings, study.settings.language == "en"
    responses = {"voice": SMALL_VOICE, "max_words": min(SMALL_WORDS, settings.responses.max_words)}
    blocks = (
        block.model_copy(update={"item_voices": (SMALL_VOICE,) if speaks else ()})
        if getattr(block, "item_voices", ())
        else block
        for block in settings.blocks
    )
    changes = {
        "systems": tuple(
            ReaderSpec(name=spec.name, kind="reader")
            if settings.reads_sentences
            else CascadeSpec(name=spec.name, model=SMALL_CHAT, context=2048)
            for spec in settings.systems[:2]
        ),
        "blocks": tuple(blocks),
        "questions": settings.questions.model_copy(update={"whisper": SMALL_WHISPER}),
        "responses": settings.responses.model_copy(update=responses | ({} if speaks else {"mode": "text"})),
        "machine": Machine(**settings.machine.model_dump(include={"microphone", "speakers", "tap_to_talk"})),
    }
    return dataclasses.replace(study, settings=settings.model_copy(update=changes))
