"""Importing a published benchmark: where from, and then which parts, once its licence has been shown."""

import dataclasses

from PySide6.QtWidgets import QWidget

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.widgets.plain import checkbox, column, combo_box, label, scrolling
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.inference.store.sizes import size_in_words
from talkbooth.resources.progress import Progress
from talkbooth.study.authoring.published.for_sessions import use_in_sessions
from talkbooth.study.authoring.published.importing import import_sets
from talkbooth.study.authoring.published.mtalk import MTALK
from talkbooth.study.authoring.published.sets import SETS, Found, find
from talkbooth.study.base.wording import some

FOR_SESSIONS = "Also put MTalk-Bench before participants, in place of the study's trials"


def ask(page: WorkbenchPage) -> None:
    def follow() -> None:
        known = next((each for each in SETS if each.name == where.currentData()), None)
        about.setText(
            f"{known.about}." if known else "Its Parquet files, in the folders that they have on the hub."
        )
        place.setEnabled(known is None)
        dialog.yes.setEnabled(bool(known or place.path))

    where = combo_box({"": "A folder on this computer"} | {x.name: f"{x.title}, from the hub" for x in SETS})
    place, about = dialogs.FolderField("Folder"), label(role="soft")
    dialog = dialogs.Dialog(
        page,
        "Import a published benchmark",
        dialogs.form({"From": where, "Folder": place}),
        about,
        yes="Next",
    )
    where.currentIndexChanged.connect(follow)
    place.edit.textChanged.connect(follow)
    follow()
    if page.workbench.is_free() and dialog.ask():
        source = where.currentData() or str(place.path)
        page.work(
            "Looking at the set", lambda progress: find(source, (), progress), lambda x: _choose(page, x)
        )


def _choose(page: WorkbenchPage, found: Found) -> None:
    boxes = [checkbox(f"{each.benchmark} ({size_in_words(each.size)})", checked=True) for each in found.parts]
    parts = scrolling(column(*boxes, None, spacing=4))
    parts.setFixedHeight(min(220, 28 * len(boxes)))
    sessions = checkbox(FOR_SESSIONS, checked=False)
    body: list[QWidget] = [*map(label, found.terms()), parts]
    body += [sessions] if any(each.of is MTALK for each in found.parts) else []
    dialog = dialogs.Dialog(
        page, "Choose the parts", *body, yes="Download and import" if found.downloads else "Import"
    )
    for box in boxes:
        box.toggled.connect(lambda: dialog.yes.setEnabled(any(each.isChecked() for each in boxes)))
    if not dialog.ask():
        return
    chosen = dataclasses.replace(
        found, parts=[x for x, box in zip(found.parts, boxes, strict=True) if box.isChecked()]
    )
    folder, for_sessions = page.folder, sessions.isChecked()

    def job(progress: Progress) -> tuple[str, list[str]]:
        done = import_sets(folder, chosen, None, progress)
        items = some(sum(each.items for each in done.benchmarks), "item")
        text = f"Imported {some(len(done.benchmarks), 'benchmark')}, with {items}."
        notes = [*done.notes(), *(use_in_sessions(folder, done.benchmarks) if for_sessions else ())]
        return text if done.new else "The study had these already.", notes

    page.work("Importing", job, lambda said: page.announce(*said))
