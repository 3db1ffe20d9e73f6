"""The two tracks of a conversation: put on one clock, and written as they happen."""

import contextlib
import statistics
import wave
from collections import deque
from pathlib import Path
from typing import Protocol

import numpy as np
import soundfile
import soxr

from talkbooth.inference.base.sound import SPEECH_RATE, Samples, Sound
from talkbooth.inference.base.sound_files import SoundFileError
from talkbooth.resources.drives import writing_to
from talkbooth.study.base.sound_devices import Microphone, Speaker
from talkbooth.study.record import durable
from talkbooth.study.record.events import Party

# The echo canceller takes frames of 10 ms.
STEP = SPEECH_RATE // 100
# A device tells the time only roughly, so a drift is the median of so many readings.
READINGS = 50
# A smaller drift is left alone. A larger one is taken out in a silence, or at once if it is past the second.
SLIGHT, GROSS = round(0.012 * SPEECH_RATE), round(0.035 * SPEECH_RATE)
# The microphone waits no longer than this for speakers that have stalled.
MOST_WAIT = SPEECH_RATE // 4
SYNCED_EVERY = SPEECH_RATE * 2 // 5


class TrackClock:
    """The count of the microphone's samples is the clock. What the speakers played is fitted to it.

    Two devices never run at quite the same rate, so silence is added to the speakers' track or taken from it.
    """

    def __init__(self, microphone: Microphone, speaker: Speaker, lead: int) -> None:
        self._microphone, self._speaker, self._lead = microphone, speaker, lead
        self._heard: Samples = np.zeros(0, np.float32)
        self._played: Samples = np.zeros(0, np.float32)
        self._resampler: soxr.ResampleStream | None = None
        self._errors: deque[int] = deque(maxlen=READINGS)
        self._origins: deque[float] = deque(maxlen=READINGS // 5)
        self._fitted = False
        self._given = 0
        self.slips = 0

    @property
    def seconds(self) -> float:
        return self._given / SPEECH_RATE

    def place_of(self, time: float) -> float:
        """Where a time on the devices' clock lies in the tracks."""
        return max(0.0, time - statistics.median(self._origins)) if self._origins else 0.0

    def read(self) -> tuple[Samples, Samples, Samples]:
        """More of the microphone, what was played meanwhile, and what was played `lead` samples later."""
        heard, heard_until = self._microphone.follow()
        played, played_until = self._speaker.follow()
        self._resampler = self._resampler or soxr.ResampleStream(played.rate, SPEECH_RATE, 1)
        self._heard = np.concatenate([self._heard, heard])
        self._played = np.concatenate([self._played, self._resampler.resample_chunk(played.samples)])
        if len(heard):
            self._origins.append(heard_until - self.seconds - len(self._heard) / SPEECH_RATE)
        if len(heard) and len(played.samples):
            ahead = round((played_until - heard_until) * SPEECH_RATE - self._resampler.delay())
            self._fit(ahead - (len(self._played) - len(self._heard)))
        lacking = len(self._heard) + self._lead - len(self._played) - MOST_WAIT
        self._played = np.pad(self._played, (0, max(0, lacking)))
        ready = min(len(self._heard), len(self._played) - self._lead) if self._fitted or lacking > 0 else 0
        count = max(0, ready) // STEP * STEP
        tracks = self._heard[:count], self._played[:count], self._played[self._lead : self._lead + count]
        self._heard, self._played = self._heard[count:], self._played[count:]
        self._given += count
        return tracks

    def _fit(self, error: int) -> None:
        self._errors.append(error)
        drift = round(statistics.median(self._errors))
        is_sure = len(self._errors) >= READINGS // 2
        if self._fitted and not (is_sure and abs(drift) > (GROSS if self._played.any() else SLIGHT)):
            return
        # What is too much to take out now is found again by the next readings.
        self._played = np.pad(self._played, (drift, 0)) if drift > 0 else self._played[-drift:]
        self._errors.clear()
        self._fitted, self.slips = True, self.slips + 1


class Tracks(Protocol):
    def write(self, user: Samples, assistant: Samples) -> None: ...

    def close(self) -> None: ...


class TrackFile:
    """A stereo WAV file that is whole after every write. After one that failed, nothing is added."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._files = contextlib.ExitStack()
        self._unsynced, self._whole = 0, True
        with writing_to(path):
            self._file = self._files.enter_context(path.open("wb"))
            self._wav = self._files.enter_context(wave.open(self._file, "wb"))  # noqa: SIM115
            self._wav.setparams((2, 2, SPEECH_RATE, 0, "NONE", ""))
            self._wav.writeframes(b"")
            self._file.flush()

    def write(self, user: Samples, assistant: Samples) -> None:
        frames = np.clip(np.stack([user, assistant], axis=1), -1, 1) * 32767
        if not self._whole:
            return
        self._whole, self._unsynced = False, self._unsynced + len(frames)
        with writing_to(self._path):
            # This mends the header too, after the sound that it counts.
            self._wav.writeframes(frames.round().astype("<i2").tobytes())
            self._file.flush()
            if self._unsynced >= SYNCED_EVERY:
                durable.sync_file(self._file.fileno())
                self._unsynced = 0
        self._whole = True

    def close(self) -> None:
        with writing_to(self._path), self._files:
            durable.sync_file(self._file.fileno())
            durable.sync_folder(self._path.parent)


def read_track(path: Path, speaker: Party, start_s: float, end_s: float) -> Sound:
    """A stretch of one speaker's track in a `TrackFile`. Raises `SoundFileError`."""
    try:
        both, _ = soundfile.read(
            path,
            start=round(start_s * SPEECH_RATE),
            stop=round(end_s * SPEECH_RATE),
            dtype="float32",
            always_2d=True,
        )
        return Sound(np.ascontiguousarray(both[:, 0 if speaker == "user" else 1]), SPEECH_RATE)
    except (soundfile.SoundFileError, IndexError) as error:
        raise SoundFileError(f"{path} cannot be read as the tracks of a conversation.") from error
