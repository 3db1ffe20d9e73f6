import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractButton, QLabel, QPushButton, QScrollArea, QTabWidget

from talkbooth.desktop.window import theme
from talkbooth.desktop.window.workbench.window import PAGES
from talkbooth.inference.store import Store
from talkbooth.study.lifecycle.study_folder import create_study
from tests.desktop.window.driver import words
from tests.inference.store import loopback, samples
from tests.installer.lab import rows, session
from tests.study import fakes
from tests.study.reporting.panel import AWKWARD, Panel, panel_study


def every_view(user):
    for page in PAGES:
        user.go(page.TITLE)
        for tabs in user.window.page.findChildren(QTabWidget) or [None]:
            for title in [tabs.tabText(n) for n in range(tabs.count())] if tabs else [""]:
                if title:
                    user.tab(title)
                yield f"{page.TITLE} {title}".strip()


@pytest.mark.parametrize("size", [(1300, 660), (960, 500)])
def test_no_page_is_clipped_or_takes_text_for_markup_on_a_small_screen(open_workbench, tmp_path, size):
    panel = Panel(
        panel_study(tmp_path / "study", names=AWKWARD, title="A <b>long</b> title & more of it " * 2)
    )
    for number in range(6):
        panel.add(f"P{number}")
    user = open_workbench(panel.study.folder, "Results")
    user.press("Unblind", "Unblind")
    user.window.resize(*size)
    for view in every_view(user):
        user.qtbot.wait(20)
        assert user.window.size().toTuple() == size, view
        for area in (each for each in user.window.findChildren(QScrollArea) if each.isVisible()):
            assert area.widget().width() <= area.viewport().width(), view
        for button in (each for each in user.window.findChildren(QPushButton) if each.isVisible()):
            assert button.width() >= button.sizeHint().width(), (view, button.text())
    assert {each.textFormat() for each in user.window.findChildren(QLabel) if each.text()} == {
        Qt.TextFormat.PlainText
    }


def test_empty_pages_say_what_to_do_next(open_workbench, tmp_path):
    create_study(tmp_path / "study", "demo")
    user = open_workbench(tmp_path / "study")
    shown = {view: words(user.window.page) for view in every_view(user)}
    for view, advice in {
        "Design Items": "New set",
        "Design Criteria": "Give a block an item set",
        "Models": "Get the study's models",
        "Sessions": "run a pilot",
        "Results Ranking": "Run sessions, or rehearse",
        "Results Judge": "Press “Judge the trials”",
        "Field": "Press “Pack a kit”",
    }.items():
        assert advice in shown[view]


def test_the_window_remembers_its_studies_page_size_and_colours(open_workbench, tmp_path, request):
    request.addfinalizer(theme._preferred.cache_clear)
    folder = fakes.write_study(tmp_path / "a, b; c").folder
    first = open_workbench(folder, "Sessions")
    light = theme.colour("page")
    next(each for each in first.window.findChildren(QAction) if each.text() == "&Dark").trigger()
    first.window.resize(950, 600)
    first.window.close()

    second = open_workbench()
    assert second.window.property("placed") and theme.colour("page").lightness() < light.lightness()
    second.window.welcome.recent.selectRow(0)
    second.press(
        lambda: second.window.welcome.recent.activated.emit(second.window.welcome.recent.currentIndex())
    )
    assert (second.window.folder, second.window.page.TITLE) == (folder, "Sessions")


def test_long_work_shows_progress_can_be_cancelled_and_keeps_other_work_out(open_workbench, tmp_path):
    user, started = (
        open_workbench(fakes.write_study(tmp_path / "study").folder, "Sessions"),
        threading.Event(),
    )

    def endless(progress):
        while not started.wait(0.01):
            progress("Counting", 1, 4)

    user.window.page.work("Starting", endless, lambda _: started.set())
    user.until(lambda: user.window.tasks.step.text() == "Counting")
    user.click("Start or resume")
    assert "Wait for the work" in words(user.window) and not user.window.close_study()
    user.press("Cancel")
    assert "Cancelled" in words(user.window) and not started.is_set() and user.window.host.window is None


