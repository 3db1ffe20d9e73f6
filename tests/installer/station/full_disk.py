"""Run by test_full_disk.py with a small file system, which holds all that a station's computer can write to."""

import contextlib
import json
import os
import sys
from pathlib import Path

from PySide6.QtWidgets import QApplication

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.station.window import StationWindow
from talkbooth.installer.kit import unpacking
from talkbooth.installer.kit.manifest import read_kit
from talkbooth.installer.station import installs
from talkbooth.study.record import study_log
from tests.desktop.window.driver import equipment
from tests.installer.lab import runtime_of, session
from tests.study.record.samples import talkbooth


def fill(disk):
    """To the last byte, and the last entry of a folder."""
    with (disk / "filler").open("ab", buffering=0) as file, contextlib.suppress(OSError):
        while True:
            file.write(bytes(4096))
    with contextlib.suppress(OSError):
        for number in range(10**6):
            (disk / f"filler {number}").touch()
    assert os.statvfs(disk).f_bavail == os.statvfs(disk).f_favail == 0


def in_the_window(kit, drive):
    application, said = QApplication([]), []
    window = StationWindow(None, kit, equipment(runtime_of))
    dialogs.choose_folder = lambda *_: drive
    for key in (None, "collect", "back_up"):
        if key:
            window.home.buttons[key].click()
        while not window.tasks.background.idle:
            application.processEvents()
        said.append(window.home.banner.text.text())
    window.close()
    return said


def main(disk, kit, drive):
    os.environ.update(dict.fromkeys(("TALKBOOTH_HOME", "HOME", "TMPDIR", "XDG_DATA_HOME"), str(disk)))
    station = installs.folder_for(read_kit(kit), None)
    unpacking.unpack(kit, station)
    session(station), session(station)
    gone = session(station)
    # A withdrawal that was logged, and then cut short.
    study_log.log(station, study_log.tombstone(gone.session, gone.started, None))
    for lock in station.glob(".*.lock"):
        lock.unlink()
    fill(disk)
    commands = [("collect", station, place) for place in (drive, drive, disk / "here")]
    commands += [("ethics", station), ("unpack", kit, station)]
    done = [talkbooth(*command) for command in commands]
    seen = {"commands": [(x.returncode, x.stderr) for x in done], "window": in_the_window(kit, drive)}
    print(json.dumps(seen))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
