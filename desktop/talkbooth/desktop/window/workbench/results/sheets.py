"""A tab of Results that is a scrolling column of text and tables, under its own buttons."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QPushButton, QWidget

from talkbooth.desktop.window.widgets.plain import boxed, clear, column, label, row, scrolling
from talkbooth.study.reporting.result_tables.agreement import Sheet


class SheetsTab(QFrame):
    def __init__(self, empty: str, *actions: QPushButton) -> None:
        """`empty` says what to do when there is nothing to show."""
        super().__init__()
        self.empty = empty
        self._content = column(spacing=10)
        area = scrolling(column(self._content, None))
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        area.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setLayout(column(*[row(*actions, None)] * bool(actions), area))

    def show_parts(self, parts: Iterable[str | Sheet | QWidget]) -> None:
        clear(self._content)
        for part in parts:
            self._content.addWidget(
                label(part) if isinstance(part, str) else _card(part) if isinstance(part, Sheet) else part
            )
        if not self._content.count():
            self._content.addWidget(boxed(column(label(self.empty, "soft", centred=True)), "card", 60))


def _card(sheet: Sheet) -> QFrame:
    grid = QGridLayout()
    grid.setHorizontalSpacing(22)
    grid.setVerticalSpacing(7)
    for line, cells in enumerate([sheet.headings, *sheet.rows] if sheet.rows else []):
        for place, (cell, align) in enumerate(zip(cells, sheet.align, strict=True)):
            text = label(cell, "soft" * (line == 0), wrap=line == 0 or align == "l")
            side = Qt.AlignmentFlag.AlignRight if align == "r" else Qt.AlignmentFlag.AlignLeft
            text.setAlignment(side | Qt.AlignmentFlag.AlignVCenter)
            grid.addWidget(text, line, place)
            grid.setColumnStretch(place, 2 if align == "l" else 1)
    note = [label(sheet.note, "soft")] * bool(sheet.note)
    return boxed(column(label(sheet.title, "heading"), grid, *note), "card", 16)
