"""A tab of the Design page. It shows the file's text as cards, and every edit goes straight back into that text."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QAbstractButton, QFrame, QLabel, QWidget

from talkbooth.desktop.window.widgets.plain import boxed, clear, column, label, scrolling, show_text
from talkbooth.desktop.window.workbench.design.fields import Field
from talkbooth.desktop.window.workbench.design.suggestions import Stock
from talkbooth.study.authoring.drafts import DraftProblem
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.study_file import FILE_NAME
from talkbooth.study.design.toml_edits import set_value
from talkbooth.study.design.toml_text import Key, parse_toml

# The cards depend on the values of these keys.
_SHAPING = ("kind", "hands_free")


class DesignForm(QFrame):
    changed = Signal(str)
    """The file's new text."""
    stepped = Signal(bool)
    """Through the file's history: back, or else forward."""
    recording_wanted = Signal(object)

    def __init__(self, stock: Stock) -> None:
        super().__init__()
        self.stock, self.text = stock, ""
        self.document: dict[str, Any] = {}
        self.fields: list[Field] = []
        self.notes: dict[Key, QLabel] = {}
        """For the faults of a whole table."""
        self.opened: set[Key] = set()
        """The tables that show all their keys."""
        self.buttons: dict[tuple[Key, str], QAbstractButton] = {}
        self._problems: Sequence[DraftProblem] = ()
        self._shape: object = None
        self._broken = label("The file cannot be read as it stands. Mend it under File.", "notice")
        self._cards = column(spacing=12)
        self.scroller = scrolling(column(self._cards, None))
        self.frame = column(self._broken, self.scroller)
        self.setLayout(self.frame)

    def cards(self) -> Iterator[QWidget]:
        raise NotImplementedError

    def undo(self) -> None:
        self.stepped.emit(True)

    def redo(self) -> None:
        self.stepped.emit(False)

    def offer(self, stock: Stock) -> None:
        self.stock, self._shape = stock, None

    def show_text(self, text: str) -> None:
        self.text = text
        try:
            self.document = parse_toml(Path(FILE_NAME), text)
            readable = True
        except StudyError:
            readable = False
        self._broken.setVisible(not readable)
        self.scroller.setEnabled(readable)
        shape = sorted(_shape_of(self.document, ()), key=repr), "consent" in self.document, set(self.opened)
        if shape != self._shape:
            self._shape = shape
            self._rebuild()
        for field in self.fields:
            field.show_value(self.document)

    def show_problems(self, problems: Sequence[DraftProblem]) -> None:
        """One at a key that has no field in sight stands at the nearest table that has a card."""
        self._problems = problems
        texts: dict[Key, list[str]] = {key: [] for key in (*self.notes, *(each.key for each in self.fields))}
        for each in problems:
            if near := next(
                (each.key[:n] for n in range(len(each.key), 0, -1) if each.key[:n] in texts), None
            ):
                texts[near].append(each.text)
        for field in self.fields:
            field.show_problem(" ".join(texts[field.key]))
        for key, note in self.notes.items():
            show_text(note, " ".join(texts[key]))

    def set(self, key: Key, value: object) -> None:
        self.apply(set_value(self.text, key, value))

    def apply(self, text: str, focus: Key = (), action: str = "") -> None:
        """The focus goes to this button of the table `focus`, or else to its first field."""
        self.changed.emit(text)
        self.show_text(text)
        first = next((each.input for each in self.fields if focus and each.key[: len(focus)] == focus), None)
        if widget := self.buttons.get((focus, action), first):
            self._focus(widget)

    def _focus(self, widget: QWidget) -> None:
        widget.setFocus()
        # The new cards have no places until their layouts have run.
        QTimer.singleShot(50, widget, lambda: self.scroller.ensureWidgetVisible(widget, 0, 120))

    def _rebuild(self) -> None:
        focused, place = self.window().focusWidget(), self.scroller.verticalScrollBar().value()
        key = next((each.key for each in self.fields if focused and each.isAncestorOf(focused)), None)
        # Qt would hand the focus on from card to card as they go, and scroll after it.
        if focused and self.isAncestorOf(focused):
            self.setFocus()
        self.fields, self.notes, self.buttons = [], {}, {}
        clear(self._cards)
        self._cards.addWidget(cards := boxed(column(*self.cards(), spacing=12)))
        cards.show()
        self.show_problems(self._problems)
        QTimer.singleShot(0, cards, lambda: self.scroller.verticalScrollBar().setValue(place))
        if again := next((each.input for each in self.fields if each.key == key), None):
            again.setFocus()


def _shape_of(value: Any, key: Key) -> Iterator[object]:
    if isinstance(value, dict):
        yield from (
            (key, name, value[name]) for name in _SHAPING if value.get(name) and key[-1:] != ("fields",)
        )
        for name, each in value.items():
            if name not in ("records", "success", "options", "extra"):
                yield from _shape_of(each, (*key, name))
    elif isinstance(value, list) and (
        key[-1] == "tasks" or key[0] == "rubric" or any(isinstance(x, dict) for x in value)
    ):
        yield key, len(value)
        for place, each in enumerate(value):
            yield from _shape_of(each, (*key, place))
