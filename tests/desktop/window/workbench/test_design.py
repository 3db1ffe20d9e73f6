import tomllib

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QLineEdit, QPlainTextEdit, QPushButton, QSpinBox

from talkbooth.inference.base.sound_files import read_sound
from talkbooth.study.lifecycle.study_folder import (
    create_study,
    open_study,
    template_descriptions,
    template_names,
)
from talkbooth.study.record import events, layout
from talkbooth.study.record.journal import Journal
from tests.desktop.window.driver import words
from tests.installer.kit.test_plug_ins import TELLS, forget_packages, mine, package  # noqa: F401
from tests.installer.lab import contents, rows, session
from tests.study import fakes

TABS = ("Study", "Systems", "Trials", "Consent", "Items", "Criteria", "File")


@pytest.fixture
def arena(tmp_path):
    create_study(tmp_path / "arena", "arena")
    return tmp_path / "arena"


def test_every_template_is_offered_and_looking_at_its_forms_changes_nothing(open_workbench, tmp_path):
    assert sorted(template_descriptions()) == template_names()
    user = open_workbench()
    for template in template_names():
        create_study(tmp_path / template, template)
        user.press(lambda template=template: user.window.open_study(tmp_path / template, "Design"))
        for tab in TABS:
            user.tab(tab)
        assert "The design is valid" in words(user.window) and "Not saved" not in words(user.window)


def test_a_fault_shows_at_its_field_and_its_line_and_goes_when_it_is_mended(open_workbench, arena):
    user = open_workbench(arena, "Design")
    page, before = user.window.page, open_study(arena).source
    user.tab("Systems")
    user.every(QLineEdit, "Name")[1].setText("")
    field = next(each for each in page.forms["Systems"].fields if each.key == ("systems", 1, "name"))
    user.until(lambda: "empty" in field.problem.text())
    line = page.editor.source.split("\n").index('name = ""') + 1
    user.press(f"Line {line}")
    assert page.editor.textCursor().blockNumber() + 1 == line and len(page.editor.extraSelections()) == 1

    page.editor.insertPlainText("[")
    user.tab("Systems")
    assert "Mend it under File" in words(page) and not field.isEnabled()
    user.tab("File")
    page.editor.undo()
    page.editor.undo()
    user.until(lambda: "The design is valid" in words(page))
    assert page.editor.source == before


def test_a_hands_free_block_brings_its_own_keys_and_a_system_can_differ_from_the_study(open_workbench, arena):
    user = open_workbench(arena, "Design")
    page = user.window.page

    def field(tab, *key):
        user.tab(tab)
        return next((each.input for each in page.forms[tab].fields if each.key == key), None)

    assert (field("Trials", "blocks", 0, "captions"), field("Study", "turn_taking", "silence_s")) == (
        None,
        None,
    )
    field("Trials", "blocks", 0, "hands_free").setChecked(True)
    assert field("Trials", "blocks", 0, "turns") is None
    field("Trials", "blocks", 0, "captions").setChecked(False)
    field("Study", "turn_taking", "silence_s").setValue(1.5)
    assert field("Systems", "systems", 1, "turn_taking", "silence_s").value() == 1.5
    field("Systems", "systems", 1, "turn_taking", "delay_s").setValue(0.5)
    field("Systems", "systems", 1, "turn_taking", "interruptions").setCurrentIndex(2)
    user.go("Models", "Save")
    study = open_study(arena)
    policies = [each.turn_taking_in(study.systems_config) for each in study.settings.systems[:2]]
    assert [(x.silence_s, x.delay_s, x.interruptions) for x in policies] == [
        (1.5, 0, "words"),
        (1.5, 0.5, "never"),
    ]
    assert "turn_taking = {" in study.source and not study.settings.blocks[0].captions


