"""Lends the workbench or a station a session window, which keeps its models loaded between participants."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from talkbooth.desktop.sound.devices import SoundDevices
from talkbooth.desktop.window.session.lock_screen import LockScreen
from talkbooth.desktop.window.session.window import Launch, SessionWindow
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.study.design.settings import Machine
from talkbooth.study.design.study import Study
from talkbooth.study.responses.loading import runtime_for, store_for


@dataclass(frozen=True)
class Equipment:
    """How a window gets its sound devices and its models."""

    devices: Callable[[Machine], SoundDevices] = SoundDevices
    runtime: Callable[[Study], SystemRuntime] = lambda study: runtime_for(study, store_for(study))

    def launch(self, study: Study) -> Launch:
        """Loads nothing, and raises for whatever is missing."""
        devices = self.devices(study.settings.machine)
        devices.prepare_for(study)
        return Launch(study, self.runtime(study), devices.microphone, devices.speaker)


class SessionHost(QObject):
    """The owner's window is hidden while the session window shows, and after a session only the PIN brings it back."""

    returned = Signal(bool)
    """Whether a session was run."""
    failed = Signal(object)

    def __init__(self, owner: QWidget) -> None:
        super().__init__(owner)
        self._owner = owner
        self.window: SessionWindow | None = None
        self.lock_screen: LockScreen | None = None

    def open(self, launch: Launch) -> None:
        self.close()
        window = self.window = SessionWindow(dataclasses.replace(launch, hosted=True))
        window.left.connect(self._return)
        window.closed.connect(self._closed)
        self._show(window)

    def resume(self) -> bool:
        """False if there is no window to go back to."""
        if self.window:
            self.window.show_start()
            self._show(self.window)
        return self.window is not None

    def close(self) -> None:
        """Unloads the models."""
        window, self.window = self.window, None
        if window:
            window.close()
            window.deleteLater()

    def _show(self, window: SessionWindow) -> None:
        window.setGeometry(self._owner.geometry())
        window.show()
        window.activateWindow()
        self._owner.hide()

    def _return(self, ran: bool) -> None:
        self._owner.show()
        self._owner.activateWindow()
        if self.window:
            self.window.hide()
        self.returned.emit(ran)

    def _closed(self, ran: bool) -> None:
        window, self.window = self.window, None
        if window is None:
            return
        error = window.error
        window.deleteLater()

        def go_back() -> None:
            self._return(ran)
            if error:
                self.failed.emit(error)

        if window.lock:
            screen = self.lock_screen = LockScreen(window.texts, window.lock)
            screen.accepted.connect(go_back)
            screen.rejected.connect(self._owner.close)
            screen.show()
        else:
            go_back()
