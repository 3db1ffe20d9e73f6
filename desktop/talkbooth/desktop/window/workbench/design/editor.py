"""The text of study.toml, with line numbers, colours, and its faults marked where they are."""

import re
from collections.abc import Sequence

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent, QSyntaxHighlighter, QTextCursor, QTextFormat
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from talkbooth.desktop.window.theme import colour
from talkbooth.study.authoring.drafts import DraftProblem

GUTTER = 40
_COLOURS = ((r"^\s*\[[\[\]\w.]+", "accent"), (r"^\s*[\w.-]+(?=\s*=)", "a"), (r"^\s*#.*", "soft"))


class Editor(QPlainTextEdit):
    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True)
        self.setObjectName("source")
        self.setAccessibleName("study.toml")
        self._faulty: set[int] = set()
        self._colouring = _Colouring(self.document())
        self._gutter = _Gutter(self)
        self.setViewportMargins(GUTTER, 0, 0, 0)
        self.updateRequest.connect(lambda *_: self._gutter.update())

    @property
    def source(self) -> str:
        """Qt's plain text would turn a no-break space into an ordinary one, and so change a frozen prompt."""
        return self.document().toRawText().replace("\u2029", "\n")

    def replace(self, text: str) -> None:
        """As one step that can be undone."""
        cursor = QTextCursor(self.document())
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.insertText(text)

    def mark(self, problems: Sequence[DraftProblem]) -> None:
        self._faulty = {each.line for each in problems if each.line}
        marks = []
        for line in self._faulty:
            marks.append(mark := QTextEdit.ExtraSelection())
            mark.cursor = QTextCursor(self.document().findBlockByNumber(line - 1))
            mark.format.setBackground(colour("alert_tint"))
            mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
        self.setExtraSelections(marks)

    def go_to(self, line: int) -> None:
        self.setTextCursor(QTextCursor(self.document().findBlockByNumber(line - 1)))
        self.centerCursor()
        self.setFocus()

    def recolour(self) -> None:
        self._colouring.rehighlight()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        view = self.viewport().geometry()
        self._gutter.setGeometry(view.left() - GUTTER, view.top(), GUTTER, view.height())

    def paint_numbers(self, painter: QPainter) -> None:
        painter.setFont(self.font())
        block = self.firstVisibleBlock()
        while block.isValid():
            top = round(self.blockBoundingGeometry(block).translated(self.contentOffset()).top())
            if top > self.height():
                break
            number = block.blockNumber() + 1
            painter.setPen(colour("alert" if number in self._faulty else "soft"))
            painter.drawText(
                QRect(0, top, GUTTER - 10, self.fontMetrics().height()),
                Qt.AlignmentFlag.AlignRight,
                str(number),
            )
            block = block.next()


class _Gutter(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._editor = editor

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._editor.paint_numbers(painter)


class _Colouring(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        within_text = self.previousBlockState() == 1
        self.setCurrentBlockState(int(within_text != text.count('"""') % 2))
        for pattern, name in () if within_text else _COLOURS:
            if found := re.match(pattern, text):
                self.setFormat(0, len(found[0].encode("utf-16-le")) // 2, colour(name))
