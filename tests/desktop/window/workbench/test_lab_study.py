"""A study as an HCI lab would run it, from an empty template to its report, without the file's text."""

import csv
import html
import typing

import pytest
from pydantic import BaseModel
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QCheckBox,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QPlainTextEdit,
    QScrollBar,
    QTableWidgetItem,
    QWidget,
)

from talkbooth.desktop.window.manual import Manual
from talkbooth.desktop.window.workbench.design.fields import alternatives, entries_of
from talkbooth.inference.systems.kinds import KINDS, spec_class
from talkbooth.inference.systems.specs import SystemSpec
from talkbooth.installer import lab_backup
from talkbooth.study.design.loading import load_study
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.settings import Settings
from talkbooth.study.design.study_file import kinds_of
from talkbooth.study.design.toml_edits import set_value
from talkbooth.study.lifecycle.study_folder import create_study
from tests.desktop.window.driver import words
from tests.study import fakes

Key = Qt.Key
CONTROLS = (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
)


def field(user, *key):
    return next(each for each in user.window.page.tabs.currentWidget().fields if each.key == key).input


def write(user, *key, text):
    widget = field(user, *key)
    (widget.setPlainText if isinstance(widget, QPlainTextEdit) else widget.setText)(text)


def tick(user, *key, name):
    user.find(QCheckBox, name, field(user, *key)).click()


def unnamed(root):
    """The controls in sight that a screen reader could not name. A part of another control goes by that one's name."""

    def is_part(widget):
        return widget is not root and (isinstance(widget.parent(), CONTROLS) or is_part(widget.parent()))

    found = (x for x in root.findChildren(QWidget) if isinstance(x, CONTROLS) and x.isVisibleTo(root))
    return [
        x
        for x in found
        if not (
            x.accessibleName()
            or is_part(x)
            or isinstance(x, QScrollBar | QHeaderView)
            or x.objectName().startswith("Scroll")
        )
    ]


def build(user, tmp_path):
    user.choose("Language", "German")
    user.tab("Questions")
    user.press("Add a screening question")
    write(user, "screening", 0, "prompt", text="Sind Sie volljährig?")
    write(user, "screening", 0, "choices", text="Ja, bin ich\nNein")
    tick(user, "screening", 0, "accept", name="Ja, bin ich")
    (tmp_path / "Eindruck.csv").write_text(
        "Text;Subscale;Reversed\nEs war einfach.;leicht;\nEs war mühsam.;leicht;x\n", encoding="utf-8-sig"
    )
    user.press("Import a questionnaire", user.filling("Import", Table=tmp_path / "Eindruck.csv"))
    user.press("Add an item")
    user.choose("Kind of item 3", "Slider")
    write(user, "questionnaires", 0, "items", 2, "prompt", text="Wie sehr vertrauen Sie ihm?")
    user.press("Add a closing question")
    write(user, "closing", 0, "prompt", text="Was <b>fehlte</b> Ihnen?")
    assert unnamed(user.window) == []

    user.tab("Trials")
    field(user, "blocks", 0, "trials").setValue(1)
    field(user, "blocks", 0, "hands_free").setChecked(True)
    for place, card in enumerate(("Fragen Sie nach dem Weg, bitte.", "Bestellen Sie einen Tee.")):
        user.press("Add a task card")
        write(user, "blocks", 0, "tasks", place, text=card)
    user.press("Move task card 2 up")
    user.press("Add a block")
    user.choose("Kind of block 2", "Questionnaire")
    field(user, "blocks", 1, "after_each_system").setChecked(True)
    user.tab("Consent")
    user.press("Ask for consent on the screen")
    write(user, "consent", "information", text="Wir vergleichen zwei Sprachassistenten.")
    user.tab("Texts")
    user.find(QLineEdit, "Search the texts").setText("last question")
    user.window.page.forms["Texts"].table.selectRow(0)
    write(user, "texts", "finished", text="Das war alles.")
    user.until(lambda: "The design is valid" in words(user.window))
    user.go("Sessions", "Save")


