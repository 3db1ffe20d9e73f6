"""A page of statements, or of opposites, each with a row of points."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QApplication, QFrame, QRadioButton, QWidget

from talkbooth.desktop.window.theme import restyle
from talkbooth.desktop.window.widgets.plain import boxed, clear, column, label, row, scrolling
from talkbooth.study.session.views import Row

# The shares of the width, against 2 for each point.
STATEMENT = 12
OPPOSITE = 5


class AnswerRows(QFrame):
    """It marks only what a view says was recorded."""

    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.rows: tuple[Row, ...] = ()
        self.buttons: list[list[QRadioButton]] = []
        self._lines: list[QFrame] = []
        self._head, self._body = column(), column(spacing=2)
        self._area = scrolling(column(self._body, None))
        self.setLayout(column(self._head, self._area, spacing=4, stretch=(0, 1)))

    def show_rows(self, rows: tuple[Row, ...], *, anew: bool) -> None:
        self.rows = rows
        self.setVisible(bool(rows))
        if anew:
            self._build()
        for line, buttons in zip(rows, self.buttons, strict=True):
            for place, each in enumerate(buttons):
                each.setChecked(place == line.chosen)

    def take_focus(self) -> None:
        self._focus(next((at for at, each in enumerate(self.rows) if each.chosen is None), 0))

    def press(self, key: int) -> bool:
        """Whether the key was one of its own. A digit answers the row that has the focus, and goes on to the next."""
        focus = QApplication.focusWidget()
        at, place = next(
            ((y, own.index(focus)) for y, own in enumerate(self.buttons) if focus in own), (0, 0)
        )
        points = self.rows[at].points
        sideways = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(key), 0) * (
            -1 if self.isRightToLeft() else 1
        )
        if 0 <= key - Qt.Key.Key_1 < len(points):
            self.chosen.emit(points[key - Qt.Key.Key_1].value)
            self._focus(
                at + 1 if self.rows[at + 1 :] else at, None if self.rows[at + 1 :] else key - Qt.Key.Key_1
            )
        elif sideways:
            place = min(max(place + sideways, 0), len(points) - 1)
            self.chosen.emit(points[place].value)
            self._focus(at, place)
        elif key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self._focus(min(max(at + (1 if key == Qt.Key.Key_Down else -1), 0), len(self.rows) - 1))
        else:
            return False
        return True

    def follow_focus(self) -> None:
        for line, buttons in zip(self._lines, self.buttons, strict=True):
            restyle(line, "current", any(each.hasFocus() for each in buttons))

    def _focus(self, at: int, place: int | None = None) -> None:
        self.buttons[at][(self.rows[at].chosen or 0) if place is None else place].setFocus()
        self._area.ensureWidgetVisible(self._lines[at], 0, 0)

    def _build(self) -> None:
        clear(self._head)
        clear(self._body)
        self.buttons, self._lines = [], []
        if not self.rows:
            return
        points = self.rows[0].points
        heads = [
            boxed(
                column(
                    None,
                    label(x.label, "point", centred=True),
                    row(None, label(str(n), "key"), None),
                    spacing=2,
                )
            )
            for n, x in enumerate(points, start=1)
        ]
        self._head.addWidget(self._line("", "", heads, ""))
        for line in self.rows:
            buttons = [QRadioButton() for _ in line.points]
            about = f"{line.text} – {line.opposite}" if line.opposite else line.text
            for number, (button, point) in enumerate(zip(buttons, line.points, strict=True), start=1):
                button.setAutoExclusive(False)
                button.setAccessibleName(f"{about}: {point.label or f'{number} / {len(points)}'}")
                button.clicked.connect(lambda _=False, value=point.value: self._click(value))
            cells = [boxed(row(None, each, None)) for each in buttons]
            self.buttons.append(buttons)
            self._lines.append(self._line(line.text, line.opposite, cells, "answer_row"))
            self._body.addWidget(self._lines[-1])

    def _click(self, value: str) -> None:
        self.show_rows(self.rows, anew=False)
        self.chosen.emit(value)

    def _line(self, text: str, opposite: str, cells: list[QFrame], role: str) -> QFrame:
        paired = bool(self.rows[0].opposite)
        words = [label(each, "statement", centred=paired) for each in (text, opposite)]
        parts: list[QWidget] = [words[0], *cells, *words[1 : 1 + paired]]
        shares = [OPPOSITE if paired else STATEMENT, *(2 for _ in cells), OPPOSITE]
        for each in parts:
            # So that the shares alone decide, and the columns of all rows stand in line.
            each.setMinimumWidth(1)
        line = boxed(row(*parts, spacing=4, stretch=shares[: len(parts)]), role)
        line.setContentsMargins(12, 1, 12, 1)
        return line
