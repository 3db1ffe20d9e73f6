"""What a session is given to work with. The window passes real devices; a rehearsal passes clips."""

import threading
import time
from dataclasses import dataclass, field
from typing import Protocol

from talkbooth.inference.base.sound import Samples, Sound
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.study.base.clock import Clock


class Microphone(Protocol):
    """Gives one channel at 16 kHz. It hears nothing until `open`, which can raise `SoundDeviceError`."""

    @property
    def level(self) -> float:
        """From 0 to 1, for a meter."""
        ...

    @property
    def fault(self) -> str | None:
        """Why it cannot be trusted since it was opened, if so."""
        ...

    def open(self) -> None: ...

    def close(self) -> None: ...

    def start(self, not_before: float) -> None:
        """Begin a take with the moment just past, but with nothing from before this time on the clock."""
        ...

    def read(self) -> Samples:
        """What has arrived since the last call."""
        ...

    def stop(self) -> Samples:
        """The rest of the take."""
        ...


class Speaker(Protocol):
    """Plays a queue of sounds without gaps."""

    @property
    def played_s(self) -> float:
        """How much of what was queued since `stop` has been heard."""
        ...

    @property
    def waiting_s(self) -> float:
        """How much is queued and has not gone to the device."""
        ...

    @property
    def quiet_at(self) -> float:
        """The time on the clock at which the last sound handed to the device is over."""
        ...

    @property
    def underruns(self) -> int:
        """How often the device ran dry during a sound."""
        ...

    @property
    def fault(self) -> str | None: ...

    def open(self) -> None: ...

    def close(self) -> None: ...

    def play(self, sound: Sound) -> None: ...

    def stop(self) -> None: ...


@dataclass(frozen=True)
class SessionDevices:
    runtime: SystemRuntime
    microphone: Microphone
    speaker: Speaker
    clock: Clock = time.perf_counter
    wake: threading.Event = field(default_factory=threading.Event)
    """Set when background work has news, so whoever drives the session can tick at once."""
