"""A running session: the participant's page, and the console beside it or on a second screen."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QScreen, QShortcut
from PySide6.QtWidgets import QFrame

from talkbooth.desktop.window.session.console import Console
from talkbooth.desktop.window.session.lock import Lock
from talkbooth.desktop.window.session.participant_page import ParticipantPage
from talkbooth.desktop.window.session.session_thread import SessionThread
from talkbooth.desktop.window.session.start_page import Arrival
from talkbooth.desktop.window.theme import apply_theme
from talkbooth.desktop.window.widgets.plain import row
from talkbooth.study.design.study import Study
from talkbooth.study.record.session_record import SessionRecord
from talkbooth.study.session.commands import Moderate
from talkbooth.study.session.devices import SessionDevices
from talkbooth.study.session.views import ConsoleView, View


class SessionPage(QFrame):
    finished = Signal()
    """The participant has reached the last screen."""

    def __init__(
        self,
        study: Study,
        record: SessionRecord,
        devices: SessionDevices,
        arrival: Arrival,
        lock: Lock | None,
        console_screen: QScreen | None,
    ) -> None:
        super().__init__()
        self._moderated = lock is not None
        self.participant = ParticipantPage(study.texts, devices.microphone)
        self.console = Console(study.texts, devices.microphone, lock)
        self.session_thread = SessionThread(study, record, devices)
        layout = row(self.participant, spacing=0)
        self.setLayout(layout)
        if console_screen:
            self.console.back.hide()
            self.console.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
            self.console.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
            apply_theme(self.console, 1.1)
            area = console_screen.availableGeometry()
            self.console.setGeometry(area.x() + 40, area.y() + 40, 560, min(720, area.height() - 80))
            self.console.show()
        else:
            layout.addWidget(self.console)
            layout.setStretch(0, 2)
            layout.setStretch(1, 1)
            self.console.hide()

        self.participant.commanded.connect(self.session_thread.send, Qt.ConnectionType.DirectConnection)
        self.console.commanded.connect(self.session_thread.send, Qt.ConnectionType.DirectConnection)
        self.console.tap_toggled.connect(self._set_tap)
        self.console.tap.setChecked(arrival.tap_to_talk)
        self.console.dismissed.connect(self.toggle_console)
        self.session_thread.changed.connect(self._show, Qt.ConnectionType.QueuedConnection)
        for keys, action in (("Ctrl+M", self.toggle_console), ("F12", self._stop)):
            shortcut = QShortcut(QKeySequence(keys), self, context=Qt.ShortcutContext.ApplicationShortcut)
            shortcut.setAutoRepeat(False)
            shortcut.activated.connect(action)

    def toggle_console(self) -> None:
        if self.console.isWindow():
            leaving = self.console.isActiveWindow()
            self.console.show()
            (self if leaving else self.console).activateWindow()
        else:
            leaving = self.console.isVisible()
            self.console.lock()
            self.console.setVisible(not leaving)
        (self.participant if leaving else self.console).take_focus()

    def may_leave(self) -> bool:
        """Whether the moderator is behind a wish to close the window."""
        if not self.console.isWindow() and not self.console.isVisible():
            self.toggle_console()
        self.console.show()
        return self.console.lets_close()

    def end(self) -> None:
        """Keeps what was being typed or said."""
        self.console.keep_note()
        self.session_thread.close()
        self.console.close()
        self.console.deleteLater()

    def _stop(self) -> None:
        self.session_thread.send(Moderate("stop"))

    def _set_tap(self, tap: bool) -> None:
        self.participant.tap_to_talk = tap
        self.participant.show_view(self.participant.view)

    def _show(self, view: View, console: ConsoleView) -> None:
        before = self.participant.view.step
        self.participant.show_view(view)
        self.console.show_views(view, console)
        if view.step == before:
            return
        if view.step == "finished":
            self.finished.emit()
        elif view.step == "paused" and not self._moderated and not self.console.isVisible():
            # With no PIN there is no moderator to call, so the way on must be in sight.
            self.toggle_console()
