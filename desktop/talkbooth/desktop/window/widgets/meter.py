"""The microphone's level."""

from typing import Protocol

from PySide6.QtCore import QRectF, QSize, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from talkbooth.desktop.window.theme import colour

BARS = 16


class Levelled(Protocol):
    @property
    def level(self) -> float: ...


class Meter(QWidget):
    def __init__(self, microphone: Levelled, name: str) -> None:
        super().__init__()
        self._microphone = microphone
        self.lit = 0
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self._timer = QTimer(self, interval=50)
        self._timer.timeout.connect(self._follow)
        self._timer.start()

    def sizeHint(self) -> QSize:
        return QSize(7 * self.fontMetrics().height(), self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        step = self.width() / BARS
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for bar in range(BARS):
                painter.setBrush(
                    colour("line" if bar >= self.lit else "alert" if bar >= BARS - 2 else "accent")
                )
                painter.drawRoundedRect(QRectF(bar * step, 0, 0.6 * step, self.height()), 2, 2)

    def _follow(self) -> None:
        lit = round(BARS * self._microphone.level)
        if lit != self.lit:
            self.lit = lit
            self.update()
