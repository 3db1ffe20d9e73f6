"""Taking the loudspeakers' sound out of the microphone's."""

import pywebrtc_audio

from talkbooth.inference.base.sound import SPEECH_RATE, Samples

# The canceller must get a sound before its echo, even if a device reports too long a delay.
LEAD = SPEECH_RATE // 25


class EchoRemover:
    def __init__(self) -> None:
        self._canceller = pywebrtc_audio.EchoCanceller(SPEECH_RATE)

    def remove(self, microphone: Samples, played: Samples) -> Samples:
        """Both are whole frames of 10 ms, and `played` is `LEAD` samples ahead."""
        return self._canceller.process(microphone, played)
