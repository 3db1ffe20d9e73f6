"""Pages that are only read: the ranking, and the findings of a check."""

from PySide6.QtCore import QPointF, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QFrame, QGridLayout, QWidget

from talkbooth.desktop.window.theme import colour
from talkbooth.desktop.window.widgets.plain import (
    boxed,
    button,
    clear,
    column,
    label,
    row,
    scrolling,
    show_text,
)
from talkbooth.desktop.window.widgets.shapes import Shape
from talkbooth.ranking import ModelScore, Ranking
from talkbooth.study.design.texts import Texts
from talkbooth.study.record.events import Finding

LOOKS = {"ok": ("tick", "good"), "warning": ("triangle", "b"), "failure": ("cross", "alert")}


class ReportPage(QFrame):
    left = Signal()

    def __init__(self, title: str, back: str) -> None:
        super().__init__()
        self.setObjectName("page")
        self.content = column(spacing=10)
        self.status = label(role="notice")
        self.back = button(back, self.left.emit)
        self.area = scrolling(column(self.content, None))
        self.area.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        layout = column(label(title, "title"), self.area, self.status, row(None, self.back), spacing=12)
        layout.setContentsMargins(44, 22, 44, 22)
        self.setLayout(layout)
        self.reset()

    def reset(self, status: str = "") -> None:
        clear(self.content)
        show_text(self.status, status)


class CheckPage(ReportPage):
    def __init__(self, texts: Texts) -> None:
        super().__init__(texts("start_check"), texts("back"))
        self.area.verticalScrollBar().rangeChanged.connect(
            lambda _, most: self.area.verticalScrollBar().setValue(most)
        )

    def add(self, finding: Finding) -> None:
        mark = Shape(LOOKS[finding.level])
        mark.setAccessibleName(finding.level)
        line = row(
            mark,
            label(finding.topic.capitalize()),
            label(finding.text, "soft" if finding.level == "ok" else ""),
        )
        line.setStretch(1, 1)
        line.setStretch(2, 7)
        self.content.addWidget(boxed(line))


class RankingPage(ReportPage):
    """For the investigator, so it is in English like the commands."""

    def __init__(self, back: str) -> None:
        super().__init__("Ranking", back)

    def show_ranking(self, ranking: Ranking) -> None:
        self.reset()
        self.content.addWidget(label(ranking.verdict, "heading"))
        reach = max((max(-model.low, model.high) for model in ranking.models), default=1.0)
        for group in sorted({model.group for model in ranking.models}):
            self.content.addWidget(_table([model for model in ranking.models if model.group == group], reach))
        if ranking.models:
            legend = (
                f"Votes: {ranking.votes}. Participants: {ranking.participants}. Scores are Bradley-Terry coefficients: "
                "a lead of 1 means winning 73% of the time. The line is the 95% interval."
            )
            self.content.addWidget(label(legend, "soft"))
        for warning in ranking.warnings:
            self.content.addWidget(label(warning, "soft"))


def _table(models: list[ModelScore], reach: float) -> QFrame:
    grid = QGridLayout()
    grid.setHorizontalSpacing(24)
    grid.setVerticalSpacing(12)
    headings = ("System", "", "Score", "95% interval", "Won", "Tied", "Lost")
    right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
    for place, heading in enumerate(headings):
        grid.addWidget(
            label(heading, "soft", wrap=False), 0, place, right if place else Qt.AlignmentFlag.AlignLeft
        )
    for line, model in enumerate(models, start=1):
        grid.addWidget(label(model.name + " (provisional)" * model.provisional), line, 0)
        grid.addWidget(Interval(model, reach), line, 1)
        figures = (
            f"{model.score:z.2f}",
            f"{model.low:z.2f} to {model.high:z.2f}",
            model.wins,
            model.ties,
            model.losses,
        )
        for place, figure in enumerate(figures, start=2):
            grid.addWidget(label(str(figure).replace("-", "−"), wrap=False), line, place, right)
    grid.setColumnStretch(0, 2)
    grid.setColumnStretch(1, 3)
    return boxed(grid, "card", 20)


class Interval(QWidget):
    """A score and its interval, on an axis from -reach to reach."""

    def __init__(self, model: ModelScore, reach: float) -> None:
        super().__init__()
        self._model = model
        self._reach = reach

    def minimumSizeHint(self) -> QSize:
        return QSize(80, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        radius = self.fontMetrics().height() / 3

        def at(score: float) -> QPointF:
            return QPointF(
                self.width() / 2 + score / self._reach * (self.width() / 2 - radius), self.height() / 2
            )

        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colour("line"), 2))
            painter.drawLine(QPointF(self.width() / 2, 0), QPointF(self.width() / 2, self.height()))
            painter.setPen(QPen(colour("accent"), radius / 2, c=Qt.PenCapStyle.RoundCap))
            painter.drawLine(at(self._model.low), at(self._model.high))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour("accent"))
            painter.drawEllipse(at(self._model.score), radius, radius)
