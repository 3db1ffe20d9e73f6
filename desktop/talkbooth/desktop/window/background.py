"""Slow work off the window's thread. Success and failure both come back on it."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

T = TypeVar("T")


class Background(QObject):
    _called = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._threads: list[threading.Thread] = []
        self.closed = False
        self._unanswered = 0
        self._called.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def idle(self) -> bool:
        """All work has ended, and its results have been delivered or dropped."""
        return self.closed or not self._unanswered

    def run(
        self, work: Callable[[], T], done: Callable[[T], object], failed: Callable[[Exception], object]
    ) -> None:
        def job() -> None:
            try:
                self.post(done, work())
            except Exception as error:
                self.post(failed, error)
            finally:
                self.post(self._answered, None)

        self._unanswered += 1
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        self._threads.append(threading.Thread(target=job, name="background"))
        self._threads[-1].start()

    def post(self, function: Callable[[T], object], value: T) -> None:
        """Call a function on the window's thread, from any thread."""
        self._called.emit(function, [value])

    def close(self) -> None:
        """Waits for the work. Its results are dropped."""
        self.closed = True
        for thread in self._threads:
            thread.join()

    def _answered(self, _: None) -> None:
        self._unanswered -= 1

    def _deliver(self, function: Callable[[Any], object], value: list[Any]) -> None:
        if not self.closed:
            function(value[0])
