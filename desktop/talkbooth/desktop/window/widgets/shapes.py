"""A shape and a colour for each choice, so that it can be found without reading."""

import math

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QSizePolicy, QWidget

from talkbooth.desktop.window.theme import colour

Look = tuple[str, str]

BY_VALUE: dict[str, Look] = {
    "model_a": ("circle", "a"),
    "model_b": ("square", "b"),
    "tie": ("equals", "other"),
    "both_bad": ("cross", "alert"),
    "yes": ("tick", "good"),
    "no": ("cross", "alert"),
    "continue": ("arrow", "accent"),
    "skip": ("dash", "soft"),
    "back": ("return", "soft"),
}
BY_PLACE: tuple[Look, ...] = (
    ("circle", "a"),
    ("square", "b"),
    ("triangle", "good"),
    ("diamond", "other"),
    ("star", "alert"),
    ("hexagon", "accent"),
    ("ring", "b"),
    ("plus", "a"),
    ("wedge", "soft"),
)
# In a square from -1 to 1.
STROKES = {
    "equals": (((-0.7, -0.35), (0.7, -0.35)), ((-0.7, 0.35), (0.7, 0.35))),
    "cross": (((-0.6, -0.6), (0.6, 0.6)), ((-0.6, 0.6), (0.6, -0.6))),
    "tick": (((-0.7, 0.05), (-0.2, 0.55), (0.7, -0.55)),),
    "plus": (((-0.7, 0.0), (0.7, 0.0)), ((0.0, -0.7), (0.0, 0.7))),
    "arrow": (((-0.7, 0.0), (0.65, 0.0)), ((0.1, -0.55), (0.7, 0.0), (0.1, 0.55))),
    "return": (((0.7, 0.0), (-0.65, 0.0)), ((-0.1, -0.55), (-0.7, 0.0), (-0.1, 0.55))),
    "dash": (((-0.55, 0.0), (0.55, 0.0)),),
}
CORNERS = {"triangle": 3, "wedge": 3, "diamond": 4, "hexagon": 6, "star": 10}


def look_of(value: str, place: int) -> Look:
    return BY_VALUE.get(value) or BY_PLACE[place % len(BY_PLACE)]


class Shape(QWidget):
    def __init__(self, look: Look, size: float = 1.0) -> None:
        super().__init__()
        self.look = look
        self._size = size
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        side = round(self.fontMetrics().height() * 1.05)
        return QSize(side, side)

    def paintEvent(self, event: QPaintEvent) -> None:
        shape, ink = self.look[0], colour(self.look[1])
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(1.0 if self.isEnabled() else 0.35)
            painter.translate(self.width() / 2, self.height() / 2)
            painter.scale(self._size * self.width() / 2, self._size * self.height() / 2)
            if shape in ("arrow", "return") and self.isRightToLeft():
                painter.scale(-1, 1)
            painter.setPen(QPen(ink, 0.32, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
            for stroke in STROKES.get(shape, ()):
                painter.drawPolyline(QPolygonF([QPointF(*point) for point in stroke]))
            if shape == "ring":
                painter.drawEllipse(QPointF(), 0.7, 0.7)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(ink)
            if shape == "circle":
                painter.drawEllipse(QPointF(), 0.88, 0.88)
            elif shape == "square":
                painter.drawRoundedRect(QRectF(-0.8, -0.8, 1.6, 1.6), 0.15, 0.15)
            elif corners := CORNERS.get(shape):
                up = 1 if shape == "wedge" else -1
                radii = [0.45 if shape == "star" and i % 2 else 1.0 for i in range(corners)]
                turns = [math.tau * i / corners for i in range(corners)]
                points = [
                    QPointF(r * math.sin(t), up * r * math.cos(t)) for r, t in zip(radii, turns, strict=True)
                ]
                painter.drawPolygon(QPolygonF(points))
