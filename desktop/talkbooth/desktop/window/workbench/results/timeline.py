"""A conversation's two tracks against time, in lines like a score."""

import math

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from talkbooth.desktop.window.theme import colour
from talkbooth.study.analysis.conversation_detail import Conversed, MarkKind
from talkbooth.study.record.events import Party

LINE_S, KEY_STEP_S = 60, 5
# In pixels, from the top of a line. Each party's marks lie on the outer side of its track.
TRACK, LINE, MARK = 16, 82, 4.5
TRACK_TOPS: dict[Party, int] = {"user": 14, "assistant": 33}
SPEAKERS: dict[Party, str] = {"user": "Participant", "assistant": "Assistant"}
# Each with its words, its colour, its number of corners, and whose act it is.
MARKS: dict[MarkKind, tuple[str, str, int, Party]] = {
    "interruption": ("Interruption", "alert", 3, "user"),
    "backchannel": ("Backchannel", "soft", 12, "user"),
    "cut_in": ("Assistant cuts in", "alert", 3, "assistant"),
    "tool": ("Tool call", "other", 4, "assistant"),
}


def clock_time(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))


class Timeline(QWidget):
    chosen = Signal(float)
    """The time to play from."""
    toggled = Signal()

    def __init__(self, conversation: Conversed) -> None:
        super().__init__()
        self._conversation = conversation
        self._line_s = min(max(conversation.seconds, 1), LINE_S)
        self._lines = max(1, math.ceil(round(conversation.seconds) / LINE_S))
        self._kinds = [kind for kind in MARKS if any(kind == each for _, each in conversation.marks)]
        self.place_s: float | None = None
        self.setFixedHeight(self._lines * LINE + (20 if self._kinds else 0))
        self.setAccessibleName(f"Timeline of conversation {conversation.side.upper()}")
        if conversation.audio:
            self.setAccessibleDescription("Space plays and stops. The arrow keys move.")
            self.setCursor(Qt.CursorShape.PointingHandCursor)
            self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_place(self, seconds: float | None) -> None:
        self.place_s = seconds
        self.update()

    def point_of(self, seconds: float) -> QPointF:
        """At the top of its line."""
        line = min(int(seconds // self._line_s), self._lines - 1)
        return QPointF(self._x(seconds - line * self._line_s), line * LINE)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        line, left = int(event.position().y() // LINE), self._x(0)
        share = max(0, event.position().x() - left) / (self._x(self._line_s) - left)
        if (seconds := (line + share) * self._line_s) < self._conversation.seconds:
            self.chosen.emit(seconds)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        steps: dict[int, int] = {Qt.Key.Key_Left: -KEY_STEP_S, Qt.Key.Key_Right: KEY_STEP_S}
        if event.key() in steps:
            self.chosen.emit(
                min(max(0, (self.place_s or 0) + steps[event.key()]), self._conversation.seconds)
            )
        elif event.key() == Qt.Key.Key_Space:
            self.toggled.emit()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            font = painter.font()
            font.setPixelSize(11)
            painter.setFont(font)
            for line in range(self._lines):
                self._draw_line(painter, line)
            for seconds, kind in self._conversation.marks:
                whose = MARKS[kind][3]
                below = TRACK_TOPS[whose] + (-MARK - 2 if whose == "user" else TRACK + MARK + 2)
                _draw_mark(painter, kind, self.point_of(seconds) + QPointF(0, below))
            x, y = self._x(0), self._lines * LINE + 8
            for kind in self._kinds:
                _draw_mark(painter, kind, QPointF(x + MARK, y))
                painter.setPen(colour("soft"))
                painter.drawText(QPointF(x + 13, y + 4), MARKS[kind][0])
                x += 25 + painter.fontMetrics().horizontalAdvance(MARKS[kind][0])
            if self.place_s is not None:
                top = self.point_of(self.place_s)
                painter.setPen(QPen(colour("text"), 2))
                painter.drawLine(QLineF(top + QPointF(0, 6), top + QPointF(0, LINE - 24)))

    def _x(self, seconds: float) -> float:
        """Of a time within a line."""
        left = self.fontMetrics().horizontalAdvance(SPEAKERS["user"])
        return left + seconds / self._line_s * max(1, self.width() - left - 16)

    def _draw_line(self, painter: QPainter, line: int) -> None:
        first, top = line * self._line_s, line * LINE
        length = min(self._line_s, self._conversation.seconds - first)
        for who, down in TRACK_TOPS.items():
            painter.setPen(colour("accent") if who == "user" and self.hasFocus() else colour("soft"))
            painter.drawText(
                QRectF(0, top + down, self._x(0), TRACK), Qt.AlignmentFlag.AlignVCenter, SPEAKERS[who]
            )
            painter.setPen(Qt.PenStyle.NoPen)
            spoken = colour("accent" if who == "user" else self._conversation.side)
            stretches = [
                (start - first, end - first, spoken) for start, end in self._conversation.speech[who]
            ]
            for start, end, fill in [(0, length, colour("faint")), *stretches]:
                if end > 0 and start < length:
                    left, right = self._x(max(0, start)), self._x(min(length, end))
                    painter.setBrush(fill)
                    painter.drawRoundedRect(QRectF(left, top + down, max(1.5, right - left), TRACK), 2, 2)
        painter.setPen(colour("soft"))
        for tick in range(0, int(length) + 1, 10 if self._line_s > 30 else 5 if self._line_s > 10 else 2):
            box = QRectF(self._x(tick) - 20, top + LINE - 22, 40, 14)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, clock_time(first + tick))


def _draw_mark(painter: QPainter, kind: MarkKind, centre: QPointF) -> None:
    """It points at its track."""
    _, fill, corners, whose = MARKS[kind]
    radius, way = (MARK if corners < 12 else 0.7 * MARK), (1 if whose == "user" else -1)
    angles = [math.tau * corner / corners for corner in range(corners)]
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour(fill))
    painter.drawPolygon([centre + QPointF(math.sin(x), way * math.cos(x)) * radius for x in angles])
