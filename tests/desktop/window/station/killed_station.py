"""Run as `killed_station STATION CLIP`: a station's window that is killed just after a participant's first vote."""

import os
import sys
from pathlib import Path

import psutil
from PySide6.QtWidgets import QApplication
from pytestqt.qt_compat import qt_api
from pytestqt.qtbot import QtBot

from talkbooth.desktop.window.session import participant_page
from talkbooth.desktop.window.station.window import StationWindow
from talkbooth.inference.base.sound_files import read_sound
from tests.desktop.window.driver import SLOW_MS, WindowDriver, equipment

if __name__ == "__main__":
    station, clip = map(Path, sys.argv[1:])
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    qt_api.set_qt_api("pyside6")
    application, participant_page.SETTLE_S = QApplication([]), 0
    user = WindowDriver(QtBot(None), StationWindow(station, None, equipment(sound=read_sound(clip))), SLOW_MS)
    user.press("Run sessions")
    user.begin_session()
    user.take_part("reason")
    psutil.Process().kill()
