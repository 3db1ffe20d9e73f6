"""Every way out of a session, tried by someone who lacks the PIN."""

import errno
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QApplication
from shiboken6 import isValid

from talkbooth.desktop.window.session import console, lock
from talkbooth.desktop.window.session.window import SessionWindow
from talkbooth.desktop.window.workbench.window import Workbench
from talkbooth.study.base.errors import StudyError
from talkbooth.study.record import durable
from tests.desktop.window.driver import PIN, WindowDriver, agree, equipment, words
from tests.installer.lab import rows
from tests.study import fakes

QUICK = {"blinding": {"characters_per_second": 1000}, "mode": "text", "machine": {"full_screen": False}}

# Opens the app, answers each lock with the next PIN or else quits, and prints the windows that it showed.
REOPEN = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from talkbooth.desktop.window import application

def look():
    (window,) = (each for each in QApplication.topLevelWidgets() if each.isVisible())
    print(type(window).__name__)
    if pins:
        window.pin.field.setText(pins.pop(0))
        window.pin.submit()
        QTimer.singleShot(0, look) if window.isVisible() else None
    else:
        window.close()

def watched(window, show):
    QTimer.singleShot(0, look)
    return show(window)

pins = sys.argv[1:]
for kind, name in ((application.LockScreen, "exec"), (application.BaseWindow, "show")):
    setattr(kind, name, lambda self, show=getattr(kind, name): watched(self, show))
application.show_app()
"""


def reopen(*pins):
    done = subprocess.run([sys.executable, "-c", REOPEN, *pins], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.fixture
def in_session(qtbot, tmp_path, computer, quick_keys):
    """Starts a session from the workbench of a study in which someone else's is unfinished."""
    study = fakes.write_study(tmp_path / "study", trials=1, **QUICK)
    with fakes.Driver(study, "Other") as driver:
        driver.run_to("vote")
    user = WindowDriver(qtbot, Workbench(equipment(fakes.FakeRuntime)))

    def start(until):
        user.press(lambda: user.window.open_study(study.folder, "Sessions"))
        user.press("Start or resume")
        window = user.begin_session()
        user.take_part(until)
        return user, window

    yield start
    user.window.shut_down()
    for each in (user.window, user.window.host.lock_screen):
        each and each.hide()


def on_screen():
    # A closed window can be destroyed while the others are read.
    return " ".join(words(x) for x in QApplication.topLevelWidgets() if isValid(x) and x.isVisible())


def assert_shut_out(user):
    assert not user.window.isVisible() and "Other" not in on_screen() and lock.held_locks()


def forget(user, window):
    window.session.toggle_console()
    user.press(window.session.console.forgot.click, agree)


WAYS_OUT = {
    "forgotten": forget,
    "quit by the desktop": lambda _, window: window.close(),
    "a fault": lambda _, window: window.session.session_thread.failed.emit(RuntimeError("Other broke it")),
}


@pytest.mark.parametrize("way", WAYS_OUT)
def test_a_session_that_closes_without_the_pin_leaves_only_a_lock_and_keeps_its_vote(in_session, way):
    user, window = in_session("reason")
    WAYS_OUT[way](user, window)
    user.until(lambda: user.window.host.lock_screen)
    field = user.window.host.lock_screen.pin.field
    user.give_pin(field, "0000")
    assert_shut_out(user)
    assert rows(user.window.folder, "SELECT participant FROM votes") == [("P001",)]
    user.give_pin(field)
    assert user.window.isVisible() and not lock.held_locks()


def test_reopening_the_app_asks_for_the_pin_and_the_unlock_command_is_the_way_past(computer, tmp_path):
    lock.lock_with(PIN, tmp_path)
    assert reopen("0000") == ["LockScreen", "LockScreen"]
    assert reopen(PIN) == ["LockScreen", "Workbench"] and not lock.held_locks()
    lock.lock_with(PIN, tmp_path)
    subprocess.run([sys.executable, "-m", "talkbooth.desktop", "unlock"], check=True, capture_output=True)
    assert not lock.held_locks()


@pytest.mark.parametrize("screens", [1, 2])
def test_a_console_that_stands_open_lets_nobody_leave_without_the_pin(in_session, monkeypatch, screens):
    monkeypatch.setattr(SessionWindow, "_console_screen", lambda x: x.screen() if screens > 1 else None)
    user, window = in_session("finished")
    panel = window.session.console
    if screens == 1:
        window.session.toggle_console()
        user.give_pin(panel.pin)
        monkeypatch.setattr(console, "time", SimpleNamespace(perf_counter=lambda: time.perf_counter() + 60))
    user.click("Next participant", panel)
    QApplication.sendEvent(window.windowHandle(), QCloseEvent())
    assert window.isVisible() and window.page is window.session
    assert_shut_out(user)
    user.give_pin(panel.pin)
    user.click("Next participant", panel)
    user.until(lambda: "Resume Other" in on_screen())
    assert not lock.held_locks()


def test_neither_late_work_nor_the_clipboard_brings_other_peoples_data_into_a_session(in_session):
    QApplication.clipboard().setText("What Other asked")
    user, window = in_session("reason")
    window._complain(StudyError("A journal of Other is damaged."))
    assert_shut_out(user)
    assert QApplication.clipboard().text() == ""


def test_a_forgotten_pin_does_not_close_a_session_whose_vote_waits_for_the_disk(in_session, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    user, window = in_session("vote")
    with monkeypatch.context() as patch:
        patch.setattr(durable, "sync_file", full)
        window.session.participant.choices.buttons[0].click()
        user.until(lambda: window.session.participant.view.step == "paused")
        forget(user, window)
        user.until(lambda: "Free some space and keep Talkbooth open" in on_screen())
    user.until(lambda: window.session.participant.view.step == "reason")


def test_guessing_is_slowed_also_across_restarts_and_the_pin_is_not_stored(computer, tmp_path, monkeypatch):
    now = SimpleNamespace(s=1000.0)
    monkeypatch.setattr(lock, "time", SimpleNamespace(time=lambda: now.s))
    lock.lock_with("open sesame", tmp_path)
    waits = []
    for guess in range(10):
        (held,) = lock.held_locks()
        assert not held.opens_with(f"{guess:04}")
        waits.append(held.wait_s)
        assert not (held.wait_s and lock.held_locks()[0].opens_with("open sesame"))
        now.s += held.wait_s
    assert waits == [0, 0, 0, 0, 30, 60, 120, 240, 300, 300]
    assert held.opens_with("open sesame") and not held.wait_s
    (file,) = tmp_path.rglob("session-locks/*.json")
    assert b"sesame" not in file.read_bytes()
    file.write_bytes(b"\0\xff")
    assert not lock.held_locks()[0].opens_with("open sesame")
