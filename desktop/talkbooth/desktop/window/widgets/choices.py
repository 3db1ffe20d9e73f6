"""The buttons with which a screen is answered."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QBoxLayout, QGridLayout, QPushButton, QSizePolicy, QWidget

from talkbooth.desktop.window.widgets.plain import clear, column, label, row
from talkbooth.desktop.window.widgets.shapes import Shape, look_of
from talkbooth.study.design.texts import Texts
from talkbooth.study.session.commands import BACK, CONTINUE, POINT, SKIP
from talkbooth.study.session.views import Choice

# Past this many characters in all, the words of the choices wrap.
ONE_ROW = 64
# Five or more choices with no longer words than this stand side by side, like the points of a scale.
TILE_LETTERS = 26
TILE_WORD = 13


class ChoiceButton(QPushButton):
    def __init__(
        self, choice: Choice, place: int, total: int, key: str, *, wrap: bool, tile: bool = False
    ) -> None:
        """A `tile` has its words under its shape."""
        super().__init__()
        self.value = choice.value
        self.setAccessibleName(choice.label)
        self.setAutoDefault(True)
        shape = Shape(look_of(choice.value, place))
        if choice.value.startswith(POINT):
            # A dot that grows, since a colour for each point would suggest which one is good.
            shape = Shape(("circle", "accent"), 0.3 + 0.7 * place / (total - 1))
        keys = [label(key, "key", wrap=False)] if key else []
        self._row: QBoxLayout
        if tile:
            words = label(choice.label, "point" if total > 5 else "", centred=True)
            self._row = column(
                row(None, shape, *keys, None), words, spacing=6, stretch=(0, 1), margins=(4, 10, 4, 10)
            )
        else:
            self._row = row(shape, label(choice.label, wrap=wrap), stretch=(0, 1), margins=(14, 11, 14, 11))
            for each in keys:
                self._row.addWidget(each, 0, Qt.AlignmentFlag.AlignVCenter)
        self.setLayout(self._row)
        across = QSizePolicy.Policy.Ignored if tile else QSizePolicy.Policy.Preferred
        policy = QSizePolicy(across, QSizePolicy.Policy.Preferred)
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
        self._keys = {CONTINUE: texts("key_enter"), SKIP: texts("key_escape"), BACK: texts("key_back")}
        self._narrow = narrow
        self._choices: tuple[Choice, ...] = ()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(6 if narrow else 12)
        self.buttons: list[ChoiceButton] = []
        self.wraps = False

    def show_choices(
        self, choices: tuple[Choice, ...], chosen: tuple[str, ...] = (), *, enabled: bool
    ) -> None:
        self.setEnabled(enabled)
        self.setVisible(bool(choices))
        if choices != self._choices:
            self._build(choices)
        for each in self.buttons:
            # Only the mark of a recorded answer may show, and a screen reader says it too.
            each.setCheckable(each.value in chosen)
            each.setChecked(each.value in chosen)
            each.update()

    def _build(self, choices: tuple[Choice, ...]) -> None:
        self._choices, self.buttons = choices, []
        clear(self._grid)
        labels = [choice.label for choice in choices]
        points = sum(choice.value.startswith(POINT) for choice in choices)
        short = all(
            len(x) <= TILE_LETTERS and max(map(len, x.split()), default=0) <= TILE_WORD for x in labels
        )
        tiles = not self._narrow and (points > 0 or (len(choices) > 5 and short))
        crowded = len(choices) > 5 or sum(map(len, labels)) > ONE_ROW - 4 * max(0, len(choices) - 3)
        self.wraps = self._narrow or tiles or crowded
        columns = (
            (2 if self._narrow or len(choices) <= 4 else 3) if self.wraps and not tiles else len(choices)
        )
        for index in range(max(columns, self._grid.columnCount())):
            self._grid.setColumnStretch(index, int(index < min(columns, len(choices))))
        for place, choice in enumerate(choices):
            key = "" if self._narrow else self._keys.get(choice.value, str(place + 1))
            named = choice if choice.label else Choice(choice.value, str(place + 1))
            button = ChoiceButton(named, place, points or len(choices), key, wrap=self.wraps, tile=tiles)
            button.clicked.connect(lambda _=False, own=button: self._click(own))
            self._grid.addWidget(button, place // columns, place % columns)
            self.buttons.append(button)

    def _click(self, button: ChoiceButton) -> None:
        button.setChecked(button.isCheckable())
        self.chosen.emit(button.value)
