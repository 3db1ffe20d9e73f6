import dataclasses
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel

from talkbooth.desktop.window.session import participant_page
from talkbooth.desktop.window.session.participant_page import ParticipantPage
from talkbooth.desktop.window.widgets.meter import Meter
from talkbooth.desktop.window.widgets.shapes import Shape
from talkbooth.study.design.texts import Texts
from talkbooth.study.session.commands import Choose, Press, Release, Replay, Type
from talkbooth.study.session.views import Choice, Panel, Talk, View

Key = Qt.Key
PANELS = (Panel("One.", "done", True), Panel("Two.", "done", True))
ASK = View("ask", "ask", heading="Ask.", talk=Talk(False, 120, 120))
VOTES = tuple(Choice(value, value) for value in ("model_a", "tie", "model_b", "both_bad"))
VOTE = View("vote", "vote", panels=PANELS, prompt="Which?", choices=VOTES)
ONWARD = (Choice("continue", "Continue"), Choice("skip", "Skip"))
REASON = View("reason", "reason", panels=PANELS, field="Why?", choices=ONWARD, talk=ASK.talk)


@pytest.fixture
def page(qtbot, monkeypatch):
    monkeypatch.setattr(participant_page, "SETTLE_S", 0)
    microphone = SimpleNamespace(level=0.0)
    page = ParticipantPage(Texts({}), microphone)
    page.microphone, page.sent = microphone, []
    page.commanded.connect(page.sent.append)
    qtbot.addWidget(page)
    page.resize(1366, 768)
    with qtbot.waitActive(page):
        page.show()
    return page


def space(kind, *, repeat=False):
    event = QKeyEvent(kind, Key.Key_Space, Qt.KeyboardModifier.NoModifier, " ", repeat)
    QApplication.sendEvent(QApplication.focusWidget(), event)


def test_holding_space_is_one_take_however_the_key_repeats(page, qtbot):
    page.show_view(ASK)
    space(QEvent.Type.KeyPress)
    # The second pair is how X11's repeats arrive when Qt fails to recognise them.
    for repeat in (True, False):
        space(QEvent.Type.KeyRelease, repeat=repeat)
        space(QEvent.Type.KeyPress, repeat=repeat)
    qtbot.wait(3 * participant_page.KEY_UP_MS)
    assert page.sent == [Press()]
    space(QEvent.Type.KeyRelease)
    qtbot.waitUntil(lambda: page.sent == [Press(), Release()])


def test_the_mouse_holds_the_talk_button(page, qtbot):
    page.show_view(ASK)
    qtbot.mousePress(page.talk, Qt.MouseButton.LeftButton)
    assert page.sent == [Press()]
    qtbot.mouseRelease(page.talk, Qt.MouseButton.LeftButton)
    assert page.sent == [Press(), Release()]


def test_with_tap_to_talk_one_tap_starts_and_the_next_stops(page, qtbot):
    page.tap_to_talk = True
    page.show_view(ASK)
    qtbot.mouseClick(page.talk, Qt.MouseButton.LeftButton)
    assert page.sent == [Press()]
    page.show_view(dataclasses.replace(ASK, talk=Talk(True, 120, 100)))
    qtbot.keyClick(page, Key.Key_Space)
    assert page.sent == [Press(), Release()]


def test_losing_the_window_ends_a_held_take(page):
    page.show_view(ASK)
    space(QEvent.Type.KeyPress)
    QApplication.sendEvent(page, QEvent(QEvent.Type.WindowDeactivate))
    assert page.sent == [Press(), Release()]


def test_digits_vote_only_once_voting_is_open(page, qtbot):
    page.show_view(dataclasses.replace(VOTE, screen="listen", enabled=False))
    qtbot.keyClick(page, Key.Key_1)
    page.show_view(VOTE)
    for key in (Key.Key_5, Key.Key_Return, Key.Key_Space, Key.Key_3):
        qtbot.keyClick(page, key)
    assert page.sent == [Choose("vote", "model_b")]


