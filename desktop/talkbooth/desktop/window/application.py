"""The Qt application around a window."""

import logging
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import TypeVar

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtWidgets import QApplication, QWidget

from talkbooth.desktop.window.base_window import BaseWindow
from talkbooth.desktop.window.session.host import Equipment
from talkbooth.desktop.window.session.lock import held_locks, release_all
from talkbooth.desktop.window.session.lock_screen import LockScreen
from talkbooth.desktop.window.session.window import Launch, SessionWindow
from talkbooth.desktop.window.theme import icon, use_bundled_font
from talkbooth.study.design.study_file import settings_in
from talkbooth.study.design.texts import Texts

W = TypeVar("W", bound=QWidget)

TITLE_BAR = 64


def show_sessions(launch: Launch) -> None:
    """Returns when the window is closed, and raises whatever closed it early."""
    window = _show(lambda: SessionWindow(launch), launch.study.texts, launch.study.folder)
    if window and window.error:
        raise window.error


def show_station(folder: Path | None, kit: Path | None) -> None:
    from talkbooth.desktop.window.station.window import StationWindow

    # A terminal is a screen too, and warnings can name models.
    logging.disable(logging.WARNING)
    if kit:
        # Starting the kit is a site's way past a forgotten PIN.
        release_all()
    settings = settings_in(folder)
    _show(lambda: StationWindow(folder, kit, Equipment()), Texts.of(settings))


def show_app() -> None:
    """The workbench, or on a computer that the bundled app was installed on, its station."""
    from talkbooth.desktop.window.workbench.window import Workbench
    from talkbooth.installer.station.installs import installed

    if getattr(sys, "frozen", False) and installed():
        show_station(None, None)
    else:
        _show(lambda: Workbench(Equipment()), Texts({}))


def _show(make: Callable[[], W], texts: Texts, only: Path | None = None) -> W | None:
    """`only` is the one study that the window can show, if so. None if it stays locked."""
    application = QApplication(sys.argv[:1])
    application.setApplicationName("Talkbooth")
    application.setStyle("Fusion")
    application.setWindowIcon(icon())
    use_bundled_font()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if not all(LockScreen(texts, lock).exec() for lock in held_locks(only)):
        return None
    window = make()
    if not window.property("placed"):
        area = window.screen().availableGeometry()
        window.resize(area.size().boundedTo(QSize(1366, 768)))
        window.move(area.center() - window.rect().center())
        if area.height() < window.height() + TITLE_BAR:
            # Only the window manager knows how much room its frame takes.
            window.setWindowState(Qt.WindowState.WindowMaximized)
    window.show()
    window.activateWindow()
    if isinstance(window, BaseWindow):
        sys.excepthook = _complain

    def stop() -> None:
        for each in application.topLevelWidgets():
            if isinstance(each, BaseWindow):
                each.shut_down()
        if isinstance(window, BaseWindow) or window.close():
            application.exit()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, stop))
    # Python handles a signal only while it runs, so it is woken now and then.
    heartbeat = QTimer(interval=200)
    heartbeat.timeout.connect(lambda: None)
    heartbeat.start()
    application.exec()
    return window


def _complain(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """An error in a button's own code would otherwise go only to a terminal, which there may not be."""
    windows = [
        each for each in QApplication.topLevelWidgets() if isinstance(each, BaseWindow) and each.isVisible()
    ]
    if windows and isinstance(error, Exception):
        windows[0].complain(error)
    else:
        sys.__excepthook__(kind, error, trace)
