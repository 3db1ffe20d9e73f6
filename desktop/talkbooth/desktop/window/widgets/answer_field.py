"""The field in which a participant types."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent, QTextOption
from PySide6.QtWidgets import QTextEdit

from talkbooth.desktop.window.theme import colour


class AnswerField(QTextEdit):
    """Qt's plain field and its placeholders begin on the left in every language, so this draws its own hint."""

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True, acceptRichText=False)
        self.textChanged.connect(self.viewport().update)

    def show_hint(self, hint: str) -> None:
        self.setAccessibleName(hint)
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.document().isEmpty():
            margin, option = (
                round(self.document().documentMargin()),
                QTextOption(Qt.AlignmentFlag.AlignLeading),
            )
            option.setTextDirection(self.layoutDirection())
            with QPainter(self.viewport()) as painter:
                painter.setPen(colour("soft"))
                area = self.viewport().rect().adjusted(margin, margin, -margin, 0)
                painter.drawText(area, self.accessibleName(), option)
