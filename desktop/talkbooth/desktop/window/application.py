"""The Qt application around the window."""

import logging
import signal
import sys

import wakepy
from PySide6.QtCore import QSize, QTimer
from PySide6.QtWidgets import QApplication

from talkbooth.desktop.window.main_window import Launch, MainWindow


def show(launch: Launch) -> None:
    """Returns when the window is closed, and raises whatever closed it early."""
    application = QApplication(sys.argv[:1])
    application.setApplicationName("Talkbooth")
    application.setStyle("Fusion")
    window = MainWindow(launch)
    area = window.screen().availableGeometry()
    window.resize(area.size().boundedTo(QSize(1366, 768)))
    window.move(area.center() - window.rect().center())
    window.show()
    window.activateWindow()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    # Python handles a signal only while it runs, so it is woken now and then.
    heartbeat = QTimer(interval=200)
    heartbeat.timeout.connect(lambda: None)
    heartbeat.start()
    logging.getLogger("wakepy").setLevel(logging.ERROR)
    with wakepy.keep.presenting(on_fail="pass") as awake:
        window.start.awake.setVisible(not awake.active)
        application.exec()
    if window.error:
        raise window.error
