"""The questions that the workbench and a station ask in a window of their own."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialog, QFileDialog, QFormLayout, QLayout, QPlainTextEdit, QWidget

from talkbooth.desktop.window.widgets.plain import button, column, label, line_edit, row

WIDTH = 560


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
        self.setLayout(layout := column(self.heading, *body, row(None, self.no, self.yes), spacing=14))
        layout.setContentsMargins(22, 20, 22, 18)
        self.no.setVisible(no is not None)

    def ask(self) -> bool:
        """Its widgets can be read until control returns to the event loop."""
        self.adjustSize()
        accepted = self.exec() == QDialog.DialogCode.Accepted
        self.deleteLater()
        return accepted


def confirm(parent: QWidget, title: str, text: str, yes: str, no: str = "Cancel") -> bool:
    """For what cannot be undone, so Enter alone declines."""
    dialog = Dialog(parent, title, label(text), yes=yes, no=no)
    dialog.no.setDefault(True)
    dialog.no.setFocus()
    return dialog.ask()


def tell(parent: QWidget, title: str, text: str, close: str = "Close") -> None:
    """The text can be scrolled and copied."""
    body = QPlainTextEdit(readOnly=True)
    body.setPlainText(text)
    body.setAccessibleName(title)
    body.setTabChangesFocus(True)
    body.setMinimumSize(WIDTH + 100, 320)
    Dialog(parent, title, body, yes=close, no=None).ask()


def ask_text(
    parent: QWidget, title: str, text: str, name: str, yes: str, start: str = "", no: str = "Cancel"
) -> str | None:
    field = line_edit(name)
    field.setText(start)
    dialog = Dialog(parent, title, label(text), form({name: field}), yes=yes, no=no)
    field.textChanged.connect(lambda text: dialog.yes.setEnabled(bool(text.strip())))
    dialog.yes.setEnabled(bool(start))
    field.setFocus()
    return field.text().strip() if dialog.ask() else None


def form(fields: Mapping[str, QWidget | QLayout]) -> QFormLayout:
    layout = QFormLayout(horizontalSpacing=16, verticalSpacing=8)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field in fields.items():
        if isinstance(field, QWidget) and not field.accessibleName():
            field.setAccessibleName(name)
        caption = label(name, wrap=False)
        caption.setMinimumHeight(min(30, field.sizeHint().height()))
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
