"""Long work from the workbench or a station: one job at a time, with progress and a way to cancel."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QProgressBar

from talkbooth.desktop.window.background import Background
from talkbooth.desktop.window.widgets.plain import button, label, row
from talkbooth.resources.progress import Progress

T = TypeVar("T")
STEPS = 1000
REDRAW_S = 0.05
# A pace is taken from no less than this.
PACE_S = 3.0


class CancelledError(BaseException):
    """Like an interrupt from the keyboard, which all long work is built to survive."""


class TimeLeft:
    """From the pace since the first piece of a total was done, which may have had to load a model."""

    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self._clock, self._total, self._since = clock, 0, (0, 0.0)

    def in_words(self, done: int, total: int) -> str:
        if total != self._total or done < self._since[0] or not self._since[0]:
            self._total, self._since = total, (done, self._clock())
        gained, taken = done - self._since[0], self._clock() - self._since[1]
        if not gained or taken < PACE_S:
            return ""
        minutes = (total - done) * taken / gained / 60
        if minutes < 1:
            return "Under a minute left"
        return f"About {minutes:.0f} min left" if minutes < 90 else f"About {minutes / 60:.1f} h left"


class TaskBar(QFrame):
    failed = Signal(object)
    cancelled = Signal()
    busy_changed = Signal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("tasks")
        self.busy = False
        self.background = Background(self)
        self._stop = threading.Event()
        self.step, self.left, self._time_left = label(), label(role="soft", wrap=False), TimeLeft()
        self._bar = QProgressBar(textVisible=False)
        self._bar.setAccessibleName("Progress")
        self.cancel = button("Cancel", self.ask_to_stop, "small")
        self.setLayout(
            row(
                self.step,
                self._bar,
                self.left,
                self.cancel,
                spacing=16,
                stretch=(1, 1),
                margins=(24, 9, 24, 9),
            )
        )
        self.hide()

    def run(
        self,
        step: str,
        work: Callable[[Progress], T],
        done: Callable[[T], object],
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """`work` is cancelled at its next report. Its window must keep a second job from being started."""
        assert not self.busy
        self._stop.clear()
        self._set_busy(True)
        self._show((step, 0, 0))
        last = (step, 0.0)

        def progress(step: str, done: int, total: int) -> None:
            nonlocal last
            if self._stop.is_set():
                raise CancelledError
            if step != last[0] or time.perf_counter() > last[1] + REDRAW_S:
                last = step, time.perf_counter()
                self.background.post(self._show, (step, done, total))

        def job() -> list[T]:
            try:
                return [work(progress)]
            except CancelledError:
                return []

        def finish(results: list[T]) -> None:
            self._set_busy(False)
            if results:
                done(results[0])
            else:
                self.cancelled.emit()

        def fail(error: Exception) -> None:
            self._set_busy(False)
            (failed or self.failed.emit)(error)

        self.background.run(job, finish, fail)

    def ask_to_stop(self) -> None:
        self._stop.set()
        self.cancel.setEnabled(False)

    def shut_down(self) -> None:
        """Cancels the job, and waits for it."""
        self._stop.set()
        self.background.close()

    def _set_busy(self, busy: bool) -> None:
        self.busy = busy
        self.cancel.setEnabled(True)
        self.setVisible(busy)
        self.busy_changed.emit(busy)

    def _show(self, report: tuple[str, int, int]) -> None:
        step, done, total = report
        self.step.setText(step)
        self.left.setText(self._time_left.in_words(done, total))
        self._bar.setRange(0, STEPS if total else 0)
        self._bar.setValue(STEPS * done // total if total else 0)
