"""The ranking and the ratings, with their intervals."""

from collections.abc import Iterable, Iterator, Sequence

from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QFrame, QGridLayout, QWidget

from talkbooth.desktop.window.report_page import ReportPage
from talkbooth.desktop.window.theme import colour
from talkbooth.desktop.window.widgets.plain import (
    boxed,
    label,
)
from talkbooth.ranking import ModelScore
from talkbooth.study.analysis import Ratings
from talkbooth.study.analysis.failures import FailureRate, failure_cells
from talkbooth.study.analysis.findings import Standings
from talkbooth.study.analysis.ratings import RatingScores


class RankingPage(ReportPage):
    """For the investigator, so it is in English like the commands."""

    def __init__(self, back: str) -> None:
        super().__init__("Ranking", back)

    def show_standings(self, standings: Standings) -> None:
        self.reset()
        for part in (*ranking_parts(standings), *rating_parts(standings, alone=not standings.compares)):
            self.content.addWidget(part)


def ranking_parts(standings: Standings) -> Iterator[QWidget]:
    if not standings.compares:
        return
    ranking = standings.ranking
    yield label(ranking.verdict, "heading")
    reach = max((max(-model.low, model.high) for model in ranking.models), default=1.0)
    for group in sorted({model.group for model in ranking.models}):
        yield _ranked([model for model in ranking.models if model.group == group], reach, ranking.failures)
    if ranking.models:
        legend = (
            f"Votes: {ranking.votes:,}. Participants: {ranking.participants}. Scores are Bradley-Terry coefficients: "
            "a lead of 1 means winning 73% of the time. The line is the 95% interval. Failed is the share "
            "of a system's trials in which it failed or was stopped."
        )
        yield label(legend, "soft")
    yield from _warnings(standings.cautions, standings.notes)


def rating_parts(standings: Standings, *, alone: bool) -> Iterator[QWidget]:
    """If they stand `alone`, with the study's own warnings."""
    if standings.ratings:
        yield from _measures(standings.ratings)
        cautions, notes = (standings.cautions, standings.notes) if alone else ((), ())
        yield from _warnings((*standings.ratings.warnings, *cautions), notes)


def _measures(ratings: Ratings) -> Iterator[QWidget]:
    yield label(ratings.verdict, "heading")
    measures = [(f"{each.text} ({each.bottom} to {each.top})", each) for each in ratings.scales]
    if rubric := ratings.rubric:
        parts = (rubric.overall, *rubric.levels, *rubric.dimensions)
        measures += [(f"{each.text}: met, out of 100", each) for each in parts]
    for title, scores in measures:
        yield from (label(title), _rated(scores, ratings.failures), label(scores.verdict, "soft"))
    if ratings.rubric:
        yield label(ratings.rubric.overall.reliability.summary, "soft")
    if measures:
        legend = (
            f"Rated trials: {ratings.trials}. Participants: {ratings.participants}. A line is a 95% interval."
        )
        yield label(legend, "soft")


def _warnings(cautions: Sequence[str], notes: Sequence[str]) -> Iterator[QWidget]:
    yield from (label(caution, "notice") for caution in cautions)
    if notes:
        yield label("\n".join(notes), "soft")


def _ranked(models: list[ModelScore], reach: float, failures: Sequence[FailureRate]) -> QFrame:
    rows = (
        (
            model.name + " (provisional)" * model.provisional,
            Interval(model.score, model.low, model.high, (-reach, reach), [0]),
            (
                f"{model.score:z.2f}",
                f"{model.low:z.2f} to {model.high:z.2f}",
                model.wins,
                model.ties,
                model.losses,
                *failure_cells(failures, model.name),
            ),
        )
        for model in models
    )
    return _table(("Score", "95% interval", "Won", "Tied", "Lost", "Failed"), rows)


def _rated(scores: RatingScores, failures: Sequence[FailureRate]) -> QFrame:
    digits, axis = scores.digits, (scores.bottom, scores.top)
    rows = (
        (
            each.name,
            Interval(each.mean, each.low, each.high, axis, axis),
            (
                f"{each.mean:.{digits}f}",
                "none" if each.low is None else f"{each.low:.{digits}f} to {each.high:.{digits}f}",
                each.trials,
                each.participants,
                *failure_cells(failures, each.name),
            ),
        )
        for each in scores.systems
    )
    return _table(("Mean", "95% interval", "Trials", "Raters", "Failed"), rows)


def _table(headings: Sequence[str], rows: Iterable[tuple[str, QWidget, Sequence[object]]]) -> QFrame:
    grid = QGridLayout()
    grid.setHorizontalSpacing(24)
    grid.setVerticalSpacing(12)
    right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
    for place, heading in enumerate(("System", "", *headings)):
        grid.addWidget(
            label(heading, "soft", wrap=False), 0, place, right if place else Qt.AlignmentFlag.AlignLeft
        )
    for line, (name, picture, figures) in enumerate(rows, start=1):
        grid.addWidget(label(name), line, 0)
        grid.addWidget(picture, line, 1)
        for place, figure in enumerate(figures, start=2):
            grid.addWidget(label(str(figure).replace("-", "−"), wrap=False), line, place, right)
    grid.setColumnStretch(0, 2)
    grid.setColumnStretch(1, 3)
    return boxed(grid, "card", 20)


class Interval(QWidget):
    """A value and its interval, if it has one, on an axis with upright lines at the `marks`."""

    def __init__(
        self,
        value: float,
        low: float | None,
        high: float | None,
        axis: tuple[float, float],
        marks: Sequence[float],
    ) -> None:
        super().__init__()
        self._value, self._low, self._high = value, low, high
        self._axis, self._marks = axis, marks

    def minimumSizeHint(self) -> QSize:
        return QSize(80, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        radius = self.fontMetrics().height() / 3

        def at(value: float) -> QPointF:
            share = (value - self._axis[0]) / (self._axis[1] - self._axis[0])
            return QPointF(radius + share * (self.width() - 2 * radius), self.height() / 2)

        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colour("line"), 2))
            for mark in self._marks:
                painter.drawLine(QPointF(at(mark).x(), 0), QPointF(at(mark).x(), self.height()))
            if self._low is not None and self._high is not None:
                painter.setPen(QPen(colour("accent"), radius / 2, c=Qt.PenCapStyle.RoundCap))
                painter.drawLine(at(self._low), at(self._high))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour("accent"))
            painter.drawEllipse(at(self._value), radius, radius)
