"""The Qt application around a window."""

import logging
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QSize, QTimer
from PySide6.QtWidgets import QApplication, QWidget

from talkbooth.desktop.window.desk import DeskWindow
from talkbooth.desktop.window.session.host import Equipment
from talkbooth.desktop.window.session.window import Launch, SessionWindow
from talkbooth.desktop.window.theme import icon, use_bundled_font

W = TypeVar("W", bound=QWidget)


def show_sessions(launch: Launch) -> None:
    """Returns when the window is closed, and raises whatever closed it early."""
    window = _show(lambda: SessionWindow(launch))
    if window.error:
        raise window.error


def show_station(folder: Path | None, kit: Path | None) -> None:
    from talkbooth.desktop.window.station.window import StationWindow

    # A terminal is a screen too, and warnings can name models.
    logging.disable(logging.WARNING)
    _show(lambda: StationWindow(folder, kit, Equipment()))


def _show(make: Callable[[], W]) -> W:
    application = QApplication(sys.argv[:1])
    application.setApplicationName("Talkbooth")
    application.setStyle("Fusion")
    application.setWindowIcon(icon())
    use_bundled_font()
    window = make()
    if not window.property("placed"):
        area = window.screen().availableGeometry()
        window.resize(area.size().boundedTo(QSize(1366, 768)))
        window.move(area.center() - window.rect().center())
    window.show()
    window.activateWindow()
    if isinstance(window, DeskWindow):
        sys.excepthook = lambda _, error, __: window.complain(error) if isinstance(error, Exception) else None

    def stop() -> None:
        if isinstance(window, DeskWindow):
            window.shut_down()
        if window.close():
            application.exit()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, stop))
    # Python handles a signal only while it runs, so it is woken now and then.
    heartbeat = QTimer(interval=200)
    heartbeat.timeout.connect(lambda: None)
    heartbeat.start()
    application.exec()
    return window
