"""What a session is given to work with. The window passes real devices; a rehearsal passes clips."""

import threading
import time
from dataclasses import dataclass, field

from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.study.base.clock import Clock
from talkbooth.study.base.sound_devices import Microphone, Speaker


@dataclass(frozen=True)
class SessionDevices:
    runtime: SystemRuntime
    microphone: Microphone
    speaker: Speaker
    clock: Clock = time.perf_counter
    wake: threading.Event = field(default_factory=threading.Event)
    """Set when background work has news, so whoever drives the session can tick at once."""
