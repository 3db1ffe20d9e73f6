"""Runs a session on a thread of its own, so that the window never waits for a disk or an engine."""

import queue
import threading

from PySide6.QtCore import QObject, Signal

from talkbooth.study.design.study import Study
from talkbooth.study.record.session_record import SessionRecord
from talkbooth.study.session.commands import Command
from talkbooth.study.session.devices import SessionDevices
from talkbooth.study.session.session import Session

TICK_S = 0.03
# It takes two ticks to notice an interruption.
CONVERSING_TICK_S = 0.015


class SessionThread(QObject):
    """Its signals arrive on the window's thread."""

    changed = Signal(object, object)
    """The participant's view and the console's."""
    failed = Signal(object)

    def __init__(self, study: Study, record: SessionRecord, devices: SessionDevices) -> None:
        super().__init__()
        self._devices = devices
        self._commands: queue.SimpleQueue[Command | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, args=(study, record), name="session")

    def start(self) -> None:
        self._thread.start()

    def send(self, command: Command) -> None:
        self._commands.put(command)
        self._devices.wake.set()

    def close(self) -> None:
        """Returns once every command that was sent has been handled and the record is closed."""
        self._commands.put(None)
        self._devices.wake.set()
        self._thread.join()

    def _run(self, study: Study, record: SessionRecord) -> None:
        session = Session(study, record, self._devices)
        try:
            try:
                self._drive(session)
            finally:
                session.close()
        except Exception as error:
            self.failed.emit(error)

    def _drive(self, session: Session) -> None:
        shown = None
        while True:
            while not self._commands.empty():
                command = self._commands.get()
                if command is None:
                    return
                session.handle(command)
            session.tick()
            if (views := (session.view, session.console)) != shown:
                shown = views
                self.changed.emit(*views)
            self._devices.wake.wait(CONVERSING_TICK_S if views[0].speakers else TICK_S)
            self._devices.wake.clear()
