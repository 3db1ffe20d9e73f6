"""Edits of the design that need a file: importing a questionnaire, and a recording for a text."""

import tomllib
from pathlib import Path

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.widgets.plain import button, combo_box, label, line_edit, row
from talkbooth.desktop.window.workbench.design.design_form import DesignForm
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.inference.base.sound_files import SoundFileError
from talkbooth.study.authoring.questionnaire_import import scorings, with_questionnaire
from talkbooth.study.authoring.recording import import_recording
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.toml_edits import value_at
from talkbooth.study.design.toml_text import Key


def import_questionnaire(page: WorkbenchPage, form: DesignForm) -> None:
    table, name = (
        line_edit("Table", hint="For the SUS in English, none is needed"),
        line_edit("Id", hint="By default, the table's name"),
    )
    scoring = combo_box({"": "By the table's own subscales"} | {x: f"As the {x.upper()}" for x in scorings()})

    def choose() -> None:
        for path in dialogs.choose_files(page, "Choose the questionnaire's table", "All files (*)")[:1]:
            table.setText(str(path))

    about = label(
        "A spreadsheet or CSV file with a row for each item. It needs a column “text”, or “left” and “right” for "
        "opposites. It can also have id, kind, points, subscale and reversed.",
        "soft",
    )
    fields = dialogs.form({"Table": row(table, button("Choose", choose)), "Scoring": scoring, "Id": name})
    if not dialogs.Dialog(page, "Import a questionnaire", about, fields, yes="Import").ask():
        return
    path = Path(table.text().strip()).expanduser() if table.text().strip() else None
    try:
        text, made = with_questionnaire(
            form.text, path, scoring.currentData() or None, name.text().strip() or None
        )
    except StudyError as error:
        page.workbench.complain(error)
        return
    form.apply(text, ("questionnaires", len(tomllib.loads(text)["questionnaires"]) - 1))
    page.workbench.tell(f"{made.summary} To use it, add a block under Trials and make it a questionnaire.")


def choose_recording(page: WorkbenchPage, form: DesignForm, key: Key) -> None:
    value = value_at(form.document, key)
    words = value.get("text", "") if isinstance(value, dict) else value
    if value_at(value, ("audio",)):
        dialog = dialogs.Dialog(
            page, "The recording of this text", label(str(value["audio"])), yes="Choose another"
        )
        dialog.add_choice("Do without one", lambda: form.set(key, words))
        if not dialog.ask():
            return
    for path in dialogs.choose_files(page, "Choose a recording of this text", "All files (*)")[:1]:
        try:
            form.set(key, {"text": words, "audio": import_recording(page.folder, path)})
        except (SoundFileError, OSError) as error:
            page.workbench.complain(error)