def test_a_model_is_added_from_disk_verified_and_removed(open_workbench, tmp_path):
    user = open_workbench(fakes.write_study(tmp_path / "study").folder, "Models")
    source, table = samples.chat_gguf(tmp_path / "mine.gguf"), user.window.page.table
    user.press("Add from disk or the hub", user.filling("Add", Source=source, Name="tuned"))
    table.selectRow(place := [each.name for each in table.rows].index("tuned"))
    assert (table.rows[place].licence, table.rows[place].fits) == ("cc0-1.0", "cpu")
    samples.flip_last_byte(Store().get("tuned").path)
    user.press("Verify")
    assert table.chosen.state == "damaged" and "repair it on the Models page" in words(user.window)
    user.press("Download")
    assert table.chosen.state == "stored"
    user.press("Remove", "Remove")
    assert Store().names() == [] and source.exists()


def test_a_participant_is_excluded_and_included_again_with_reasons(open_workbench, lab):
    lab.edit(participants=2)
    session(lab.home)
    user = open_workbench(lab.home, "Sessions")
    assert "1 of 2" in words(user.window)
    user.window.page.table.selectRow(0)
    user.press("Exclude", user.filling("Exclude", Reason="Asleep."))
    assert "0 of 2" in words(user.window)
    user.press("Include again", user.filling("Include", Reason="Awake after all."))
    assert rows(lab.home, "SELECT reason FROM log WHERE kind = 'excluded' ORDER BY time") == [
        ("Asleep.",),
        ("Awake after all.",),
    ]


def test_a_return_is_collected_and_merged_with_the_second_copy_of_the_key(open_workbench, lab, tmp_path):
    station = lab.station()
    session(station)
    (drive := tmp_path / "drive").mkdir()
    user = open_workbench(lab.home, "Field")
    user.press("Save a second copy", lab.home)
    assert "Choose another place" in words(user.window)
    user.press("Save a second copy", lab.pack("South").parent)
    assert "on a drive with a kit" in words(user.window)
    user.press("Save a second copy", drive)
    lab.plan.key.path.unlink()
    user.press("Collect from a station", station, drive)
    user.press("Merge it", "Continue", next(drive.glob("*.key")), "Close")
    assert user.window.page.table.rows[0].completed == 1


def test_a_stations_folder_opens_in_station_mode_and_any_other_gets_a_clear_error(
    open_workbench, lab, tmp_path
):
    user = open_workbench()
    user.press("Open a study", tmp_path / "computers")
    assert "has no study.toml" in words(user.window) and "talkbooth new" not in words(user.window)
    user.press("Open a study", lab.station())
    station = user.window.station
    user.until(lambda: station.state)
    assert not user.window.isVisible() and "Results" not in [
        x.text() for x in station.findChildren(QAbstractButton)
    ]
    station.close()


def test_a_download_is_cancelled_and_carries_on(open_workbench, tmp_path, monkeypatch):
    samples.chat_gguf(tmp_path / "repo" / "tiny-Q8_0.gguf")
    user = open_workbench(fakes.write_study(tmp_path / "study").folder, "Models")
    with loopback.serving(monkeypatch) as hub:
        hub.publish(tmp_path / "repo")
        real = Store.add

        def cancelling(store, source, *, progress, **options):
            def listen(step, done, total):
                if "downloading" in step and done:
                    user.window.tasks._stop.set()
                progress(step, done, total)

            return real(store, source, progress=listen, **options)

        with monkeypatch.context() as patch:
            patch.setattr(Store, "add", cancelling)
            user.press("Add from disk or the hub", user.filling("Add", Source=loopback.REPO))
        assert "Cancelled" in words(user.window) and not Store().has("tiny")
        user.press("Add from disk or the hub", user.filling("Add", Source=loopback.REPO))
    assert Store().verify("tiny").source == loopback.REPO


def test_a_new_study_is_kept_out_of_documents_which_cloud_clients_upload(
    open_workbench, tmp_path, monkeypatch
):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    user = open_workbench()
    user.press("New from a template", user.filling("Create", Title="Tea"))
    assert (tmp_path / "Talkbooth" / "tea" / "study.toml").is_file()
