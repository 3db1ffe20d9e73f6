"""What a study needs of a microphone and of speakers, real or simulated."""

from typing import Protocol

import numpy as np

from talkbooth.inference.base.sound import Samples, Sound

# Long enough to make no click, and too short to hear.
FADE_S = 0.01


def faded(samples: Samples) -> Samples:
    return samples * np.linspace(1, 0, len(samples), dtype=np.float32)


class Microphone(Protocol):
    """Gives one channel at 16 kHz. It hears nothing until `open`, which can raise `SoundDeviceError`."""

    @property
    def level(self) -> float:
        """From 0 to 1, for a meter."""

    @property
    def fault(self) -> str | None:
        """Why it cannot be trusted since it was opened, if so."""

    def open(self) -> None: ...

    def close(self) -> None: ...

    def start(self, not_before: float) -> None:
        """Begin a take with the moment just past, but with nothing from before this time on the clock."""

    def read(self) -> Samples:
        """What has arrived since the last call."""

    def follow(self) -> tuple[Samples, float]:
        """As `read`, for a take with no end. With it comes the time at which its last sample was spoken."""

    def stop(self) -> Samples:
        """The rest of the take."""


class Speaker(Protocol):
    """Plays a queue of sounds without gaps."""

    @property
    def played_s(self) -> float:
        """How much of what was queued since `stop` has been heard."""

    @property
    def waiting_s(self) -> float:
        """How much is queued and has not gone to the device."""

    @property
    def quiet_at(self) -> float:
        """The time on the clock at which the last sound handed to the device is over."""

    @property
    def underruns(self) -> int:
        """How often the device ran dry during a sound."""

    @property
    def fault(self) -> str | None: ...

    def open(self) -> None: ...

    def close(self) -> None: ...

    def play(self, sound: Sound, *, opposed: bool = False) -> None:
        """`opposed` gives the second channel the opposite phase."""

    def stop(self) -> None: ...

    def fade(self) -> float:
        """As `stop`, without a click. Returns what `played_s` would have come to by `quiet_at`."""

    def follow(self) -> tuple[Sound, float]:
        """What has gone to the device since the last call, silence too, and the time at which it is over."""