def take_part(user):
    window = user.begin_session()
    page, devices = window.session.participant, user.window.equipment.devices(None)

    def press(*keys, until=None):
        for key in keys:
            before = page.view
            user.qtbot.keyClick(page.focusWidget() or page, key)
            user.until(lambda before=before: page.view != before)
        user.until(lambda: until is None or until(page.view))
        assert unnamed(page) == []

    user.until(lambda: page.view.heading == "Über diese Studie")
    press(Key.Key_Return, Key.Key_1, Key.Key_1, Key.Key_2)
    assert page.view.back == "„Nein“ ändern"
    press(Key.Key_Backspace, Key.Key_1, Key.Key_1, Key.Key_1, Key.Key_Return)
    press(Key.Key_1, Key.Key_Return, Key.Key_Return)
    for keys in ((Key.Key_5, Key.Key_2), (Key.Key_1, Key.Key_3)):
        user.until(lambda: page.view.step == "ask" and page.view.enabled)
        press(Key.Key_Return, until=lambda view: view.step == "converse")
        devices.microphone.say(fakes.SPEECH)
        user.until(
            lambda: any(x.speaker == "assistant" for panel in page.view.panels for x in panel.messages)
        )
        press(Key.Key_Return, until=lambda view: view.rows)
        press(*keys, Key.Key_Return, Key.Key_PageUp, Key.Key_Return)
    press(Key.Key_2, Key.Key_Backspace, Key.Key_3)
    user.qtbot.keyClicks(page.focusWidget(), "Der zweite war klarer.")
    user.until(lambda: page.view.typed.endswith("."))
    press(Key.Key_Return, until=lambda view: "fehlte" in view.heading)
    devices.microphone.load(fakes.SPEECH)
    user.qtbot.keyPress(page.focusWidget(), Key.Key_Space)
    user.until(lambda: page.view.talk.recording and devices.microphone.left_s <= 0)
    user.qtbot.keyRelease(page.focusWidget(), Key.Key_Space)
    user.until(lambda: page.view.heard == f"Wir haben verstanden: „{fakes.TRANSCRIPT}“")
    window.session.console.note.setText("Hat <i>gelacht</i>.")
    window.session.console.keep_note()
    press(Key.Key_Return, until=lambda view: view.body == "Das war alles.")
    user.end_session()


def test_a_german_study_is_built_by_forms_and_every_answer_is_found_again(open_workbench, tmp_path):
    create_study(folder := tmp_path / "study", "demo")
    user = open_workbench(folder, "Design")
    build(user, tmp_path)
    settings = load_study(folder).settings
    assert (settings.responses.voice, settings.blocks[0].tasks[0].text) == (
        "piper-de-thorsten",
        "Bestellen Sie einen Tee.",
    )
    user.press("Start or resume")
    take_part(user)

    (tmp_path / "drive").mkdir()
    user.press(
        "Back up now",
        tmp_path / "drive",
        user.filling("Back up", Passphrase="long enough", Once_more="long enough"),
    )
    assert lab_backup.is_backed_up(folder) and "Every session is backed up" in words(user.window)

    user.window.page.table.selectRow(0)
    user.press("Open")
    user.press("Show Timeline")
    shown = words(user.window)
    said = [
        "Es war mühsam.",
        "Stimme voll zu",
        "Weder noch",
        "Der zweite war klarer.",
        fakes.TRANSCRIPT,
        "Was <b>fehlte</b> Ihnen?",
    ]
    extras = [
        "Ja, bin ich",
        "Score: eindruck leicht",
        "4.50",
        "Changed. Voted: B.",
        "Changed. To be quoted: yes.",
        "Hat <i>gelacht</i>.",
    ]
    assert [each for each in (*said, *extras) if each not in shown] == [] and "SmolLM" not in shown
    assert unnamed(user.window) == []

    user.go("Results")
    user.press("Write the report", "Write")
    (page,) = folder.glob("reports/*/report.html")
    report = html.unescape(page.read_text(encoding="utf-8"))
    assert [
        each
        for each in (*said, "eindruck leicht", "4.50", "From 60 to 60", "B, the second, was")
        if each not in report
    ] == []
    assert "@article{cronbach1951" in page.with_name("references.bib").read_text(encoding="utf-8")

    user.press("Export", "Write")

    def exported(name, *columns):
        with next(folder.glob(f"exports/*/{name}.csv")).open(encoding="utf-8-sig", newline="") as file:
            return [tuple(row[column].strip() for column in columns) for row in csv.DictReader(file)]

    ((a, b, *vote),) = exported("votes", "model_a", "model_b", "winner", "reason_text", "changes")
    assert vote == ["model_b", "Der zweite war klarer.", "1"]
    assert [(x, float(y)) for x, y in exported("questionnaire_scores", "system", "score")] == [
        (a, 4.5),
        (b, 2),
    ]
    assert [float(x) for (x,) in exported("questionnaire_answers", "value")] == [5, 2, 60, 1, 3, 60]
    assert sorted(exported("answers", "answer")) == [(fakes.TRANSCRIPT,), ("Ja, bin ich",)]


