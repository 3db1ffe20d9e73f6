"""The whole window on the real session machine, with scripted systems."""

import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QApplication, QLabel, QPushButton

from talkbooth.desktop.window.session import console, participant_page, start_page, window
from talkbooth.desktop.window.session.window import Launch, SessionWindow
from talkbooth.study.record import database, durable, study_log
from talkbooth.study.record.events import Amended, Unblinded
from talkbooth.study.session.rehearsal.devices import SkippingClock
from tests.desktop.window.driver import words
from tests.study import fakes

PATIENCE_MS = 30_000
PIN = "4711"
SHORT = {"blinding": {"characters_per_second": 1000}, "mode": "text", "machine": {"full_screen": False}}


class SessionDriver:
    """A session window, with the keys and clicks of its participant and moderator."""

    def __init__(self, qtbot, study, **launch):
        self.qtbot, self.study = qtbot, study
        self.runtime = fakes.FakeRuntime(study)
        self.microphone = fakes.WatchedMicrophone(SkippingClock())
        self.speaker = fakes.WatchedSpeaker(SkippingClock())
        self.microphone.load(fakes.SPEECH)
        self.window = SessionWindow(Launch(study, self.runtime, self.microphone, self.speaker, **launch))
        self.window.resize(1366, 768)
        self.window.show()
        self.until(lambda: self.window.isActiveWindow() or self.window.error)

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    @property
    def page(self):
        return self.window.session.participant

    def ready(self):
        self.until(lambda: self.window.start.start.isEnabled() and self.window.start.participant.text())
        return self.window.start

    def begin(self, participant=None):
        start = self.ready()
        start.participant.setText(participant or start.participant.text())
        start.pin.setText(PIN)
        start.start.click()

    def at(self, step):
        self.until(lambda: self.window.session and self.page.view.step == step)

    def key(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(QApplication.focusWidget(), key, modifier)

    def advance(self):
        """Answer this screen by keyboard alone."""
        view = self.page.view
        if view.field is not None:
            self.qtbot.keyClicks(QApplication.focusWidget(), "Clearer.")
            self.key(Qt.Key.Key_Return)
        elif view.talk:
            self.key(Qt.Key.Key_Space)
        elif view.choices and view.enabled:
            self.key(Qt.Key.Key_Return if view.choices[0].value == "continue" else Qt.Key.Key_1)
            self.until(lambda: self.page.view.screen != view.screen or self.page.view.onward)
            if self.page.view.screen == view.screen:
                self.key(Qt.Key.Key_Return)
        self.until(lambda: self.page.view.screen != view.screen)

    def settle(self, *passing):
        self.until(lambda: self.window.session and self.page.view.step not in passing)

    def run_to(self, step, look=lambda: None):
        self.settle("wait")
        while self.page.view.step != step:
            look()
            self.advance()

    def open_console(self):
        self.key(Qt.Key.Key_M, Qt.KeyboardModifier.ControlModifier)
        self.qtbot.keyClicks(QApplication.focusWidget(), PIN)
        self.key(Qt.Key.Key_Return)
        return self.window.session.console

    def close_by_hand(self):
        """As the title bar's button or Alt+F4 does."""
        QApplication.sendEvent(self.window.windowHandle(), QCloseEvent())

    def words(self):
        return words(self.window, hidden=True)

    def visible(self):
        return " ".join(each.text() for each in self.window.findChildren(QLabel) if each.isVisible())

    def rows(self, query):
        with database.reading(self.study.folder) as db:
            return db.execute(query).fetchall()


@pytest.fixture
def open_window(qtbot, tmp_path, monkeypatch, computer):
    monkeypatch.setattr(participant_page, "SETTLE_S", 0)
    for module in (console, window, start_page):
        monkeypatch.setattr(module, "ask", lambda *_: True)
    drivers = []

    def open_window(launch=(), **options):
        drivers.append(SessionDriver(qtbot, fakes.write_study(tmp_path, **SHORT | options), **dict(launch)))
        return drivers[-1]

    yield open_window
    for driver in drivers:
        driver.window.close()


def full_path(**more):
    blocks = [{"trials": 1, "practice": True}, {"kind": "break"}, {"trials": 1, "tasks": ["Tea."]}]
    return {"full": True, "blocks": blocks, **more}


def test_a_whole_session_by_keyboard_shows_no_system_until_the_ranking_is_asked_for(open_window):
    driver = open_window(**full_path())
    driver.runtime.scripts[fakes.SYSTEMS[0]].failures = 1
    driver.begin()
    seen = []
    driver.run_to("finished", lambda: seen.append(driver.words()))
    assert any("That didn't work" in words for words in seen)
    assert any(fakes.REPLIES[0] in words for words in seen)
    assert not any(fakes.MARKER in words.lower() for words in [*seen, driver.words()])
    assert driver.page.view.code in driver.visible()

    driver.open_console().next.click()
    driver.until(lambda: driver.window.start.participant.text() == "P002")
    assert study_log.entries(driver.study.folder, Unblinded) == []
    driver.window.start.ranking.click()
    driver.until(lambda: "too few votes" in driver.visible())
    assert fakes.SYSTEMS[0] in driver.visible()
    assert len(study_log.entries(driver.study.folder, Unblinded)) == 1


def test_closing_the_window_on_each_screen_in_turn_loses_nothing(open_window):
    steps = []
    while "finished" not in steps:
        driver = open_window(**full_path(session={"sound_check": False}))
        driver.begin("P001")
        driver.settle("wait")
        steps.append(driver.page.view.step)
        if driver.page.view.field is not None:
            # Typed, and never sent.
            driver.qtbot.keyClicks(driver.page.field, "Half a thought")
        else:
            driver.advance()
            driver.settle("wait", "listen")
            steps += ["finished"] * (driver.page.view.step == "finished")
        driver.window.close()
        assert len(steps) < 30
    assert {"page", "consent", "question", "ask", "vote", "reason"} <= set(steps)
    assert driver.rows("SELECT winner, reason_text FROM votes") == [("model_a", "Half a thought")] * 2
    assert driver.rows("SELECT count(*), max(outcome) FROM sessions") == [(1, "completed")]
    assert driver.rows("SELECT answer FROM answers WHERE question = 'comments'") == [("Half a thought",)]


def test_the_console_stays_shut_without_the_pin(open_window):
    driver = open_window()
    driver.begin()
    driver.at("ask")
    panel = driver.window.session.console
    driver.key(Qt.Key.Key_M, Qt.KeyboardModifier.ControlModifier)
    driver.qtbot.keyClicks(panel.pin, "0000")
    driver.key(Qt.Key.Key_Return)
    assert "not the PIN" in driver.visible()
    assert not panel.pause.isVisible()
    panel.back.click()
    assert driver.open_console().pause.isVisible()


@pytest.mark.parametrize("hosted", [False, True])
def test_a_participant_cannot_close_the_window(open_window, hosted):
    driver = open_window(launch={"hosted": hosted})
    driver.begin()
    driver.at("ask")
    for _ in range(2):
        driver.close_by_hand()
        assert driver.window.isVisible() and "Only the moderator" in driver.visible()
    driver.qtbot.keyClicks(driver.window.session.console.pin, PIN)
    driver.key(Qt.Key.Key_Return)
    driver.close_by_hand()
    assert not driver.window.isVisible() and driver.rows("SELECT outcome FROM sessions") == [(None,)]


@pytest.mark.parametrize("agrees", [False, True])
def test_on_a_second_screen_the_moderator_decides_whether_the_window_closes(open_window, monkeypatch, agrees):
    monkeypatch.setattr(SessionWindow, "_console_screen", lambda window: window.screen())
    monkeypatch.setattr(console, "ask", lambda *_: agrees)
    driver = open_window(launch={"hosted": True})
    driver.begin()
    driver.at("ask")
    driver.close_by_hand()
    assert driver.window.isVisible()
    driver.qtbot.keyClicks(field := driver.window.session.console.pin, PIN)
    driver.qtbot.keyClick(field, Qt.Key.Key_Return)
    driver.close_by_hand()
    assert driver.window.isVisible() != agrees


def test_after_a_pilot_the_next_session_is_real_and_the_page_says_that_it_freezes_the_study(open_window):
    driver = open_window(trials=1)
    start = driver.ready()
    start.pilot.setChecked(True)
    assert start.start.text() == "Start a pilot"
    for participant, warned in (("P002", True), ("P003", False)):
        driver.begin()
        driver.run_to("finished")
        driver.open_console().next.click()
        driver.until(lambda participant=participant: start.participant.text() == participant)
        assert start.start.text() == "Start session" and ("freezes" in driver.visible()) == warned
    assert driver.rows("SELECT kind FROM sessions ORDER BY participant") == [("pilot",), ("real",)]


@pytest.mark.parametrize("screens", [1, 2])
def test_a_session_needs_a_pin(open_window, monkeypatch, screens):
    monkeypatch.setattr(SessionWindow, "_console_screen", lambda x: x.screen() if screens > 1 else None)
    driver = open_window()
    driver.ready().start.click()
    assert "Choose a PIN" in driver.visible()
    assert driver.rows("SELECT * FROM sessions") == []


def test_on_a_second_screen_the_console_is_a_window_of_its_own_and_stands_open(open_window, monkeypatch):
    monkeypatch.setattr(SessionWindow, "_console_screen", lambda window: window.screen())
    driver = open_window()
    driver.begin()
    driver.at("ask")
    panel = driver.window.session.console
    assert panel.isWindow()
    assert panel.pause.isVisible()
    panel.pause.click()
    driver.at("paused")


def test_the_moderator_enters_a_vote_adds_a_note_and_redoes_a_trial(open_window):
    driver = open_window()
    driver.begin()
    driver.run_to("vote")
    panel = driver.open_console()
    panel.choices.buttons[2].click()
    driver.at("reason")
    panel.note.setText("Pressed the wrong key")
    panel.redo.click()
    assert "Give a reason" in driver.visible()
    panel.reason.setText("Meant A")
    panel.redo.click()
    driver.at("ask")
    driver.window.close()
    assert driver.rows("SELECT winner, assisted, left_out FROM votes") == [("model_b", True, "void")]
    assert set(driver.rows("SELECT text FROM notes")) == {("Meant A",), ("Pressed the wrong key",)}


def test_f12_takes_a_response_off_the_screen_and_the_speakers(open_window):
    driver = open_window(mode="both")
    for script in driver.runtime.scripts.values():
        script.reply = "Something harmful. " * 50
    driver.begin()
    driver.run_to("listen")
    driver.until(lambda: "harmful" in driver.visible())
    driver.key(Qt.Key.Key_F12)
    driver.at("paused")
    assert "harmful" not in driver.visible()
    assert driver.speaker.waiting_s == 0


def test_the_window_goes_on_working_while_the_disk_hangs(open_window, monkeypatch):
    driver = open_window()
    driver.begin()
    driver.run_to("vote")
    hanging, free, sync = threading.Event(), threading.Event(), durable.sync_file
    freed = []
    monkeypatch.setattr(
        durable, "sync_file", lambda file: (hanging.set(), freed.append(free.wait(30)), sync(file))
    )
    driver.key(Qt.Key.Key_1)
    driver.until(hanging.is_set)
    assert driver.open_console().pause.isVisible()
    assert driver.page.view.step == "vote"
    free.set()
    driver.at("reason")
    assert all(freed)


def test_an_id_that_has_taken_part_is_refused_and_an_unfinished_pilot_resumes(open_window):
    driver = open_window()
    fakes.run_session(driver.study, "P007")
    with fakes.Driver(driver.study, "P008", "pilot") as earlier:
        earlier.run_to("vote")
    driver.window.close()
    driver = open_window()
    driver.begin("p-007")
    driver.until(lambda: "P007 has taken part already" in driver.visible())
    next(each for each in driver.window.findChildren(QPushButton) if each.text() == "Resume P008").click()
    driver.at("vote")


def test_a_changed_study_starts_only_after_an_amendment(open_window):
    driver = open_window()
    fakes.run_session(driver.study)
    driver.window.close()
    driver = open_window(trials=3)
    driver.begin()
    driver.until(lambda: "has changed since it was frozen (blocks)" in driver.visible())
    driver.window.start.amendment.setText("One more question")
    driver.window.start.amend.click()
    driver.until(lambda: not driver.window.start.amend.isVisible())
    driver.begin()
    driver.at("ask")
    assert study_log.entries(driver.study.folder, Amended)[-1].reason == "One more question"


def test_models_that_fail_to_load_end_the_program_with_their_error(open_window, monkeypatch):
    def fail(_):
        raise fakes.ModelError("model.gguf is truncated.")

    monkeypatch.setattr(fakes.FakeRuntime, "warm_up", fail)
    driver = open_window()
    driver.until(lambda: driver.window.error)
    assert "truncated" in str(driver.window.error)
    assert not driver.window.isVisible()


def test_the_demo_needs_no_moderator_and_ends_in_the_ranking(open_window):
    driver = open_window(launch={"demo": True}, trials=1)
    driver.run_to("finished")
    driver.until(lambda: "too few votes" in driver.visible())
