"""The microphone and the speakers that a study names."""

from collections.abc import Callable

from talkbooth.desktop.sound.microphone import DeviceMicrophone
from talkbooth.desktop.sound.portaudio import Stream, find_device, library
from talkbooth.desktop.sound.speaker import DeviceSpeaker
from talkbooth.inference.base.sound import Samples
from talkbooth.study.base.errors import SoundDeviceError
from talkbooth.study.design.settings import Machine

OnBlock = Callable[[Samples, bool], None]


class SoundDevices:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.microphone = DeviceMicrophone(self._input)
        self.speaker = DeviceSpeaker(self._output)

    def require(self, *, microphone: bool, speakers: bool) -> None:
        """Raise `SoundDeviceError` if one is missing. Neither is opened."""
        if microphone:
            find_device("input", self._machine.microphone)
        if speakers:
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
            return Stream("output", self._machine.speakers, on_block)
        except SoundDeviceError:
            self.microphone.close()
            _rescan()
        return Stream("output", self._machine.speakers, on_block)


def _rescan() -> None:
    """PortAudio lists devices once, so one that was plugged in again needs a fresh start, with no stream open."""
    library()._terminate()
    library()._initialize()
