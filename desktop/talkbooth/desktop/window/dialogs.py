"""The questions that the workbench and a station ask in a window of their own."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QFormLayout,
    QFrame,
    QLabel,
    QLayout,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from talkbooth.desktop.window.widgets.plain import button, column, hidden, label, line_edit, row, show_text
from talkbooth.resources.drives import reason_of
from talkbooth.study.record import durable

WIDTH = 560
FIELD_HEIGHT = 30


class Dialog(QDialog):
    """`yes` is the button that goes ahead. With no `no`, it only tells."""

    def __init__(
        self, parent: QWidget, title: str, *body: QWidget | QLayout, yes: str, no: str | None = "Cancel"
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Talkbooth")
        self.setMinimumWidth(WIDTH)
        self.heading = label(title, "heading")
        self.yes = button(yes, self.accept, "primary")
        self.yes.setDefault(True)
        self.no = button(no or "", self.reject)
        self.may_accept: Callable[[], bool] = lambda: True
        self._buttons = row(None, self.no, self.yes)
        self.setLayout(column(self.heading, *body, self._buttons, spacing=14, margins=(22, 20, 22, 18)))
        self.no.setVisible(no is not None)

    def require(self, *fields: QLineEdit) -> None:
        """It cannot go ahead while one of these is empty."""

        def follow() -> None:
            self.yes.setEnabled(all(field.text().strip() for field in fields))

        for field in fields:
            field.textChanged.connect(follow)
        follow()
        fields[0].setFocus()

    def add_choice(self, text: str, action: Callable[[], object], *, closes: bool = True) -> None:
        self._buttons.insertWidget(0, choice := button(text, action))
        if closes:
            choice.clicked.connect(self.reject)

    def accept(self) -> None:
        if self.may_accept():
            super().accept()

    def ask(self) -> bool:
        """Its widgets can be read until control returns to the event loop."""
        layout = self.layout()
        assert layout
        width = max(WIDTH, layout.minimumSize().width())
        self.resize(width, max(layout.totalHeightForWidth(width), layout.minimumSize().height()))
        accepted = self.exec() == QDialog.DialogCode.Accepted
        # Without a window manager, as on a kiosk, nothing else gives the keyboard back.
        if parent := self.parentWidget():
            parent.activateWindow()
        self.deleteLater()
        return accepted

    def ask_warily(self) -> bool:
        """For what cannot be undone, so Enter alone declines."""
        self.no.setDefault(True)
        self.no.setFocus()
        return self.ask()


class FolderField(QFrame):
    """A path that can be typed or chosen."""

    def __init__(self, name: str, start: str = "", *, hint: str = "") -> None:
        super().__init__()
        self.edit = line_edit(name, start, hint=hint)
        choose = button(
            "Choose",
            lambda: self.edit.setText(str(choose_folder(self, name, self.edit.text()) or self.edit.text())),
        )
        choose.setAutoDefault(False)
        self.setLayout(row(self.edit, choose))

    @property
    def path(self) -> Path | None:
        return Path(text).expanduser() if (text := self.edit.text().strip()) else None


def confirm(parent: QWidget, title: str, text: str, yes: str, no: str = "Cancel") -> bool:
    return Dialog(parent, title, label(text), yes=yes, no=no).ask_warily()


def tell(parent: QWidget, title: str, text: str) -> None:
    """The text can be scrolled, copied and saved."""

    def save() -> None:
        start = Path.home() / (re.sub(r"\W+", "-", title).strip("-").lower() + ".txt")
        if path := QFileDialog.getSaveFileName(dialog, "Save", str(durable.unused(start)), "Text (*.txt)")[0]:
            try:
                durable.write_file(Path(path), f"{title}\n\n{text}\n".encode(errors="replace"))
                show_text(outcome, f"Saved as {path}.")
            except OSError as error:
                show_text(outcome, f"{path} cannot be written: {reason_of(error)}. Choose another place.")

    outcome = hidden(label(role="soft"))
    body = QPlainTextEdit(text, readOnly=True, tabChangesFocus=True)
    body.setAccessibleName(title)
    body.setMinimumSize(WIDTH + 100, 320)
    dialog = Dialog(parent, title, body, outcome, yes="Close", no=None)
    dialog.add_choice("Save as a file", save, closes=False)
    dialog.ask()


def ask_text(
    parent: QWidget, title: str, text: str, name: str, yes: str, start: str = "", no: str = "Cancel"
) -> str | None:
    field = line_edit(name, start)
    dialog = Dialog(parent, title, label(text), form({name: field}), yes=yes, no=no)
    dialog.require(field)
    return field.text().strip() if dialog.ask() else None


def ask_form(parent: QWidget, title: str, about: str, fields: Mapping[str, QWidget], yes: str) -> bool:
    return Dialog(parent, title, label(about, "soft"), form(fields), yes=yes).ask()


def form(fields: Mapping[str, QWidget | QLayout]) -> QFormLayout:
    layout = QFormLayout(horizontalSpacing=16, verticalSpacing=8)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field in fields.items():
        if isinstance(field, QWidget) and not field.accessibleName():
            field.setAccessibleName(name)
        caption = label(name, wrap=False)
        caption.setMinimumHeight(0 if isinstance(field, QLabel) else FIELD_HEIGHT)
        layout.addRow(caption, field)
    return layout


def choose_folder(parent: QWidget, title: str, start: str = "") -> Path | None:
    chosen = QFileDialog.getExistingDirectory(parent, title, start or str(Path.home()))
    return Path(chosen) if chosen else None


def choose_files(parent: QWidget, title: str, pattern: str) -> list[Path]:
    return [Path(each) for each in QFileDialog.getOpenFileNames(parent, title, str(Path.home()), pattern)[0]]


def open_outside(path: Path) -> None:
    """In the browser or the file manager."""
    QDesktopServices.openUrl(QUrl.fromLocalFile(path.absolute()))
