"""The widgets that hold one value of study.toml each. All of them show a value, and say when it was edited."""

import contextlib
import datetime
import tomllib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tomlkit
from PySide6.QtCore import QDate, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDateEdit,
    QDoubleSpinBox,
    QGridLayout,
    QHeaderView,
    QLineEdit,
    QPlainTextEdit,
    QSpinBox,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from talkbooth.desktop.window.widgets.plain import (
    boxed,
    checkbox,
    clear,
    combo_box,
    label,
    offer,
    only_by_focus,
    spin_box,
)

LINE_HEIGHT = 18
ROW_HEIGHT = 28
TICK_COLUMNS = 3
UNSET = "Not set"

Options = Mapping[str, str]
"""Values with their words."""


class Input:
    """`edited` is called whenever `value` may have changed. None is the value of one that is left empty."""

    widget: QWidget
    wide = False

    def __init__(self) -> None:
        self.edited: Callable[[], object] = lambda: None

    def value(self) -> Any:
        raise NotImplementedError

    def show(self, value: Any) -> None:
        raise NotImplementedError

    def offer(self, options: Options) -> None:
        return

    def _tell(self, *_: object) -> None:
        self.edited()


class Switch(Input):
    def __init__(self, caption: str) -> None:
        super().__init__()
        self.widget = self._box = checkbox(caption, checked=False)
        self._box.toggled.connect(self._tell)

    def value(self) -> bool:
        return self._box.isChecked()

    def show(self, value: Any) -> None:
        self._box.setChecked(value is True)


class Number(Input):
    """Where it is `optional`, “Not set” stands a step below the lowest value."""

    def __init__(self, least: float, most: float, *, whole: bool, optional: bool) -> None:
        super().__init__()
        self._whole, step = whole, 1 if whole else 0.1
        least -= step if optional else 0
        self._box: QSpinBox | QDoubleSpinBox = (
            spin_box(int(least), int(most), int(least))
            if whole
            else only_by_focus(QDoubleSpinBox(minimum=least, maximum=most, singleStep=step, value=least))
        )
        self._box.setSpecialValueText(UNSET if optional else "")
        self._box.valueChanged.connect(self._tell)
        self.widget = self._box

    def value(self) -> float | None:
        return (
            None
            if self._box.specialValueText() and self._box.value() == self._box.minimum()
            else self._box.value()
        )

    def show(self, value: Any) -> None:
        known = isinstance(value, int if self._whole else int | float)
        shown: Any = (
            min(max(value, self._box.minimum()), self._box.maximum()) if known else self._box.minimum()
        )
        self._box.setValue(shown)


class Day(Input):
    def __init__(self) -> None:
        super().__init__()
        self.widget = self._edit = only_by_focus(QDateEdit())
        self._edit.setDisplayFormat("yyyy-MM-dd")
        self._edit.dateChanged.connect(self._tell)

    def value(self) -> object:
        return self._edit.date().toPython()

    def show(self, value: Any) -> None:
        if isinstance(value, datetime.date):
            self._edit.setDate(QDate(value.year, value.month, value.day))


class Line(Input):
    """With `parses`, what is typed is a number if it reads as one."""

    def __init__(self, *, parses: bool = False) -> None:
        super().__init__()
        self._parses = parses
        self.widget = self._edit = QLineEdit(placeholderText=UNSET if parses else "")
        self._edit.textChanged.connect(self._tell)

    def value(self) -> object:
        text = self._edit.text()
        return (parsed(text.replace(",", ".")) if self._parses else text) if text else None

    def show(self, value: Any) -> None:
        self._edit.setText("" if value is None else str(value))
        self._edit.setCursorPosition(0)


class Lines(Input):
    """A longer text, or with `is_list` a list with an entry on each line."""

    def __init__(self, lines: int, *, is_list: bool = False) -> None:
        super().__init__()
        self._is_list, self.wide = is_list, not is_list
        self.widget = self._edit = QPlainTextEdit(tabChangesFocus=True)
        self._edit.setPlaceholderText("One on each line" if is_list else "")
        self._edit.setFixedHeight(lines * LINE_HEIGHT + 20)
        self._edit.textChanged.connect(self._tell)

    def value(self) -> object:
        text = self._edit.document().toRawText().replace("\u2029", "\n")
        return (
            [each.strip() for each in text.split("\n") if each.strip()] if self._is_list else text
        ) or None

    def show(self, value: Any) -> None:
        self._edit.setPlainText("\n".join(map(str, value)) if isinstance(value, list) else str(value or ""))


class Picker(Input):
    """One of some options. If it is `open`, they are suggestions. A value that is not among them is added."""

    def __init__(self, *, is_open: bool, values: Mapping[str, object] | None = None) -> None:
        super().__init__()
        self._options: Options = {}
        self._values = values
        self.widget = self._box = combo_box({})
        self._box.setEditable(is_open)
        self._box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self._box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._box.currentTextChanged.connect(self._tell)

    def value(self) -> object:
        text = self._box.currentText() if self._box.isEditable() else self._box.currentData()
        return self._values.get(text) if self._values else text or None

    def show(self, value: Any) -> None:
        text = next(
            (x for x, own in (self._values or {}).items() if own is value),
            "" if value is None else str(value),
        )
        if self._box.isEditable():
            self._box.setEditText(text)
        else:
            offer(self._box, self._options if text in self._options else {text: text, **self._options}, text)

    def offer(self, options: Options) -> None:
        if options != self._options:
            self._options, value = options, self.value()
            offer(self._box, options)
            self.show(value)