def test_changes_are_never_lost_or_written_without_being_asked_for(open_workbench, arena):
    user, path = open_workbench(arena, "Design"), arena / "study.toml"
    title = '<b>"Ünï" \\ 50\u00a0%</b>'
    user.find(QLineEdit, "Title").setText(title)
    user.go("Models", "Cancel")
    assert user.window.page.TITLE == "Design" and user.window.navigation.currentRow() == 0
    user.go("Models", "Save")
    assert open_study(arena).settings.title == title and title in user.window.windowTitle()

    user.go("Design")
    user.find(QSpinBox, "Planned participants").setValue(7)
    user.go("Models", "Discard")
    path.write_text(path.read_text(encoding="utf-8") + "# Theirs.\n", encoding="utf-16")
    user.go("Design")
    assert (
        user.window.page.editor.source.endswith("# Theirs.\n")
        and open_study(arena).settings.participants is None
    )

    user.find(QPlainTextEdit, "System prompt").setPlainText("Mine.")
    path.write_text("# All theirs.\n")
    user.press("Save", "Cancel")
    assert path.read_text() == "# All theirs.\n"
    user.press("Save", "Take theirs")
    assert user.window.page.editor.source == "# All theirs.\n" and "Not saved" not in words(user.window)
    user.window.page.editor.undo()
    path.write_text("# Theirs again.\n")
    user.press("Save", "Replace")
    assert open_study(arena).settings.responses.prompt == "Mine."


