"""Any result's tables and notes as widgets, and the page and the tab that hold them."""

from collections.abc import Iterable, Iterator

from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QFrame, QGridLayout, QLabel, QPushButton, QWidget

from talkbooth.desktop.window.report_page import ReportPage
from talkbooth.desktop.window.theme import colour
from talkbooth.desktop.window.widgets.plain import boxed, button, clear, column, label, row, scrolling
from talkbooth.study.reporting.document import DrawnInterval, Paragraph, ResultTable, Shown, is_empty

_ROLES = {"heading": "strong", "verdict": "heading", "caution": "notice", "detail": "soft", "note": "soft"}


class ResultPage(ReportPage):
    """For the investigator, so it is in English like the commands."""

    def show_result(self, blocks: Iterable[Shown]) -> None:
        self.reset()
        for widget in _widgets(blocks):
            self.content.addWidget(widget)


class ResultTab(QFrame):
    """A scrolling column under its own buttons. `empty` says what to do when there is nothing to show."""

    def __init__(self, empty: str, *actions: QPushButton) -> None:
        super().__init__()
        self._empty, self._content = empty, column(spacing=10)
        area = scrolling(column(self._content, None))
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        area.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setLayout(column(row(*actions, None), area) if actions else column(area))

    def show_result(self, parts: Iterable[Shown | QWidget]) -> None:
        clear(self._content)
        for widget in list(_widgets(parts)) or [
            boxed(column(label(self._empty, "soft", centred=True)), "card", 60)
        ]:
            self._content.addWidget(widget)


def _widgets(parts: Iterable[Shown | QWidget]) -> Iterator[QWidget]:
    for part in (each for each in parts if not is_empty(each)):
        yield (
            _text(part)
            if isinstance(part, Paragraph)
            else _card(part)
            if isinstance(part, ResultTable)
            else part
        )


def _text(paragraph: Paragraph, plain: str = "") -> QLabel:
    return label(paragraph.text, _ROLES.get(paragraph.style, plain))


def _card(table: ResultTable) -> QFrame:
    def unfold() -> None:
        opener.hide()
        content.addLayout(_grid(table))
        if table.note:
            content.addWidget(label(table.note, "soft"))

    opener = button("Show", unfold, "small")
    opener.setAccessibleName(f"Show {table.title}")
    top = row(label(table.title, "strong"), opener)
    top.setStretch(0, 1)
    content = column(top)
    if not table.folded:
        unfold()
    return boxed(content, "card", 16)


def _grid(table: ResultTable) -> QGridLayout:
    """The drawn intervals stand in a column of their own, after the first."""
    grid = QGridLayout()
    grid.setHorizontalSpacing(22)
    grid.setVerticalSpacing(7)
    columns = [0, *range(2, len(table.align) + 1)]
    for line, cells in enumerate([table.headings, *table.rows]):
        if isinstance(cells, Paragraph):
            text = _text(cells, "soft")
            above = 10 if cells.style == "heading" and line > 1 else 0
            text.setContentsMargins(16 if cells.style == "note" else 0, above, 0, 0)
            grid.addWidget(text, line, 0, 1, -1)
            continue
        for place, cell, align in zip(columns, cells, table.align, strict=True):
            text = label(cell, "" if line else "soft", wrap=align == "l")
            side = Qt.AlignmentFlag.AlignRight if align == "r" else Qt.AlignmentFlag.AlignLeft
            text.setAlignment(side | Qt.AlignmentFlag.AlignVCenter)
            grid.addWidget(text, line, place)
            grid.setColumnStretch(place, 2 if align == "l" else 0 if table.drawn else 1)
    for place, drawn in table.drawn.items():
        grid.addWidget(_Interval(drawn), place + 1, 1)
        grid.setColumnStretch(1, 3)
    return grid


class _Interval(QWidget):
    def __init__(self, drawn: DrawnInterval) -> None:
        super().__init__()
        self._drawn = drawn

    def minimumSizeHint(self) -> QSize:
        return QSize(80, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        drawn, radius = self._drawn, self.fontMetrics().height() / 3

        def at(value: float) -> QPointF:
            share = (value - drawn.axis[0]) / (drawn.axis[1] - drawn.axis[0])
            return QPointF(radius + share * (self.width() - 2 * radius), self.height() / 2)

        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colour("line"), 2))
            for mark in drawn.marks:
                painter.drawLine(QPointF(at(mark).x(), 0), QPointF(at(mark).x(), self.height()))
            if drawn.low is not None and drawn.high is not None:
                painter.setPen(QPen(colour("accent"), radius / 2, c=Qt.PenCapStyle.RoundCap))
                painter.drawLine(at(drawn.low), at(drawn.high))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour("accent"))
            painter.drawEllipse(at(drawn.value), radius, radius)
