"""A station's window, on the real kit, session and return code, with scripted systems."""

import sys

import pytest
from PySide6.QtWidgets import QScrollArea

from talkbooth.desktop.window.session.lock import release_all
from talkbooth.desktop.window.station.window import StationWindow
from talkbooth.inference.store import Store
from talkbooth.study.checks import check
from tests.desktop.window.driver import WindowDriver, agree, equipment, words
from tests.installer.lab import flip, rows, runtime_of, session, untagged
from tests.study import fakes

QUICK = {
    "mode": "text",
    "trials": 1,
    "blinding": {"characters_per_second": 1000},
    "machine": {"full_screen": False},
}


@pytest.fixture
def site(qtbot, make_lab, computer, quick_keys, monkeypatch):
    lab, windows = make_lab(title="Zqx-alder <b>against</b> the rest", **QUICK), []
    kit = lab.pack()
    computer("site")
    monkeypatch.setattr(check, "LISTEN_S", 0.5)
    monkeypatch.setattr(check, "runtime_for", lambda study, store: runtime_of(study))

    def open_station(*, install=True):
        windows.append(StationWindow(None, kit if install else None, equipment(runtime_of)))
        return WindowDriver(qtbot, windows[-1])

    yield lab, kit, open_station
    for window in windows:
        window.close()


def drive(lab):
    (place := lab.place("drive")).mkdir()
    return place


def test_a_site_installs_checks_runs_backs_up_withdraws_and_collects_without_seeing_a_name(site, computer):
    lab, _, open_station = site
    user, second, outbox = open_station(), drive(lab), drive(lab)
    seen = [words(user.window, hidden=True)]
    assert "Ready." in seen[0]
    assert len(list(lab.root.parent.rglob("*.desktop"))) == (sys.platform == "linux")
    user.press("Back")
    for number in range(2):
        user.press("Run sessions")
        window = user.begin_session()
        assert not user.window.isVisible() and "Ranking" not in words(window.start)
        user.take_part()
        seen.append(words(window, hidden=True))
        user.end_session()
        assert "not up to date" in words(user.window)
        user.press("Back up now", *[second] * (number == 0))
        assert f"Sessions: {number + 1}." in words(user.window) and "Every session is backed up" in words(
            user.window
        )

    name = {"ID_or_withdrawal_code": "north-001"}
    user.press("Withdraw", user.filling("Continue", **name), "Cancel")
    assert user.window.home.counts["completed"].text() == "2"
    user.press("Withdraw", user.filling("Continue", **name), "Erase")
    assert [each.text() for each in user.window.home.counts.values()] == ["1", "0", "1"]
    user.press("Write a return", outbox)
    seen.append(words(user.window, hidden=True))
    assert "… <b>against</b> the rest" in seen[-1] and fakes.MARKER not in " ".join(seen).lower()

    computer("lab")
    assert untagged(lab.merge(outbox, second)["North"].new) == ("NORTH-002",)


def test_on_a_small_screen_a_job_leaves_the_focus_and_the_buttons_where_they_were(site):
    lab, _, open_station = site
    user = open_station()
    user.press("Back")
    user.window.resize(960, 540)
    home = user.window.home
    button = home.buttons["back_up"]
    (bar,) = (x.verticalScrollBar() for x in home.findChildren(QScrollArea) if x.isAncestorOf(button))
    user.until(bar.maximum)
    button.setFocus()
    user.press("Back up", drive(lab))
    assert bar.value() == 0 and home.focusWidget() is button


def test_a_forgotten_pin_locks_the_station_and_the_session_resumes_with_a_note(site):
    _, _, open_station = site
    user = open_station()
    user.press("Back")
    user.press("Run sessions")
    window = user.begin_session()
    user.take_part("reason")
    window.session.toggle_console()
    user.press(window.session.console.forgot.click, agree)
    user.until(lambda: user.window.host.lock_screen)
    user.click("Quit", user.window.host.lock_screen)
    assert not user.window.isVisible() and release_all() == 1
    user = open_station(install=False)
    user.press("Run sessions")
    user.begin_session("NORTH-001")
    user.take_part()
    user.end_session()
    folder = user.window.folder
    assert rows(folder, "SELECT winner FROM votes") == [("model_a",)]
    assert "without the PIN" in rows(folder, "SELECT text FROM notes")[0][0]


def test_each_fault_has_a_remedy_in_the_window(site):
    lab, kit, open_station = site
    flip(kit / "models" / "0002.bin")
    user = open_station()
    assert (
        "models/0002.bin has changed" in words(user.window)
        and "No study is installed" in user.window.home.sessions.empty
    )
    user.press("Save diagnostics", place := drive(lab))
    assert "StudyError" in next(place.iterdir()).read_text(encoding="utf-8")
    flip(kit / "models" / "0002.bin")
    user.press("Install a kit", kit)
    user.press("Back")

    folder = user.window.folder
    session(folder)
    for damaged, remedy in (
        (folder / "study.toml", "Install the kit again"),
        (next(Store().folder.glob("*/*.gguf")), "A model is"),
    ):
        damaged.write_text("zqx = [")
        user = open_station(install=False)
        user.press("Run sessions")
        assert (
            remedy in user.window.home.banner.text.text() and fakes.MARKER not in words(user.window).lower()
        )
        user.press("Write a return", place)
        assert "Sessions: 1." in words(user.window)
        user.press("Install a kit", kit)
        assert "Ready." in words(user.window)
    assert untagged(session(folder).started.participant) == "NORTH-002"
