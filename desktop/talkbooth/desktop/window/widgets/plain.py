"""Widgets in which text stays text. Left alone, Qt reads <b> as markup and & as a shortcut."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from talkbooth.study.design.texts import Texts

W = TypeVar("W", bound=QWidget)
L = TypeVar("L", QHBoxLayout, QVBoxLayout)
Part = QWidget | QLayout | None
"""None is a stretch."""
Margins = tuple[int, int, int, int]


def label(text: str = "", role: str = "", *, centred: bool = False, wrap: bool = True) -> QLabel:
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setObjectName(role)
    widget.setWordWrap(wrap)
    widget.setText(text)
    if centred:
        widget.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return widget


def hidden(widget: W) -> W:
    widget.hide()
    return widget


def show_text(widget: QLabel, text: str) -> None:
    """A label with nothing to say takes no room."""
    widget.setText(text)
    widget.setVisible(bool(text))


def literal(text: str) -> str:
    return text.replace("&", "&&")


def set_caption(widget: QPushButton, text: str) -> None:
    # Unlike a label, a button does not find its text's direction by itself.
    widget.setText(f"\u202b{literal(text)}\u202c" if widget.isRightToLeft() else literal(text))
    widget.setAccessibleName(text)


def button(text: str, action: Callable[[], object], role: str = "") -> QPushButton:
    widget = QPushButton()
    widget.setObjectName(role)
    set_caption(widget, text)
    # So that Enter presses it once it has the focus.
    widget.setAutoDefault(True)
    widget.clicked.connect(lambda: action())
    return widget


def checkbox(text: str, *, checked: bool) -> QCheckBox:
    widget = QCheckBox(literal(text))
    widget.setAccessibleName(text)
    widget.setChecked(checked)
    return widget


def line_edit(name: str, text: str = "", *, hint: str = "", secret: bool = False) -> QLineEdit:
    widget = QLineEdit(text, placeholderText=hint)
    widget.setAccessibleName(name)
    if secret:
        widget.setEchoMode(QLineEdit.EchoMode.Password)
    return widget


def only_by_focus(widget: W) -> W:
    """So that scrolling a page past it cannot change its value."""
    widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    widget.installEventFilter(_WheelGuard(widget))
    return widget


class _WheelGuard(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        unfocused = (
            event.type() == QEvent.Type.Wheel and isinstance(watched, QWidget) and not watched.hasFocus()
        )
        if unfocused:
            event.ignore()
        return unfocused


def spin_box(least: int, most: int, value: int, when_least: str = "") -> QSpinBox:
    widget = QSpinBox(minimum=least, maximum=most, value=value)
    widget.setSpecialValueText(when_least)
    return only_by_focus(widget)


def combo_box(choices: Mapping[str, str], chosen: str = "", *, name: str = "") -> QComboBox:
    """`choices` are values with their words."""
    widget = only_by_focus(QComboBox())
    widget.setAccessibleName(name)
    offer(widget, choices, chosen)
    return widget


def offer(widget: QComboBox, choices: Mapping[str, str], chosen: str | None = None) -> None:
    """By default, what was chosen stays chosen."""
    chosen = widget.currentData() if chosen is None else chosen
    widget.clear()
    for value, words in choices.items():
        widget.addItem(words, value)
    widget.setCurrentIndex(max(0, widget.findData(chosen)))


def row(
    *parts: Part, spacing: int = 10, stretch: Sequence[int] = (), margins: Margins = (0, 0, 0, 0)
) -> QHBoxLayout:
    """`stretch` gives the first parts' shares of the spare room."""
    return _filled(QHBoxLayout(), parts, spacing, stretch, margins)


def column(
    *parts: Part, spacing: int = 10, stretch: Sequence[int] = (), margins: Margins = (0, 0, 0, 0)
) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, spacing, stretch, margins)


def _filled(layout: L, parts: Sequence[Part], spacing: int, stretch: Sequence[int], margins: Margins) -> L:
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    for place, share in enumerate(stretch):
        layout.setStretch(place, share)
    return layout


def boxed(layout: QLayout, role: str = "", margin: int = 0) -> QFrame:
    frame = QFrame()
    frame.setObjectName(role)
    frame.setLayout(layout)
    layout.setContentsMargins(margin, margin, margin, margin)
    return frame


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(boxed(layout))
    return area


def figure(value: QLabel, caption: str) -> QFrame:
    """A count on a card."""
    return boxed(column(value, label(caption, "soft", wrap=False), spacing=0), "card", 12)


def centred(widget: QWidget) -> QHBoxLayout:
    """A column of a width that is easy to read."""
    return row(None, widget, None, spacing=0, stretch=(1, 5))


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def ask(parent: QWidget, texts: Texts, question: str) -> bool:
    box = QMessageBox(parent)
    box.setWindowTitle("Talkbooth")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    yes = box.addButton(literal(texts("yes")), QMessageBox.ButtonRole.YesRole)
    box.setDefaultButton(box.addButton(literal(texts("cancel")), QMessageBox.ButtonRole.RejectRole))
    box.exec()
    box.deleteLater()
    return box.clickedButton() is yes
