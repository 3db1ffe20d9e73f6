"""The microphone and the speakers, for a page that records or plays something."""

import time
from pathlib import Path

from talkbooth.desktop.sound.devices import SoundDevices
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.inference.base.sound import SPEECH_RATE, Sound
from talkbooth.inference.base.sound_files import SoundFileError, read_sound
from talkbooth.study.base.errors import SoundDeviceError
from talkbooth.study.design.settings import Machine
from talkbooth.study.design.study_file import settings_in


class PageSound:
    """Devices are opened on first use, and their faults go to the window's banner."""

    def __init__(self, page: WorkbenchPage) -> None:
        self._folder, self._workbench = page.folder, page.workbench
        self._devices: SoundDevices | None = None
        self._playing: Sound | Path | None = None
        self.recording = False

    @property
    def level(self) -> float:
        return self._devices.microphone.level if self._devices and self.recording else 0.0

    def play(self, sound: Sound | Path | None) -> None:
        """In place of whatever is playing."""
        self._playing = None
        try:
            if sound:
                speaker = self._open().speaker
                speaker.open()
                speaker.play(read_sound(sound) if isinstance(sound, Path) else sound)
                self._playing = sound
        except (SoundDeviceError, SoundFileError) as error:
            self._workbench.complain(error)

    def place_in(self, sound: Sound | None) -> float | None:
        """How much of it has been played. None once it has been stopped, or something else plays."""
        speaker = self._devices and self._devices.speaker
        return (
            speaker.played_s if speaker and sound and sound is self._playing and not speaker.fault else None
        )

    def start_recording(self) -> bool:
        try:
            self.close()
            microphone = self._open().microphone
            microphone.open()
            microphone.start(time.perf_counter())
            self.recording = True
        except SoundDeviceError as error:
            self._workbench.complain(error)
        return self.recording

    def stop_recording(self) -> Sound | None:
        microphone = self._open().microphone
        samples, fault = microphone.stop(), microphone.fault
        self.close()
        if fault:
            self._workbench.complain(SoundDeviceError(f"{fault} Record it again."))
        return None if fault else Sound(samples, SPEECH_RATE)

    def close(self) -> None:
        devices, self._devices, self.recording = self._devices, None, False
        self._playing = None
        if devices:
            devices.microphone.close()
            devices.speaker.close()

    def _open(self) -> SoundDevices:
        if self._devices is None:
            settings = settings_in(self._folder)
            self._devices = self._workbench.equipment.devices(settings.machine if settings else Machine())
        return self._devices
