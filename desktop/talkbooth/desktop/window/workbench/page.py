"""What every page of a study is made of, and what it may ask of the window."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from PySide6.QtWidgets import QFrame, QLayout, QWidget

from talkbooth.desktop.window.remedies import with_remedies
from talkbooth.desktop.window.session.host import Equipment, SessionHost
from talkbooth.desktop.window.tasks import TaskBar
from talkbooth.desktop.window.widgets.banner import Offer, Tone
from talkbooth.desktop.window.widgets.plain import column, label, row
from talkbooth.resources.errors import Problem
from talkbooth.resources.progress import Progress

T = TypeVar("T")


class PageHost(Protocol):
    equipment: Equipment
    tasks: TaskBar
    host: SessionHost

    def tell(self, text: str, tone: Tone = "good", offer: Offer | None = None) -> None: ...

    def complain(self, error: Exception) -> None: ...

    def is_free(self) -> bool:
        """If a job is running, it says so."""

    def refresh(self) -> None: ...


class WorkbenchPage(QFrame):
    TITLE: str

    def __init__(self, workbench: PageHost, folder: Path) -> None:
        super().__init__()
        self.workbench, self.folder = workbench, folder
        self._loads: dict[object, object] = {}
        loads = self._loads
        self.destroyed.connect(lambda: loads.clear())

    def lay_out(
        self, actions: Sequence[QWidget], *body: QWidget | QLayout, grow: QWidget | None = None
    ) -> None:
        """The title with the page's buttons, and then the body, of which `grow` takes the spare room."""
        layout = column(row(label(self.TITLE, "title", wrap=False), None, *actions), *body, spacing=12)
        if grow:
            layout.setStretchFactor(grow, 1)
        self.setLayout(layout)

    def refresh(self) -> None:
        """Called whenever the page is shown, and after each job."""

    def may_leave(self) -> bool:
        return True

    def announce(self, text: str, notes: Sequence[str | Problem] = (), offer: Offer | None = None) -> None:
        """Work has ended, perhaps with something to note."""
        lines = (each if isinstance(each, str) else with_remedies([each]) for each in notes)
        self.workbench.tell("\n".join([text, *lines]), "note" if notes else "good", offer)

    def load(
        self,
        read: Callable[[], T],
        show: Callable[[T], object],
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """Reads in the background. Of several readings for one `show`, only the last is shown."""
        loads, workbench = self._loads, self.workbench
        ticket = loads[show] = object()
        workbench.tasks.background.run(
            read,
            lambda value: loads.get(show) is ticket and show(value),
            lambda error: loads.get(show) is ticket and (failed or workbench.complain)(error),
        )

    def work(
        self,
        step: str,
        job: Callable[[Progress], T],
        done: Callable[[T], object] | str = "",
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """Long work, with progress and cancel. `done` takes its result, or is what to say when it has ended."""

        def tell(_: T) -> None:
            if done:
                self.workbench.tell(str(done))

        if self.workbench.is_free():
            self.workbench.tasks.run(step, job, done if callable(done) else tell, failed)