def test_a_double_press_does_not_answer_the_next_screen(page, qtbot, monkeypatch):
    monkeypatch.setattr(participant_page, "SETTLE_S", 3600)
    page.show_view(VOTE)
    qtbot.keyClick(page, Key.Key_1)
    assert page.sent == []


def test_tab_and_enter_reach_the_replays_and_every_vote(page, qtbot):
    page.show_view(VOTE)
    QApplication.processEvents()
    for tabs in range(1, 7):
        page.setFocus()
        for _ in range(tabs):
            qtbot.keyClick(QApplication.focusWidget(), Key.Key_Tab)
        qtbot.keyClick(QApplication.focusWidget(), Key.Key_Return)
    assert set(page.sent) == {Replay("a"), Replay("b"), *(Choose("vote", each.value) for each in VOTES)}


def test_space_speaks_in_an_empty_reason_and_types_in_one_that_is_begun(page, qtbot):
    page.show_view(REASON)
    qtbot.keyClick(page.field, Key.Key_Space)
    qtbot.waitUntil(lambda: page.sent == [Press(), Release()])
    qtbot.keyClicks(page.field, "1 more")
    qtbot.keyClick(page.field, Key.Key_Escape)
    qtbot.keyClick(page.field, Key.Key_Return)
    assert page.sent[-2:] == [Type("reason", "1 more"), Choose("reason", "continue")]
    assert page.sent.count(Press()) == 1


def test_escape_skips_an_empty_reason(page, qtbot):
    page.show_view(REASON)
    qtbot.keyClick(page.field, Key.Key_Escape)
    assert page.sent == [Choose("reason", "skip")]


def test_markup_in_any_text_stays_text(page):
    text = "<b>bold</b> &amp; <img src=x>"
    panels, choices = (Panel(text), Panel(text)), (Choice("x", text),)
    page.show_view(View("s", "vote", text, 0, text, text, text, text, panels, text, text, choices=choices))
    labels = [each for each in page.findChildren(QLabel) if each.text() == text]
    assert len(labels) >= 9
    assert {each.textFormat() for each in labels} == {Qt.TextFormat.PlainText}


def test_each_choice_has_its_own_shape_and_every_control_a_name(page):
    page.show_view(View("q", "question", choices=tuple(Choice(f"choice {n}", str(n)) for n in range(9))))
    assert len({button.findChild(Shape).look[0] for button in page.choices.buttons}) == 9
    page.show_view(REASON)
    controls = [*page.findChildren(QAbstractButton), page.field, page.findChild(Meter)]
    assert all(each.accessibleName() for each in controls if each.isVisible())


def test_the_meter_follows_the_microphone(page, qtbot):
    page.show_view(ASK)
    page.microphone.level = 0.5
    qtbot.waitUntil(lambda: page.findChild(Meter).lit == 8)


@pytest.mark.parametrize("size", [(1366, 768), (960, 540), (683, 384)])
def test_long_texts_push_nothing_off_the_screen(page, size):
    page.resize(*size)
    long = "A sentence of several words. " * 200
    panels = (Panel(long, "done", True), Panel("x" * 500, "done", True))
    wordy = tuple(Choice(f"choice {n}", "A choice with rather many words in it") for n in range(9))
    for view in (
        dataclasses.replace(REASON, question=long, panels=panels, prompt="Why?", notice="Try again."),
        dataclasses.replace(VOTE, question=long, panels=panels),
        View("q", "question", heading=long[:200], body=long, choices=wordy),
    ):
        page.show_view(view)
        QApplication.processEvents()
        QApplication.processEvents()
        assert page.size().toTuple() == size
        for button in page.choices.buttons:
            assert page.rect().contains(button.mapTo(page, button.rect().bottomRight()))
            assert button.width() >= button.minimumSizeHint().width()
