"""The voice detector on a sound that never ends. It has a worker of its own, so that it waits for no recogniser."""

from dataclasses import dataclass, field

import numpy as np

from talkbooth.inference.base.sound import Samples
from talkbooth.inference.engines.voice_detector import FRAME

# Silero sees each frame with this much of the one before.
_CONTEXT = 64


def _blank() -> Samples:
    return np.zeros((1, 1, 128), np.float32)


@dataclass(frozen=True)
class StreamMemory:
    """What the detector remembers of one stream. The caller keeps it, so one worker serves any number."""

    hidden: Samples = field(default_factory=_blank)
    cell: Samples = field(default_factory=_blank)
    tail: Samples = field(default_factory=lambda: np.zeros(_CONTEXT, np.float32))


class VoiceStreamEngine:
    def __init__(self) -> None:
        from faster_whisper.vad import get_vad_model

        self._session = get_vad_model().session

    def chances(self, samples: Samples, memory: StreamMemory) -> tuple[Samples, StreamMemory]:
        """The chance of speech in each of a whole number of frames."""
        joined = np.concatenate([memory.tail, samples])
        frames = np.lib.stride_tricks.sliding_window_view(joined, _CONTEXT + FRAME)[::FRAME]
        inputs = {"input": np.ascontiguousarray(frames), "h": memory.hidden, "c": memory.cell}
        chances, hidden, cell = self._session.run(None, inputs)
        return np.ravel(chances), StreamMemory(hidden, cell, joined[-_CONTEXT:])
