"""The buttons with which a screen is answered."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QPushButton, QSizePolicy, QWidget

from talkbooth.desktop.window.widgets.plain import clear, label, row
from talkbooth.desktop.window.widgets.shapes import Shape, look_of
from talkbooth.study.design.texts import Texts
from talkbooth.study.session.commands import CONTINUE, POINT, SKIP
from talkbooth.study.session.views import Choice

# Past this many characters in all, the choices stand in a grid and their words wrap.
ONE_ROW = 64


class ChoiceButton(QPushButton):
    def __init__(self, choice: Choice, place: int, total: int, key: str, *, wrap: bool) -> None:
        super().__init__()
        self.value = choice.value
        self.setAccessibleName(choice.label)
        self.setAutoDefault(True)
        shape = Shape(look_of(choice.value, place))
        if choice.value.startswith(POINT):
            # A dot that grows, since a colour for each point would suggest which one is good.
            shape = Shape(("circle", "accent"), 0.3 + 0.7 * place / (total - 1))
        self._row = row(shape, label(choice.label, wrap=wrap))
        self._row.setStretch(1, 1)
        if key:
            self._row.addWidget(label(key, "key", wrap=False), 0, Qt.AlignmentFlag.AlignVCenter)
        self._row.setContentsMargins(14, 11, 14, 11)
        self.setLayout(self._row)
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(wrap)
        self.setSizePolicy(policy)

    def sizeHint(self) -> QSize:
        return self._row.sizeHint()

    def minimumSizeHint(self) -> QSize:
        return self._row.minimumSize()


class ChoiceButtons(QWidget):
    chosen = Signal(str)

    def __init__(self, texts: Texts, *, narrow: bool = False) -> None:
        """`narrow` is for the console, where they stand two abreast and have no keys."""
        super().__init__()
        self._keys = {CONTINUE: texts("key_enter"), SKIP: texts("key_escape")}
        self._narrow = narrow
        self._choices: tuple[Choice, ...] = ()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(6 if narrow else 12)
        self.buttons: list[ChoiceButton] = []
        self.wraps = False

    def show_choices(self, choices: tuple[Choice, ...], *, enabled: bool) -> None:
        self.setEnabled(enabled)
        self.setVisible(bool(choices))
        if choices == self._choices:
            return
        self._choices, self.buttons = choices, []
        clear(self._grid)
        letters = sum(len(choice.label) for choice in choices)
        self.wraps = self._narrow or len(choices) > 5 or letters > ONE_ROW - 4 * max(0, len(choices) - 3)
        columns = (2 if self._narrow or len(choices) <= 4 else 3) if self.wraps else len(choices)
        for index in range(max(columns, self._grid.columnCount())):
            self._grid.setColumnStretch(index, int(index < min(columns, len(choices))))
        for place, choice in enumerate(choices):
            key = "" if self._narrow else self._keys.get(choice.value, str(place + 1))
            button = ChoiceButton(choice, place, len(choices), key, wrap=self.wraps)
            button.clicked.connect(lambda _=False, value=choice.value: self.chosen.emit(value))
            self._grid.addWidget(button, place // columns, place % columns)
            self.buttons.append(button)
