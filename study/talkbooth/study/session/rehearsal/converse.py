"""One recording played into one system, hands-free and at its own pace."""

import contextlib
import dataclasses
import io
import math
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from talkbooth.inference.base.conversation import ConversationSetup
from talkbooth.inference.base.sound import SPEECH_RATE, Samples, Sound, resample
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.resources.drives import reason_of
from talkbooth.resources.progress import Progress, no_progress
from talkbooth.study.base.clock import Clock
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.blocks import PairBlock
from talkbooth.study.design.schedule import derive_seed
from talkbooth.study.design.study import Study
from talkbooth.study.record import durable, events
from talkbooth.study.responses.live_conversation import LiveConversation
from talkbooth.study.session.rehearsal.devices import ClipMicrophone, SilentSpeaker

TICK_S = 0.01
# In the file's comment. Only such a file is ever replaced.
MARK = "Written by talkbooth converse"


@dataclass(frozen=True)
class PlayedConversation:
    user: Samples
    assistant: Samples
    turns: list[events.TurnSpoken]


class _AssistantTrack:
    def __init__(self, count: int) -> None:
        self.samples, self._filled = np.zeros(count, np.float32), 0

    def write(self, user: Samples, assistant: Samples) -> None:
        room = self.samples[self._filled :][: len(assistant)]
        room[:] = assistant[: len(room)]
        self._filled += len(room)

    def close(self) -> None:
        return


def for_system(study: Study, name: str) -> Study:
    """The study with this system alone, in a hands-free block."""
    settings = study.settings
    names = [spec.name for spec in settings.systems]
    if name not in names:
        raise StudyError(f"The study has no system {name!r}. It has {', '.join(map(repr, names))}.")
    spec = settings.systems[names.index(name)]
    if spec.replies_folder():
        raise StudyError(f"{name!r} has only recorded replies, so it cannot hold a conversation.")
    voice = spec.voice or settings.responses.voice or spec.voice_of_its_own(study.systems_config)
    if not voice and not spec.adapted:
        raise StudyError(f"{name!r} has no voice to reply in. Set `voice` under [responses].")
    blocks = tuple(block for block in settings.trial_blocks.values() if block.hands_free)
    update = {
        "systems": (spec,),
        "blocks": blocks or (PairBlock(trials=1, hands_free=True),),
        "responses": settings.responses.model_copy(update={"mode": "both"}),
    }
    return dataclasses.replace(study, settings=settings.model_copy(update=update), items={})


def check_target(path: Path, recording: Path) -> None:
    """Before the conversation, which takes as long as the recording does."""
    if path.is_dir():
        raise StudyError(f"{path} is a folder. Name the WAV file to write.")
    if path.exists() and path.samefile(recording):
        raise StudyError(f"{path} is the recording itself. Name another file to write.")
    if path.exists() and not (path.is_file() and (not path.stat().st_size or _is_marked(path))):
        raise StudyError(f"{path} exists, and this command did not write it. Name another file, or move it.")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise StudyError(f"Nothing can be written in {path.parent}: {reason_of(error, path)}.") from error


def _is_marked(path: Path) -> bool:
    with (
        contextlib.suppress(soundfile.LibsndfileError),
        path.open("rb") as raw,
        soundfile.SoundFile(raw) as file,
    ):
        return bool(file.comment == MARK)
    return False


def converse(
    study: Study,
    runtime: SystemRuntime,
    recording: Sound,
    progress: Progress = no_progress,
    clock: Clock = time.perf_counter,
    sleep: Callable[[float], None] = time.sleep,
) -> PlayedConversation:
    """`study` comes from `for_system`. Nothing is stored in it."""
    (spec,), recording = study.settings.systems, resample(recording, SPEECH_RATE)
    seed, track = derive_seed(study.settings.seed, 1, 0), _AssistantTrack(len(recording.samples))
    started = events.ConversationStarted(
        trial=1,
        attempt=1,
        side="a",
        system=spec.name,
        fingerprint="",
        seed=seed,
        devices={},
        audio=None,
        echo_cancelled=False,
    )
    microphone, detector = ClipMicrophone(clock, paced=True), runtime.voice_detector()
    live = LiveConversation(
        runtime.connect(spec.name, ConversationSetup(seed=seed)),
        started,
        microphone=microphone,
        speaker=SilentSpeaker(clock),
        clock=clock,
        detector=detector,
        record=lambda fact: None,
        tracks=track,
    )
    with contextlib.closing(live):
        microphone.say(recording)
        while live.seconds < recording.seconds:
            progress("Playing the recording", int(live.seconds), math.ceil(recording.seconds))
            sleep(TICK_S)
            live.tick()
    turns = [
        turn.model_copy(update={"end_s": min(turn.end_s, math.floor(1000 * recording.seconds) / 1000)})
        for turn in live.turns
        if turn.start_s < recording.seconds
    ]
    return PlayedConversation(recording.samples, track.samples, turns)


def write_tracks(path: Path, played: PlayedConversation) -> None:
    buffer = io.BytesIO()
    with soundfile.SoundFile(buffer, "w", SPEECH_RATE, 2, "PCM_16", format="WAV") as file:
        file.comment = MARK
        file.write(np.clip(np.stack([played.user, played.assistant], axis=1), -1, 1))
    durable.write_file(path.resolve(), buffer.getvalue())