def test_a_new_system_differs_from_the_last_only_in_its_name_and_removing_one_can_be_undone(
    open_workbench, tmp_path
):
    create_study(tmp_path / "demo", "demo")
    user = open_workbench(tmp_path / "demo", "Design")
    user.tab("Systems")
    user.press("Add a system")
    source = user.window.page.editor.source
    *_, last, new = tomllib.loads(source)["systems"]
    assert new == last | {"name": "System 3"} and "temperature" in new

    user.until(user.window.isActiveWindow)
    remove = user.find(QPushButton, "Remove system 1")
    remove.setFocus()
    user.press(remove.click)
    assert len(user.every(QLineEdit, "Name")) == 2
    user.qtbot.keyClick(user.window.focusWidget(), Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert len(user.every(QLineEdit, "Name")) == 3 and user.window.page.editor.source == source


def test_changing_a_systems_kind_drops_the_keys_that_no_longer_fit(open_workbench, arena):
    user = open_workbench(arena, "Design")
    user.tab("Systems")
    user.choose("Kind of system 1", "Recorded replies")
    user.find(QComboBox, "Folder of replies").setCurrentText("replies")
    first = tomllib.loads(user.window.page.editor.source)["systems"][0]
    assert sorted(first) == ["folder", "kind", "name", "self_names"]

    user.choose("Kind of system 1", "Your own Python class")
    user.find(QLineEdit, "Class").setText("echo:Echo")
    first = tomllib.loads(user.window.page.editor.source)["systems"][0]
    assert (first["kind"], first["object"], "folder" in first) == ("python", "echo:Echo", False)


def test_no_page_runs_a_studys_own_code_or_a_packages(open_workbench, lab, package):  # noqa: F811
    (lab.home / "mine.py").write_text(TELLS)
    lab.edit(systems=[mine(), {"name": "Theirs", "kind": "silent"}])
    session(lab.home)
    (package / "theirs.py").write_text(TELLS)
    forget_packages()
    user = open_workbench(lab.home, "Design")
    user.tab("Systems")
    assert user.find(QComboBox, "Kind of system 2").currentText() == "Silent"
    for page in ("Models", "Sessions", "Field", "Results", "Benchmarks"):
        user.go(page)
    assert not list(lab.root.parent.rglob("*.ran"))


def test_an_edit_to_a_frozen_study_is_recorded_as_an_amendment(open_workbench, lab):
    session(lab.home)
    user = open_workbench(lab.home, "Design")
    user.find(QSpinBox, "Planned participants").setValue(40)
    user.find(QSpinBox, "Longest reply, in words").setValue(99)
    user.until(lambda: "is recorded: responses.max_words, systems." in words(user.window))
    assert "ranked as a new system" not in words(user.window)
    user.tab("Systems")
    user.every(QDoubleSpinBox, "Temperature")[0].setValue(0.2)
    user.until(lambda: "changes how 1 of the 3 systems answer" in words(user.window))
    user.press("Record an amendment", user.filling("Record", Reason="Too long."))
    assert "Frozen, at amendment 1" in words(user.window)
    assert session(lab.home).started.amendment == 1

    user.go("Results")
    assert "each version has its own code" in words(user.window) and "@" not in words(user.window.page)
    user.press("Unblind", "Unblind")
    query = "SELECT unnest([model_a, model_b]) AS name FROM votes WHERE amendment = 1"
    (changed,) = {name for (name,) in rows(lab.home, query) if "@" in name}
    assert f"{changed} ran from amendment 1." in words(user.window)


def test_items_are_recorded_heard_and_then_used_by_a_block(open_workbench, tmp_path):
    folder = fakes.write_study(tmp_path / "study").folder
    user = open_workbench(folder, "Design")
    user.tab("Items")
    user.press("New set", user.filling("Create", Name="questions"))
    for item, text in (("007", "=1+1"), ("tea", "")):
        user.find(QLineEdit, "Item id").setText(item)
        user.find(QLineEdit, "What is said").setText(text)
        for button in ("Record", "Stop", "Hear the take", "Add to the set"):
            user.press(button)
    devices = user.window.equipment.devices(None)
    assert len(devices.speaker.played) == 2 and not devices.microphone.is_open
    user.tab("Trials")
    user.find(QComboBox, "Item set").setCurrentText("questions")
    user.press("Save")
    items = open_study(folder).items[1]
    assert [(name, item.turns[0].text) for name, item in items.items()] == [("007", "=1+1"), ("tea", None)]
    assert read_sound(items["tea"].turns[0].lines[0].audio).seconds == fakes.SPEECH.seconds


def test_only_the_drafted_criteria_that_are_approved_count(open_workbench, tmp_path):
    fakes.write_items(tmp_path / "study" / "items", {"tea": "How do I make tea?"})
    folder = fakes.write_study(tmp_path / "study", blocks=[{"trials": 1, "items": "items"}]).folder
    journal = Journal(layout.run_journal(folder, run := layout.new_writer()), run)
    journal.append(
        events.Drafted(key="", items="items", item="tea", model="m", criteria=("Is it hot?", "Is it short?"))
    )
    journal.close()
    user = open_workbench(folder, "Design")
    user.tab("Criteria")
    user.window.page.criteria.table.selectRow(1)
    assert "How do I make tea?" in words(user.window)
    user.press("Approve")
    assert open_study(folder).items[1]["tea"].criteria == ("Is it short?",)
    user.press("Take back")
    assert open_study(folder).items[1]["tea"].criteria == ()


def test_a_preview_shows_the_unsaved_design_and_keeps_nothing(open_workbench, tmp_path):
    folder = fakes.write_study(
        tmp_path / "study", mode="text", trials=1, blinding={"characters_per_second": 1000}
    ).folder
    user = open_workbench(folder, "Design")
    before = contents(folder)
    user.find(QPlainTextEdit, "Instructions").setPlainText("Not saved yet.")
    user.press("Preview as a participant")
    window = user.window.host.window
    user.until(lambda: window.session and "Not saved yet." in words(window))
    user.take_part()
    scratch = window._study.folder
    assert rows(scratch, "SELECT count(*) FROM votes") == [(1,)]
    user.press(window.close)
    assert user.window.isVisible() and contents(folder) == before and not scratch.exists()


def test_a_placeholder_sheet_is_pointed_out_and_a_statement_can_take_its_place(open_workbench, arena):
    user = open_workbench(arena, "Design")
    page = user.window.page
    user.tab("Consent")
    assert "still a placeholder" in words(page.summary)
    user.click("Ask for consent on the screen")
    user.until(lambda: "does not say how people consent" in words(page.summary))
    user.find(QPlainTextEdit, "Or state how consent is taken outside the app").setPlainText("On paper.")
    for _ in range(2):
        user.click("Ask for consent on the screen")
    user.press("Save")
    user.until(lambda: "can start" not in words(page.summary))
    settings = open_study(arena).settings
    assert (settings.consent, settings.consent_outside) == (None, "On paper.")
