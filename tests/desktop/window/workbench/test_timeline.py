import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from talkbooth.desktop.window.workbench.results.conversation import ConversationView
from talkbooth.study.analysis.trial_detail import read_trial
from tests.desktop.window.driver import words
from tests.study import fakes
from tests.study.reporting.talkers import QUICK, SECONDS, SLOW, talkers


def opened(open_workbench, panel, **options):
    panel.add("P0", **options)
    user = open_workbench(panel.study.folder, "Results")
    user.tab("Trials")
    return user


def views(user):
    # Each level of a layout runs in a pass of its own.
    for _ in range(5):
        QApplication.processEvents()
    return [x for x in user.window.findChildren(ConversationView) if x.isVisible()]


def click(user, view, seconds):
    point = view.timeline.point_of(seconds).toPoint() + QPoint(0, 30)
    user.qtbot.mouseClick(view.timeline, Qt.MouseButton.LeftButton, pos=point)
    user.rest()
    return [each.sound for each in user.window.equipment.devices(None).speaker.played]


def test_a_conversation_is_marked_and_plays_from_where_it_is_clicked(open_workbench, tmp_path):
    user = opened(open_workbench, talkers(tmp_path, sounds=True))
    first, second = views(user)
    (sound,) = click(user, first, 25)
    assert (sound.samples[0] * SECONDS, sound.seconds) == pytest.approx((25, 15), abs=0.2)
    user.qtbot.keyClick(first.timeline, Qt.Key.Key_Left)
    assert [each.seconds for each in click(user, second, 10)] == pytest.approx([15, 20, 30], abs=1.5)
    user.until(lambda: first.timeline.place_s is None)
    assert 'add(item="What is on my list?")' in words(first) and "Participant, 0:09" in words(first)

    results = user.window.page.results
    marks = sorted((x.marks for x in read_trial(results, results.trials[0])), key=len)
    both = [(9, "interruption"), (17, "backchannel")]
    assert marks == [[*both, (23.2, "tool")], [*both, (32, "cut_in"), (23.2, "tool")]]


def test_it_says_so_when_no_sound_was_kept(open_workbench, tmp_path):
    user = opened(open_workbench, talkers(tmp_path, rating=True))
    (view,) = views(user)
    assert click(user, view, 21) == []
    assert "No sound was kept" in words(view)
    assert -view.chat.parent().y() == view.chat.top_of(4) > 0 and "0:20" in view.chat.messages[4].name


def test_no_name_is_shown_or_heard_until_unblinding(open_workbench, tmp_path, monkeypatch):
    monkeypatch.setattr("tests.study.reporting.talkers.REPLY", "I was trained by Alibaba, as you know.")
    user = opened(open_workbench, talkers(tmp_path, sounds=True), words=f"Is that {QUICK} or {SLOW}?")
    page = user.window.page
    assert click(user, views(user)[0], 5) == []
    shown = words(page.trials.detail) + words(page.timing, hidden=True)
    assert fakes.MARKER not in shown.lower() and "Alibaba" not in shown and "Response latency" in shown
    user.press("Unblind", "Unblind")
    assert len(click(user, views(user)[0], 5)) == 1
    assert "Alibaba" in words(page.trials.detail) and QUICK in words(page.timing, hidden=True)
