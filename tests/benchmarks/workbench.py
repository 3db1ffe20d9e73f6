"""How long the workbench takes over a large study, and over one ten times as large.

    python -m tests.benchmarks.workbench --participants 500 5000

Each participant has 15 made-up trials among four systems. The window is real and drawn off screen at 1366x768.
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path
from unittest import mock

import psutil
from PySide6.QtWidgets import QApplication

from talkbooth.desktop.window.session.host import Equipment
from talkbooth.desktop.window.workbench.window import Workbench
from talkbooth.study.design.schedule import schedules
from talkbooth.study.record import database
from tests.study.reporting import panel

REPEATS = 3
FRAMES = 200
BLOCKS = [{"trials": 8, "both_bad": True}, {"trials": 7, "tasks": ["Tea.", "Trains."]}]


def make_study(folder, people, blocks=BLOCKS):
    study = panel.panel_study(folder, names=("Alder", "Birch", "Cedar", "Damson"), blocks=blocks)
    made, slots = panel.Panel(study, trouble=0.02), schedules(study.settings, {})
    with mock.patch.object(panel, "schedule", lambda *_: next(slots)):
        for number in range(people):
            made.add(f"P{number:04}")


def timed(window, action):
    """Until all that it started has been read and drawn."""
    start = time.perf_counter()
    action()
    while not window.tasks.background.idle:
        QApplication.processEvents()
        time.sleep(0.001)
    QApplication.processEvents()
    window.repaint()
    return time.perf_counter() - start


def one_run(folder):
    window = Workbench(Equipment())
    window.resize(1366, 768)
    window.show()
    found = {"open Results": timed(window, lambda: window.open_study(folder, "Results"))}
    page = window.page
    page.by.setCurrentIndex(1)
    found["filter"] = timed(window, lambda: page.by.activated.emit(1))
    page.by.setCurrentIndex(0)
    timed(window, lambda: page.by.activated.emit(0))
    found["show Trials"] = timed(window, lambda: page.tabs.setCurrentWidget(page.trials))
    table, frames = page.trials.table, []
    for frame in range(FRAMES):
        start = time.perf_counter()
        table.verticalScrollBar().setValue(frame * len(table.rows) // FRAMES)
        table.viewport().repaint()
        frames.append(time.perf_counter() - start)
    found["scroll a page, 95th percentile"] = statistics.quantiles(frames, n=20)[-1]
    found["open a trial"] = timed(window, lambda: table.selectRow(len(table.rows) // 2))
    found["search"] = timed(window, lambda: page.trials.search.setText("tyre"))
    found["open Sessions"] = timed(window, lambda: window.go("Sessions"))
    window.close()
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--participants", type=int, nargs="+", default=[500, 5000])
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application = QApplication([])
    application.setStyle("Fusion")
    for people in parser.parse_args().participants:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["TALKBOOTH_HOME"], folder = scratch, Path(scratch, "study")
            make_study(folder, people)
            start = time.perf_counter()
            database.update(folder)
            print(
                f"{people:,} participants\n  {'build the database, once':34}{time.perf_counter() - start:8.3f} s"
            )
            runs = [one_run(folder) for _ in range(REPEATS)]
            for name in runs[0]:
                print(f"  {name:34}{statistics.median(run[name] for run in runs):8.3f} s", flush=True)
            print(f"  {'memory':34}{psutil.Process().memory_info().rss / 1e6:8.0f} MB")
