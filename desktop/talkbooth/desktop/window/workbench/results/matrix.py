"""The win matrix. Each cell is a button that leads to that pair's trials."""

import functools

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QFrame, QGridLayout, QSizePolicy

from talkbooth.desktop.window.theme import colour
from talkbooth.desktop.window.widgets.plain import label
from talkbooth.ranking import Ranking
from talkbooth.study.reporting.result_tables.ranking import head_to_head

CELL = (56, 46)


class MatrixView(QFrame):
    pair_chosen = Signal(str, str)

    def __init__(self, ranking: Ranking) -> None:
        super().__init__()
        self.setObjectName("card")
        names = [model.name for model in ranking.models]
        results = head_to_head(ranking)
        grid = QGridLayout(self)
        grid.setSpacing(4)
        grid.setContentsMargins(18, 14, 18, 16)
        for line, name in enumerate(names, start=1):
            grid.addWidget(label(f"{line}  {name}"), line, 0)
            # Long names would not fit above their columns.
            heading = name if len(names) <= 6 else str(line)
            grid.addWidget(label(heading, "soft", centred=True), 0, line)
            grid.setColumnStretch(line, 2)
            for place, other in enumerate(names, start=1):
                if (name, other) in results:
                    cell = _Cell(name, other, *results[name, other])
                    cell.clicked.connect(functools.partial(self._choose, name, other))
                    grid.addWidget(cell, line, place)
        grid.setColumnStretch(0, 3)

    def _choose(self, name: str, other: str) -> None:
        self.pair_chosen.emit(name, other)


class _Cell(QAbstractButton):
    def __init__(self, name: str, other: str, wins: int, ties: int, losses: int) -> None:
        super().__init__()
        self._votes = wins + ties + losses
        self._share = (wins + ties / 2) / self._votes
        self.setAccessibleName(f"{name} against {other}")
        self.setAccessibleDescription(f"{wins} won, {ties} tied, {losses} lost")
        self.setToolTip(self.accessibleDescription())
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setMinimumSize(*CELL)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def paintEvent(self, event: QPaintEvent) -> None:
        fill = QColor(colour("a" if self._share > 0.5 else "b"))
        fill.setAlphaF(min(0.5, 1.2 * abs(self._share - 0.5)))
        area = self.rect().adjusted(1, 1, -1, -1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colour("text" if self.hasFocus() else "line")))
            painter.setBrush(fill)
            painter.drawRoundedRect(area, 6, 6)
            painter.setPen(colour("text"))
            painter.drawText(area.adjusted(0, 4, 0, 0), Qt.AlignmentFlag.AlignHCenter, f"{self._share:.0%}")
            small = self.font()
            small.setPixelSize(11)
            painter.setFont(small)
            bottom = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
            painter.drawText(area.adjusted(0, 0, 0, -5), bottom, f"of {self._votes:,}")
