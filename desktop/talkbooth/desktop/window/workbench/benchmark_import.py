"""Importing a published benchmark: where from, and then which parts, once its licence has been shown."""

import dataclasses

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.widgets.plain import checkbox, combo_box, label
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.inference.store.sizes import size_in_words
from talkbooth.resources.progress import Progress
from talkbooth.study.authoring.published.for_sessions import use_in_sessions
from talkbooth.study.authoring.published.importing import import_sets
from talkbooth.study.authoring.published.mtalk import MTALK
from talkbooth.study.authoring.published.sets import SETS, Found, find
from talkbooth.study.base.wording import some

FOR_SESSIONS = "Also make its dialogues the study's trials, and its models systems"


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
    def ticked() -> list[int]:
        return [at for at in range(parts.count()) if parts.item(at).checkState() == Qt.CheckState.Checked]

    parts = QListWidget()
    parts.setAccessibleName("Parts")
    parts.setFixedHeight(min(220, 30 + 26 * len(found.parts)))
    for each in found.parts:
        entry = QListWidgetItem(
            f"{each.of.title} {each.name} ({size_in_words(each.size)})".replace("  ", " "), parts
        )
        entry.setCheckState(Qt.CheckState.Checked)
    sessions = checkbox(FOR_SESSIONS, checked=False)
    body: list[QWidget] = [label("\n".join(found.terms())), parts]
    body += [sessions] if any(each.of is MTALK for each in found.parts) else []
    dialog = dialogs.Dialog(
        page, "Choose the parts", *body, yes="Download and import" if found.downloads else "Import"
    )
    parts.itemChanged.connect(lambda: dialog.yes.setEnabled(bool(ticked())))
    if not dialog.ask():
        return
    chosen = dataclasses.replace(found, parts=[found.parts[at] for at in ticked()])
    folder, for_sessions = page.folder, sessions.isChecked()

    def job(progress: Progress) -> tuple[str, list[str]]:
        done = import_sets(folder, chosen, None, progress)
        items = some(sum(each.items for each in done.benchmarks), "item")
        text = f"Imported {some(len(done.benchmarks), 'benchmark')}, with {items}."
        notes = [*done.notes(), *(use_in_sessions(folder, done.benchmarks) if for_sessions else ())]
        return text if done.new else "The study had these already.", notes

    page.work("Importing", job, lambda said: page.announce(*said))
