"""A widget for a key of study.toml. Its kind, its limits and its hint come from the key's own definition."""

import re
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFrame,
    QLineEdit,
    QPlainTextEdit,
    QSpinBox,
    QWidget,
)

from talkbooth.desktop.window.theme import restyle
from talkbooth.desktop.window.widgets.plain import (
    checkbox,
    column,
    combo_box,
    hidden,
    label,
    only_by_focus,
    show_text,
    spin_box,
)
from talkbooth.study.design.toml_edits import value_at
from talkbooth.study.design.toml_text import Key

LINE_HEIGHT = 18
STEP = 0.1


@dataclass(frozen=True)
class Spec:
    """`lines` makes a box for a longer text. `options` are words for the choices, or else suggestions."""

    name: str
    caption: str
    lines: int = 0
    options: Mapping[str, str] | Sequence[str] = ()
    hint: str | None = None


class Field(QFrame):
    edited = Signal(object, object)
    """The key, and its value or None."""

    def __init__(self, table: Key, model: type[BaseModel], spec: Spec, inherited: Key = ()) -> None:
        super().__init__()
        self._inherited = (*inherited, spec.name) if inherited else None
        self.key: Key = (*table, spec.name)
        self._info, self._silent, self._within = model.model_fields[spec.name], False, tuple[str, ...]()
        self.input = self._make(spec)
        self.input.setAccessibleName(spec.caption)
        self.problem = hidden(label(role="problem"))
        text = (
            re.sub(r"`|\[([^]]+)\]\([^)]*\)", r"\1", self._info.description or "")
            if spec.hint is None
            else spec.hint
        )
        caption = [] if isinstance(self.input, QCheckBox) else [label(spec.caption, "caption")]
        hint = [label(text, "soft")] if text else []
        self.setLayout(column(*caption, self.input, self.problem, *hint, None, spacing=3))

    def show_value(self, document: Mapping[str, Any]) -> None:
        value = value_at(document, self.key)
        value = value_at(document, self._inherited) if value is None and self._inherited else value
        # Words with a recording are a table, of which only the text is edited here.
        self._within = ("text",) if isinstance(value, dict) else ()
        value = value.get("text") if isinstance(value, dict) else value
        value = self._info.default if value is None and not self._info.is_required() else value
        if value == self._value():
            return
        self._silent, widget = True, self.input
        values = value if isinstance(value, list | tuple) else [value]
        text = ", ".join(str(each) for each in values if each is not None)
        if isinstance(widget, QCheckBox):
            widget.setChecked(value is True)
        elif isinstance(widget, QSpinBox):
            widget.setValue(min(value, widget.maximum()) if isinstance(value, int) and value > 0 else 0)
        elif isinstance(widget, QDoubleSpinBox):
            widget.setValue(value if isinstance(value, int | float) else widget.minimum())
        elif isinstance(widget, QComboBox) and not widget.isEditable():
            widget.setCurrentIndex(widget.findData(text))
        elif isinstance(widget, QComboBox):
            widget.setEditText(text)
        elif isinstance(widget, QPlainTextEdit):
            widget.setPlainText(text)
        elif isinstance(widget, QLineEdit):
            widget.setText(text)
        self._silent = False

    def show_problem(self, text: str) -> None:
        show_text(self.problem, text)
        restyle(self.input, "faulty", bool(text))

    @property
    def _is_list(self) -> bool:
        return typing.get_origin(self._info.annotation) is tuple

    def _make(self, spec: Spec) -> QWidget:
        annotation = self._info.annotation
        kinds = (annotation, *typing.get_args(annotation))
        limits = {
            name: getattr(x, name) for x in self._info.metadata for name in ("ge", "le") if hasattr(x, name)
        }
        if bool in kinds:
            box = checkbox(spec.caption, checked=False)
            box.toggled.connect(self._emit)
            return box
        if int in kinds:
            optional = self._info.default is None
            whole = spin_box(0 if optional else limits["ge"], limits["le"], 0, "Not set" if optional else "")
            whole.valueChanged.connect(self._emit)
            return whole
        if float in kinds:
            # Zero is a value here, so "Not set" stands a step below it.
            optional = self._info.default is None
            least = limits["ge"] - STEP if optional else limits["ge"]
            number = QDoubleSpinBox(minimum=least, maximum=limits["le"], singleStep=STEP)
            number.setSpecialValueText("Not set" if optional else "")
            number.setValue(least)
            number.valueChanged.connect(self._emit)
            return only_by_focus(number)
        if spec.options:
            fixed = isinstance(spec.options, Mapping)
            choice = combo_box(
                spec.options if isinstance(spec.options, Mapping) else {x: x for x in spec.options}
            )
            choice.setEditable(not fixed)
            choice.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            choice.currentTextChanged.connect(self._emit)
            return choice
        if spec.lines:
            area = QPlainTextEdit(tabChangesFocus=True)
            area.setFixedHeight(spec.lines * LINE_HEIGHT + 20)
            area.textChanged.connect(self._emit)
            return area
        line = QLineEdit(placeholderText="Separate them with commas" if self._is_list else "")
        line.textChanged.connect(self._emit)
        return line

    def _value(self) -> object:
        widget = self.input
        if isinstance(widget, QCheckBox):
            return widget.isChecked()
        if isinstance(widget, QSpinBox | QDoubleSpinBox):
            is_unset = widget.specialValueText() and widget.value() == widget.minimum()
            return None if is_unset else widget.value()
        if isinstance(widget, QComboBox):
            text = widget.currentText() if widget.isEditable() else widget.currentData()
        else:
            assert isinstance(widget, QPlainTextEdit | QLineEdit)
            text = widget.toPlainText() if isinstance(widget, QPlainTextEdit) else widget.text()
        if self._is_list:
            return [each.strip() for each in text.split(",") if each.strip()]
        return text or (None if self._info.default is None else "")

    def _emit(self) -> None:
        if not self._silent:
            value = self._value()
            self.edited.emit(self.key if value is None else (*self.key, *self._within), value)
