"""One stretch of speech, from press to release."""

import contextlib
import math
import wave
from collections.abc import Sequence

import numpy as np

from talkbooth.inference.base.sound import SPEECH_RATE, Samples, Sound
from talkbooth.inference.base.sound_files import wav_bytes
from talkbooth.inference.speech.streaming_transcriber import StreamingTranscriber
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.views import Talk

# How long a room goes on ringing after its loudspeakers have stopped.
ECHO_S = 0.3


class Take:
    """With a `label` and consent, it reaches the disk as it arrives. Otherwise it stays in memory."""

    def __init__(
        self, context: SessionContext, label: str | None, listeners: Sequence[StreamingTranscriber] = ()
    ) -> None:
        devices, settings = context.devices, context.study.settings
        self._microphone = devices.microphone
        self._listeners = listeners
        self._limit = round(settings.questions.max_seconds * SPEECH_RATE)
        self._parts: list[Samples] = [np.zeros(0, np.float32)]
        self._length = 0
        self._files = contextlib.ExitStack()
        self._wav: wave.Wave_write | None = None
        self.name = context.record.audio_name(label) if label and context.keeps_audio else None
        self._path = context.study.folder / self.name if self.name else None
        devices.speaker.stop()
        self._microphone.start(
            devices.speaker.quiet_at + ECHO_S if settings.machine.loudspeakers else -math.inf
        )
        if self._path:
            # A disk that fails now fails again when the whole take is stored, and that pauses the session.
            with contextlib.suppress(OSError):
                file = self._files.enter_context(self._path.open("wb", buffering=0))
                self._wav = self._files.enter_context(wave.open(file, "wb"))  # noqa: SIM115
                self._wav.setparams((1, 2, SPEECH_RATE, 0, "NONE", ""))

    @property
    def full(self) -> bool:
        return self._length >= self._limit

    @property
    def left_s(self) -> int:
        return math.ceil((self._limit - self._length) / SPEECH_RATE)

    def pump(self) -> None:
        self._add(self._microphone.read())

    def finish(self) -> Sound:
        self._add(self._microphone.stop())
        with contextlib.suppress(OSError):
            self._files.close()
        sound = Sound(np.concatenate(self._parts), SPEECH_RATE)
        for listener in self._listeners:
            listener.finish(sound)
        return sound

    def files(self, sound: Sound) -> dict[str, bytes]:
        return {self.name: wav_bytes(sound)} if self.name else {}

    def _add(self, samples: Samples) -> None:
        samples = samples[: self._limit - self._length]
        if not len(samples):
            return
        self._parts.append(samples)
        self._length += len(samples)
        for listener in self._listeners:
            listener.feed(samples)
        if self._wav:
            with contextlib.suppress(OSError):
                # This mends the header too, so the file is whole after every call.
                self._wav.writeframes((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())


def talk_view(context: SessionContext, take: Take | None) -> Talk:
    limit = round(context.study.settings.questions.max_seconds)
    return Talk(take is not None, limit, take.left_s if take else limit)
