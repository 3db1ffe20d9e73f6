"""A whole study from idea to report through the widgets, with the real models. Only the sound devices are stand-ins."""

import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLineEdit, QPlainTextEdit, QSpinBox

from talkbooth.desktop.window.station.window import StationWindow
from talkbooth.desktop.window.workbench.window import Workbench
from talkbooth.inference.base.sound_files import wav_bytes
from talkbooth.inference.store import Store
from talkbooth.study.analysis.standings import rank_study
from talkbooth.study.checks import check
from talkbooth.study.lifecycle.study_folder import create_study, open_study
from talkbooth.study.session.rehearsal.clips import synthesise_clips
from tests.conftest import ROOT
from tests.desktop.window.driver import SLOW_MS, WindowDriver, equipment, words
from tests.installer.lab import rows, untagged

pytestmark = pytest.mark.models


def design(user):
    page = user.window.page
    user.choose("Replies are", "Read")
    user.find(QSpinBox, "Longest reply, in words").setValue(6)
    user.tab("Systems")
    for number, prompt in ((3, "Answer like a pirate."), (4, "Answer in one word.")):
        user.click("Add a system")
        user.every(QLineEdit, "Name")[number - 1].setText(f"Prompted {number}")
        user.every(QComboBox, "Model")[number - 1].setEditText("smollm2-135m")
        user.every(QPlainTextEdit, "Its own system prompt, if any")[number - 1].setPlainText(prompt)
    user.tab("Trials")
    user.find(QSpinBox, "Trials").setValue(2)
    user.tab("Consent")
    user.click("Ask for consent on the screen")
    user.find(QPlainTextEdit, "Information sheet").setPlainText("You will compare four assistants.")
    user.tab("File")
    page.editor.appendPlainText("[blinding]\ncharacters_per_second = 1000")
    user.until(lambda: "Trials: 2. Systems: 4." in words(page))
    user.find(QSpinBox, "Win rate").setValue(95)
    user.press("Estimate")
    needed = int(page.summary.people_needed.text())
    user.press("Plan for this many")
    user.press("Save")
    return needed


def sit_through(user, resume=None, vote=Qt.Key.Key_1):
    user.press("Run sessions")
    user.begin_session(resume)
    user.take_part(vote=vote)
    user.end_session()


def test_the_demo_and_the_preview_of_a_study_for_a_gpu_open_and_lead_back(qtbot, models_at_hand, tmp_path):
    user = WindowDriver(qtbot, Workbench(equipment()), SLOW_MS)
    user.press("Try the demo")
    user.until(lambda: "These models are tiny" in words(user.window.host.window))
    user.press(user.window.host.window.close)
    assert user.window.isVisible() and "Talkbooth demo" in words(user.window)

    create_study(tmp_path / "arena", "arena")
    user.press(lambda: user.window.open_study(tmp_path / "arena", "Design"))
    user.press("Preview as a participant")
    user.press("Preview with small models")
    user.until(lambda: "This study compares voice assistants" in words(user.window.host.window))
    user.press(user.window.host.window.close)
    assert user.window.close() and not (tmp_path / "arena" / "sessions").exists()


def test_design_size_pilot_pack_run_kill_merge_withdraw_judge_and_report(
    qtbot, models_at_hand, tmp_path, monkeypatch, request
):
    monkeypatch.setattr(check, "LISTEN_S", 1.0)
    drive, outbox, clip = tmp_path / "drive", tmp_path / "outbox", tmp_path / "clip.wav"
    outbox.mkdir()
    tools = equipment()

    def sit_at(window):
        request.addfinalizer(window.shut_down)
        request.addfinalizer(window.hide)
        return WindowDriver(qtbot, window, SLOW_MS)

    home = sit_at(Workbench(tools))
    home.press("New from a template", home.filling("Create", Title="Four voices", Keep_it_in=tmp_path))
    folder = home.window.folder
    needed = design(home)
    study = open_study(folder)
    assert (len(study.settings.systems), study.settings.participants) == (4, needed) and needed > 5
    assert "# Two shortcuts that make answers start sooner." in study.source
    question = synthesise_clips(study, Store())[0].sound
    tools.devices(None).microphone.load(question)
    clip.write_bytes(wav_bytes(question))

    home.go("Sessions")
    home.press("Start or resume")
    home.begin_session(pilot=True)
    home.take_part()
    home.end_session()
    assert f"0 of {needed}" in words(home.window) and "Pilot" in words(home.window)

    home.go("Field")
    for name in ("North", "South"):

        def order(dialog, name=name):
            home.choose("It holds", "The study and its models", dialog)
            home.filling("Continue", Station=name, Drive_or_folder=drive)(dialog)

        home.press("Pack a kit", order, "Pack")
    home.press("Save a second copy", outbox)
    assert "second copy is" in words(home.window)

    north = sit_at(StationWindow(None, drive / "Talkbooth NORTH kit 1", tools))
    assert "Ready." in words(north.window)
    north.press("Back")
    sit_through(north)
    sit_through(north, vote=Qt.Key.Key_3)
    north.press("Write a return", outbox)
    north.window.close()

    south = sit_at(StationWindow(None, drive / "Talkbooth SOUTH kit 1", tools))
    south.press("Back")
    command = [sys.executable, "-m", "tests.desktop.window.station.killed_station", south.window.folder, clip]
    killed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert killed.returncode and "Traceback" not in killed.stderr, killed.stderr
    assert rows(south.window.folder, "SELECT count(*) FROM votes") == [(1,)]
    sit_through(south, resume="SOUTH-001")
    south.press("Write a return", outbox)
    south.window.close()

    told = []
    home.press(
        "Merge returns", sorted(outbox.glob("*.tbreturn")), lambda x: (told.append(words(x)), x.accept())
    )
    assert "2 new" in told[0] and "1 new" in told[0]
    home.go("Sessions")
    assert f"3 of {needed}" in words(home.window)
    ((leaver,),) = rows(folder, "SELECT participant FROM sessions WHERE participant LIKE 'NORTH-002%'")
    home.press("Withdraw", home.filling("Continue", ID_or_withdrawal_code=leaver), "Erase", "Close")
    assert f"2 of {needed}" in words(home.window)

    home.go("Results")
    home.tab("Judge")
    home.press("Judge the trials", lambda x: (home.choose("Judge", "smollm2-135m", x), x.accept()))
    shown = words(home.window.page, hidden=True)
    assert "model-labelled" in shown and "System " in shown and "Prompted" not in shown
    assert rows(folder, "SELECT count(*) FROM log WHERE kind = 'unblinded'") == [(0,)]
    home.press("Write the report", "Write")
    home.press("Export", "Write")

    (page,) = folder.glob("reports/*/report.html")
    report = page.read_text(encoding="utf-8")
    assert "Four voices" in report and "1 person withdrew" in report and "model-labelled" in report
    assert "NORTH-002" not in next(folder.glob("exports/*/votes.csv")).read_text(encoding="utf-8")
    assert untagged(rows(folder, "SELECT participant, count(*) FROM votes GROUP BY ALL ORDER BY ALL")) == [
        ("NORTH-001", 2),
        ("P001", 2),
        ("SOUTH-001", 2),
    ]
    assert home.window.page.standings.ranking.models == rank_study(folder).models
