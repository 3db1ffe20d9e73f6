"""The microphone and the speakers that a study names."""

from collections.abc import Callable

from talkbooth.desktop.sound.microphone import DeviceMicrophone
from talkbooth.desktop.sound.portaudio import HANDS_FREE_LATENCY_S, LATENCY_S, Stream, find_device, library
from talkbooth.desktop.sound.speaker import DeviceSpeaker
from talkbooth.inference.base.sound import Samples
from talkbooth.study.base.errors import SoundDeviceError
from talkbooth.study.design.settings import Machine
from talkbooth.study.design.study import Study

OnBlock = Callable[[Samples, bool], None]


class SoundDevices:
    def __init__(self, machine: Machine) -> None:
        self._machine, self._latency_s = machine, LATENCY_S
        self.microphone = DeviceMicrophone(self._input)
        self.speaker = DeviceSpeaker(self._output)

    def prepare_for(self, study: Study) -> None:
        """Raise `SoundDeviceError` if it needs one that is missing. Neither is opened."""
        self._latency_s = HANDS_FREE_LATENCY_S if study.settings.hands_free else LATENCY_S
        if study.uses_microphone:
            find_device("input", self._machine.microphone)
        if study.plays_sound:
            find_device("output", self._machine.speakers)

    def _input(self, on_block: OnBlock) -> Stream:
        try:
            return Stream("input", self._machine.microphone, on_block)
        except SoundDeviceError:
            playing = self.speaker.is_open
            self.speaker.close()
            _rescan()
            if playing:
                self.speaker.open()
        return Stream("input", self._machine.microphone, on_block)

    def _output(self, on_block: OnBlock) -> Stream:
        try:
            return Stream("output", self._machine.speakers, on_block, self._latency_s)
        except SoundDeviceError:
            self.microphone.close()
            _rescan()
        return Stream("output", self._machine.speakers, on_block, self._latency_s)


def _rescan() -> None:
    """PortAudio lists devices once, so one that was plugged in again needs a fresh start, with no stream open."""
    library()._terminate()
    library()._initialize()
