"""A page that is only read, with a way back."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame

from talkbooth.desktop.window.widgets.plain import button, clear, column, label, row, scrolling, show_text


class ReportPage(QFrame):
    left = Signal()

    def __init__(self, title: str, back: str, *, nested: bool = False) -> None:
        """A `nested` one is part of another page."""
        super().__init__()
        self.setObjectName("page")
        self.content = column(spacing=10)
        self.status = label(role="status")
        self.back = button(back, self.left.emit)
        self.area = scrolling(column(self.content, None))
        self.area.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        heading = label(title, "heading" if nested else "title")
        margins = (0, 0, 0, 0) if nested else (44, 22, 44, 22)
        self.setLayout(
            column(heading, self.status, self.area, row(None, self.back), spacing=12, margins=margins)
        )
        self.reset()

    def reset(self, status: str = "") -> None:
        clear(self.content)
        show_text(self.status, status)
