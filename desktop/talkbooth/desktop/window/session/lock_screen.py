"""Asking for the PIN: in the console, and in front of an app whose last session was left without it."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QFrame

from talkbooth.desktop.window.session.lock import Lock
from talkbooth.desktop.window.theme import apply_theme
from talkbooth.desktop.window.widgets.plain import boxed, button, column, label, line_edit, row, show_text
from talkbooth.study.design.texts import Texts


class PinBox(QFrame):
    opened = Signal()

    def __init__(self, texts: Texts, lock: Lock | None) -> None:
        super().__init__()
        self._texts, self._lock = texts, lock
        self.field = line_edit(texts("console_pin"), secret=True)
        self.field.returnPressed.connect(self.submit)
        self._notice = label(role="notice")
        self.setLayout(column(label(texts("console_pin")), self.field, self._notice))
        self.reset()

    def reset(self, notice: str = "") -> None:
        self.field.clear()
        show_text(self._notice, notice)

    def submit(self) -> None:
        if not (self._lock and self.field.text()):
            return
        if self._lock.opens_with(self.field.text()):
            self.reset()
            self.opened.emit()
        elif seconds := self._lock.wait_s:
            self.reset(self._texts("console_pin_wait", seconds=seconds))
        else:
            self.reset(self._texts("console_pin_wrong"))


class LockScreen(QDialog):
    """It is accepted only for the right PIN, which releases the lock."""

    def __init__(self, texts: Texts, lock: Lock) -> None:
        super().__init__()
        self.setWindowTitle("Talkbooth")
        # With room for a notice, since a dialog does not grow for text that wraps.
        self.setMinimumSize(600, 460)
        self.pin = PinBox(texts, lock)
        self.pin.opened.connect(lock.release)
        self.pin.opened.connect(self.accept)
        buttons = (
            button(texts("locked_quit"), self.reject),
            button(texts("continue"), self.pin.submit, "primary"),
        )
        for each in buttons:
            # Enter in the field would press one of them as well.
            each.setAutoDefault(False)
        body = column(
            label(texts("locked_heading"), "heading"),
            label(texts("locked")),
            self.pin,
            None,
            label(texts("locked_forgotten"), "soft"),
            row(None, *buttons),
            spacing=14,
        )
        self.setLayout(column(boxed(body, "page", 24)))
        apply_theme(self, 1.0)
        self.pin.field.setFocus()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        # Without a window manager, as on a kiosk, nothing else gives it the keyboard.
        QTimer.singleShot(0, self, self.activateWindow)
