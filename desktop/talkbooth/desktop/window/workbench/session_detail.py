"""The page of one session."""

import functools

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QFrame

from talkbooth.desktop.window.result_view import ResultTab
from talkbooth.desktop.window.widgets.plain import boxed, button, column, label, row
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.desktop.window.workbench.sound import PageSound
from talkbooth.study.reporting.result_tables.session import SessionDetail, session_detail


class SessionView(QFrame):
    left = Signal()

    def __init__(self, page: WorkbenchPage) -> None:
        super().__init__()
        self._page, self._sound = page, PageSound(page)
        self._title, self._content = label(role="heading"), ResultTab("Reading the session…")
        self.back = button("All sessions", self.left.emit)
        self.setLayout(column(row(self.back, self._title, stretch=(0, 1), spacing=16), self._content))

    def open(self, participant: str) -> None:
        self._title.setText(participant)
        self._content.show_result(())
        self._page.load(lambda: session_detail(self._page.folder, participant), self._show)

    def hideEvent(self, event: QHideEvent) -> None:
        self._sound.close()

    def _show(self, found: SessionDetail) -> None:
        rows = []
        for question, path in found.recordings:
            hear = button("Hear", functools.partial(self._sound.play, path), "small")
            hear.setAccessibleName(f"Hear the answer to: {question}")
            rows.append(row(label(question), hear, stretch=(1,)))
        heard = [boxed(column(label("Spoken answers", "strong"), *rows), "card", 16)] if rows else []
        self._content.show_result([*found.parts[:-1], *heard, found.parts[-1]])
