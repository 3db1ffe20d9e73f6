"""Drives the workbench and a station's window: buttons by their words, and dialogs answered as they open."""

import re
import time
from types import SimpleNamespace

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QTableView,
    QTabWidget,
    QWidget,
)

from talkbooth.desktop.window.session.host import Equipment
from talkbooth.study.session.rehearsal.devices import SkippingClock
from tests.study import fakes

PATIENCE_MS = 30_000
SLOW_MS = 180_000
"""For real models."""
PIN = "4711"
_GETTERS = (
    "text",
    "toPlainText",
    "placeholderText",
    "toolTip",
    "windowTitle",
    "accessibleName",
    "currentText",
    "objectName",
)


def equipment(runtime=None, sound=fakes.SPEECH):
    """Sound devices that play a clip and keep time. Without `runtime`, the models are the real ones."""
    microphone, speaker = fakes.WatchedMicrophone(time.perf_counter), fakes.WatchedSpeaker(SkippingClock())
    microphone.load(sound)
    devices = SimpleNamespace(microphone=microphone, speaker=speaker, prepare_for=lambda study: None)
    return Equipment(lambda machine: devices, *([runtime] if runtime else []))


def words(root, *, hidden=False):
    """All that the widgets show or tell a screen reader."""
    QApplication.processEvents()
    found = []
    for each in [root, *root.findChildren(QWidget)]:
        if hidden or each.isVisibleTo(root):
            found += [str(getattr(each, name)()) for name in _GETTERS if callable(getattr(each, name, None))]
            if isinstance(each, QTableView):
                model = each.model()
                found += [getattr(each, "empty", "")] * (not model.rowCount())
                cells = ((r, c) for r in range(model.rowCount()) for c in range(model.columnCount()))
                found += [model.index(*cell).data() for cell in cells]
    return " ".join(found)


def _state(view):
    return view.screen, view.enabled, view.onward


def agree(box):
    """An answer to a question that a session asks."""
    next(each for each in box.buttons() if each.text() == "Yes").click()


class WindowDriver:
    def __init__(self, qtbot, window, patience_ms=PATIENCE_MS):
        self.patience_ms = patience_ms
        self.qtbot, self.window = qtbot, window
        window.resize(1366, 768)
        window.show()
        self.rest()

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=self.patience_ms)

    def rest(self):
        """Until no work is under way, and all that it sent has arrived."""
        self.until(lambda: self.window.tasks.background.idle)

    def every(self, kind, name, within=None):
        # A layout shows the widgets that were added to it only when it next runs.
        QApplication.processEvents()
        root = within or self.window
        return [x for x in root.findChildren(kind) if x.accessibleName() == name and x.isVisibleTo(root)]

    def find(self, kind, name, within=None):
        (found,) = self.every(kind, name, within)
        return found

    def choose(self, name, text, within=None):
        box = self.find(QComboBox, name, within)
        box.setCurrentText(text)
        assert box.currentText() == text
        box.activated.emit(box.currentIndex())
        if within is None:
            self.rest()

    def go(self, page, *answers):
        (item,) = self.window.navigation.findItems(page, Qt.MatchFlag.MatchExactly)
        self.press(lambda: self.window.navigation.setCurrentItem(item), *answers)

    def tab(self, title):
        tabs = self.window.page.findChild(QTabWidget)
        tabs.setCurrentIndex([tabs.tabText(n) for n in range(tabs.count())].index(title))
        self.rest()

    def click(self, name, within=None):
        button = self.find(QAbstractButton, name, within)
        assert button.isEnabled(), name
        button.click()

    def press(self, name, *answers):
        """Each answer is for the next dialog: a path to choose, a button's words, or a function of the dialog."""
        waiting, errors, seen = list(answers), [], []

        def answer():
            dialog = QApplication.activeModalWidget()
            if dialog is None or any(dialog is each for each in seen):
                return
            seen.append(dialog)
            # From a timer of its own, since an answer can open the next dialog before it returns.
            QTimer.singleShot(0, lambda: give(dialog))

        def give(dialog):
            try:
                assert waiting, f"an unexpected dialog: {words(dialog)}"
                self._answer(dialog, waiting.pop(0))
            except BaseException as error:
                errors.append(error)
                waiting.clear()
                dialog.reject()

        timer = QTimer(interval=10)
        timer.timeout.connect(answer)
        timer.start()
        try:
            name() if callable(name) else self.click(name)
            self.rest()
        finally:
            timer.stop()
        if errors:
            raise errors[0]
        assert not waiting, f"no dialog came for {waiting}: {words(self.window)}"

    def _answer(self, dialog, answer):
        if callable(answer):
            answer(dialog)
        elif isinstance(dialog, QFileDialog):
            paths = answer if isinstance(answer, list) else [answer]
            dialog.setDirectory(str(paths[0].parent))
            typed = " ".join(f'"{each.name}"' for each in paths) if len(paths) > 1 else paths[0].name
            dialog.findChild(QLineEdit, "fileNameEdit").setText(typed)
            dialog.accept()
        else:
            self.click(answer, dialog)

    def filling(self, button, **fields):
        """An answer that types into fields, which go by their names with spaces for underscores."""

        def fill(dialog):
            for name, text in fields.items():
                self.find(QLineEdit, name.replace("_", " "), dialog).setText(str(text))
            self.click(button, dialog)

        return fill

    def begin_session(self, resume=None, *, pilot=False):
        """From the session window's first page. Returns that window."""
        window = self.window.host.window
        self.until(lambda: window.start.start.isEnabled() and window.start.participant.text())
        window.start.pin.setText(PIN)
        window.start.pilot.setChecked(pilot)
        window.start.tap.setChecked(False)
        if resume:
            self.until(lambda: f"Resume {resume}" in words(window))
            resume = re.search(rf"Resume ({resume}(\.\w{{4}})?)", words(window))[1]
        self.click(f"Resume {resume}" if resume else "Start a pilot" if pilot else "Start session", window)
        self.until(lambda: window.session)
        return window

    def take_part(self, until="finished", vote=Qt.Key.Key_1):
        """Answers each screen by keyboard."""
        page = self.window.host.window.session.participant
        while (view := page.view).step != until:
            assert view.step != "paused", view
            if view.onward:
                self.qtbot.keyClick(page.focusWidget() or page, Qt.Key.Key_Return)
            elif view.field is not None and view.enabled:
                self.qtbot.keyClicks(page.focusWidget(), "Clearer.")
                self.qtbot.keyClick(page.focusWidget(), Qt.Key.Key_Return)
            elif view.talk:
                self.qtbot.keyClick(page.focusWidget() or page, Qt.Key.Key_Space)
            elif view.choices and view.enabled:
                key = vote if view.step == "vote" else Qt.Key.Key_1
                key = Qt.Key.Key_Return if view.choices[0].value == "continue" else key
                self.qtbot.keyClick(page.focusWidget() or page, key)
            self.until(lambda view=view: _state(page.view) != _state(view))

    def give_pin(self, field, pin=PIN):
        self.qtbot.keyClicks(field, pin)
        self.qtbot.keyClick(field, Qt.Key.Key_Return)

    def end_session(self):
        window = self.window.host.window
        window.session.toggle_console()
        self.give_pin(window.session.console.pin)
        self.click("Next participant", window.session.console)
        if window.isVisible():
            self.click("Back", window)
        self.until(self.window.isVisible)
        self.rest()
