"""A table of plain text that only draws the rows in sight."""

import html
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from talkbooth.desktop.window.theme import colour

T = TypeVar("T")
Index = QModelIndex | QPersistentModelIndex
ROW_HEIGHT = 30
WIDEST = 260
# Columns are sized by this many rows.
SAMPLED = 60


class _Rows(QAbstractTableModel):
    def __init__(self, headings: Sequence[str], cells: Callable[[Any], Sequence[object]]) -> None:
        super().__init__()
        self.headings, self.cells = headings, cells
        self.rows: Sequence[Any] = ()

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        shown = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.headings[section] if shown else None

    def data(self, index: Index, role: int = 0) -> str | None:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        value = self.cells(self.rows[index.row()])[index.column()]
        text = "" if value is None else " ".join(str(value).split())
        if role == Qt.ItemDataRole.DisplayRole:
            return text
        # A tooltip is always read as markup.
        return f"<p>{html.escape(text)}</p>" if len(text) > 20 else None


class TableView(QTableView, Generic[T]):
    """`cells` gives a row's values. The last column takes the spare room, and `empty` says what to do next."""

    picked = Signal()

    def __init__(
        self, name: str, headings: Sequence[str], cells: Callable[[T], Sequence[object]], empty: str = ""
    ) -> None:
        super().__init__()
        self.empty = empty
        self._rows = _Rows(headings, cells)
        self._rows.setParent(self)
        self.setModel(self._rows)
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(SAMPLED)
        header.setSectionResizeMode(len(headings) - 1, QHeaderView.ResizeMode.Stretch)
        self.selectionModel().selectionChanged.connect(self.picked)

    @property
    def rows(self) -> Sequence[T]:
        return self._rows.rows

    @property
    def chosen(self) -> T | None:
        rows = self.selectionModel().selectedRows()
        return self.rows[rows[0].row()] if rows else None

    def show_rows(self, rows: Sequence[T], key: Callable[[T], object] | None = None) -> None:
        """With `key`, the row that was chosen stays chosen."""
        before = self.chosen
        self._rows.beginResetModel()
        self._rows.rows = rows
        self._rows.endResetModel()
        self._fit_columns()
        same = (n for n, each in enumerate(rows) if key(each) == key(before)) if key and before else iter(())
        if (place := next(same, None)) is not None:
            self.selectRow(place)
        else:
            self.picked.emit()

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self._fit_columns()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(colour("soft"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(30, 0, -30, 0), flags, self.empty)

    def _fit_columns(self) -> None:
        for column in range(self._rows.columnCount() - 1):
            wanted = max(self.sizeHintForColumn(column) + 6, self.horizontalHeader().sectionSizeHint(column))
            self.setColumnWidth(column, min(wanted, WIDEST))