def tables_of(model):
    """A document with one table of every kind that the model allows, and the keys that those have."""
    document, keys = {}, set()
    for name, info in model.model_fields.items():
        entries = entries_of(info.annotation)
        if entries == [SystemSpec]:
            entries = [spec_class(x) for x in KINDS.built_in if name != "judges" or spec_class(x).can_judge]
        kind = next(alternatives(info.annotation))
        if entries and entries[0] is Prompt:
            document[name] = ["Words"]
            keys.add((name, 0))
        elif entries and typing.get_origin(entries[0]) is None and issubclass(entries[0], BaseModel):
            document[name] = []
            for place, each in enumerate(entries):
                own, inner = tables_of(each)
                document[name].append(
                    own
                    | dict(zip(["kind"], kinds_of(each), strict=False))
                    | ({"name": "t"} if name == "tables" else {})
                )
                keys |= {(name, place, *key) for key in inner}
        elif isinstance(kind, type) and issubclass(kind, BaseModel) and kind is not Prompt:
            document[name], inner = tables_of(kind)
            keys |= {(name, *key) for key in inner}
        elif name not in ("kind", "format", "texts"):
            keys.add((name, "t") if name == "success" else (name,))
    return document, keys


def test_every_key_of_the_study_file_has_a_field_with_a_name(open_workbench, tmp_path):
    create_study(tmp_path, "demo")
    user, (document, keys), source = open_workbench(tmp_path, "Design"), tables_of(Settings), "format = 1\n"
    for name, value in document.items():
        source = set_value(source, (name,), value)
    page, found = user.window.page, set()
    for text in (set_value(source, ("consent",), None), source):
        page.editor.setPlainText(text)
        for form in page.forms.values():
            form.opened |= {key[:length] for key in keys for length in range(len(key))}
            form.show_text(text)
            found |= {each.key for each in form.fields if each.input.accessibleName()}
    page.editor.setPlainText(load_study(tmp_path).source)
    assert keys - found == set() and len(keys) > 250


def test_a_task_with_tools_is_built_in_its_forms(open_workbench, tmp_path):
    create_study(tmp_path, "hands-free")
    user = open_workbench(tmp_path, "Design")
    user.tab("Tools")
    user.press("Add a task with tools")

    def fill(*key, rows):
        for y, row in enumerate(rows):
            for x, text in enumerate(row):
                field(user, "tasks", 0, *key).setItem(y, x, QTableWidgetItem(text))

    fill("tables", 0, "fields", rows=[("room", "kitchen, hall"), ("on", "boolean")])
    fill("tables", 0, "records", rows=[("hall", "false")])
    write(user, "tasks", 0, "tools", 0, "description", text="Switch a light.")
    user.choose("Table", "table_1")
    user.choose("Action", "Change")
    tick(user, "tasks", 0, "tools", 0, "find", name="room")
    tick(user, "tasks", 0, "tools", 0, "set", name="on")
    write(user, "tasks", 0, "cards", 0, "text", text="Light the hall.")
    fill("cards", 0, "success", "table_1", rows=[("hall", "true")])
    user.press("Copy card 1")
    user.go("Models", "Save")
    (task,) = load_study(tmp_path).settings.tasks
    assert task.tables[0].fields == {"room": ("kitchen", "hall"), "on": "boolean"} and task.tools[0].set == (
        "on",
    )
    assert [card.success for card in task.cards] == [{"table_1": ({"room": "hall", "on": True},)}] * 2


def test_blocks_are_copied_and_reordered_with_their_comments_and_a_set_is_imported_and_picked(
    open_workbench, tmp_path
):
    create_study(folder := tmp_path / "study", "arena")
    fakes.write_items(tmp_path / "Meine Fragen", {"one": "Why?"}, seconds=0.5)
    user = open_workbench(folder, "Design")
    user.tab("Items")
    user.press("Import a folder", tmp_path / "Meine Fragen")
    user.tab("Trials")
    for action in ("Move block 4 up", "Copy block 4", "Move block 1 down"):
        user.press(action)
    picker = field(user, "blocks", 0, "items")
    picker.setCurrentIndex(picker.findText("meine-fragen"))
    user.go("Models", "Save")
    study = load_study(folder)
    assert [getattr(x, "length", x.kind) for x in study.settings.blocks] == [6, 1, 7, "break", "break"]
    assert (
        list(study.items[1]) == ["one"]
        and "# An extra trial with the same reply on both sides.\nattention" in study.source
    )


@pytest.mark.parametrize(
    ("link", "title"), [("ratings.md#intervals", "Ratings"), ("https://example.org", "Tutorial")]
)
def test_help_opens_the_manual_whose_links_stay_within_it(open_workbench, link, title):
    user = open_workbench()
    user.until(user.window.isActiveWindow)
    user.qtbot.keyClick(user.window, Key.Key_F1)
    manual = user.window.findChild(Manual)
    first = manual.pages.currentItem().text()
    manual.page.anchorClicked.emit(link)
    assert (
        manual.page.toPlainText().startswith(title if title != "Tutorial" else first)
        and unnamed(manual) == []
    )
    manual.search.setText("krippendorff")
    assert 0 < sum(not manual.pages.item(n).isHidden() for n in range(manual.pages.count())) < 8
    manual.close()