class Ticks(Input):
    """Any of some options, in the order that they were ticked."""

    wide = True

    def __init__(self, none: str) -> None:
        super().__init__()
        self._grid, self._none = QGridLayout(), none
        self.widget = boxed(self._grid)
        self._options: Options | None = None
        self._ticked: list[str] = []
        self._boxes: dict[str, QCheckBox] = {}

    def value(self) -> list[str] | None:
        return list(self._ticked) or None

    def show(self, value: Any) -> None:
        self._ticked = [str(each) for each in value] if isinstance(value, list) else []
        self._build()

    def offer(self, options: Options) -> None:
        if options != self._options:
            self._options = options
            self._build()

    def _build(self) -> None:
        clear(self._grid)
        options = {each: each for each in self._ticked} | dict(self._options or {})
        ordered = [
            *(self._options or ()),
            *(each for each in self._ticked if each not in (self._options or ())),
        ]
        for place, value in enumerate(ordered):
            box = checkbox(options[value], checked=value in self._ticked)
            box.toggled.connect(lambda on, value=value: self._tick(value, on))
            self._grid.addWidget(box, *divmod(place, TICK_COLUMNS))
        if not ordered:
            self._grid.addWidget(label(self._none, "soft"), 0, 0, 1, TICK_COLUMNS)
        for column in range(TICK_COLUMNS):
            self._grid.setColumnStretch(column, 1)

    def _tick(self, value: str, on: bool) -> None:
        self._ticked = [each for each in self._ticked if each != value] + ([value] if on else [])
        self.edited()


class Grid(Input):
    """A list of records with the offered columns, or else a table of names and values. It ends in an empty row."""

    wide = True

    def __init__(self, *, of_records: bool, lists: bool = False) -> None:
        """With `lists`, a value with commas in it is a list."""
        super().__init__()
        self._of_records, self._lists = of_records, lists
        self._columns: list[str] = [] if of_records else ["Name", "Value"]
        self.widget = self._table = QTableWidget()
        self._table.setTabKeyNavigation(False)
        self._table.verticalHeader().hide()
        self._table.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        self._table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self._table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self._table.cellChanged.connect(self._changed)
        self._fill([])

    def value(self) -> object:
        rows = [row for row in self._rows() if any(row)]
        if self._of_records:
            return [
                {x: parsed(cell) for x, cell in zip(self._columns, row, strict=True) if cell} for row in rows
            ] or None
        return {
            name: [x.strip() for x in cell.split(",") if x.strip()]
            if self._lists and "," in cell
            else parsed(cell)
            for name, cell in rows
            if name
        } or None

    def show(self, value: Any) -> None:
        if self._of_records:
            records = [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
            self._columns = list(
                dict.fromkeys([*self._columns, *(name for each in records for name in each)])
            )
            self._fill([[written(each.get(name)) for name in self._columns] for each in records])
        else:
            pairs = value.items() if isinstance(value, dict) else ()
            self._fill(
                [
                    [x, ", ".join(map(str, y)) if self._lists and isinstance(y, list) else written(y)]
                    for x, y in pairs
                ]
            )

    def offer(self, options: Options) -> None:
        if self._of_records and list(options) != self._columns[: len(options)]:
            value, self._columns = self.value(), list(options)
            self.show(value)

    def _rows(self) -> list[list[str]]:
        table = self._table
        cells = ([table.item(y, x) for x in range(table.columnCount())] for y in range(table.rowCount()))
        return [[each.text().strip() if each else "" for each in row] for row in cells]

    def _fill(self, rows: Sequence[Sequence[str]]) -> None:
        table = self._table
        table.blockSignals(True)
        table.setRowCount(0)
        table.setColumnCount(len(self._columns))
        table.setHorizontalHeaderLabels(self._columns)
        table.setRowCount(len(rows))
        for y, row in enumerate(rows):
            for x, cell in enumerate(row):
                table.setItem(y, x, QTableWidgetItem(cell))
        table.blockSignals(False)
        self._grow()

    def _grow(self) -> None:
        if not self._table.rowCount() or any(self._rows()[-1]):
            self._table.setRowCount(self._table.rowCount() + 1)
        self._table.setFixedHeight((self._table.rowCount() + 1) * ROW_HEIGHT + 8)

    def _changed(self) -> None:
        self._grow()
        self.edited()


def parsed(text: str) -> object:
    """A number, true, false, a list or a table where it is written as TOML writes one, and otherwise text."""
    with contextlib.suppress(tomllib.TOMLDecodeError):
        value = tomllib.loads(f"value = {text}")["value"]
        if isinstance(value, str | int | float | list | dict) and "#" not in text:
            return value
    return text


def written(value: object) -> str:
    if value is None or (isinstance(value, str) and parsed(value) == value):
        return value or ""
    array = tomlkit.array()
    array.append(value)
    return array.as_string()[1:-1]
