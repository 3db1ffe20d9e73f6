"""Item sets: hearing their recordings, and recording new ones with the microphone."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QFrame

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.widgets.meter import Meter
from talkbooth.desktop.window.widgets.plain import (
    boxed,
    button,
    column,
    combo_box,
    label,
    line_edit,
    row,
    spin_box,
)
from talkbooth.desktop.window.widgets.table import TableView
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.desktop.window.workbench.sound import PageSound
from talkbooth.inference.base.sound import Sound
from talkbooth.study.authoring.recording import (
    ItemRow,
    add_recording,
    can_name_a_set,
    import_set,
    item_sets,
    rows_of,
)
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.items import find_file

LONGEST_MS = 600_000


class ItemsTab(QFrame):
    added = Signal()

    def __init__(self, page: WorkbenchPage) -> None:
        super().__init__()
        self._page = page
        self._take: Sound | None = None
        self._sound = PageSound(page)
        self._limit = QTimer(self, singleShot=True, interval=LONGEST_MS)
        self._limit.timeout.connect(self._toggle)
        self.sets = combo_box({}, name="Item set")
        self.sets.setMinimumWidth(180)
        self.sets.currentIndexChanged.connect(self._reload)
        empty = (
            "Items are questions that every participant hears, in place of asking their own. Press “New set” "
            "to record some, or import a folder with a table of them."
        )
        self.table: TableView[ItemRow] = TableView(
            "Items",
            ("Item", "Turn", "Sound", "Text"),
            lambda x: (x.item, x.turn, "Recorded" if x.audio else "", x.text),
            empty=empty,
        )
        self.table.picked.connect(self._follow)
        self._hear = button(
            "Hear it", lambda: self._sound.play(self.table.chosen.audio if self.table.chosen else None)
        )
        self.item, self.turn = line_edit("Item id", hint="Item id"), spin_box(1, 50, 1)
        self.words = line_edit("What is said", hint="What is said, if you like")
        self.turn.setPrefix("Turn ")
        self.turn.setAccessibleName("Turn")
        self._record, self._stop = button("Record", self._toggle), button("Stop", self._toggle, "danger")
        self._replay = button("Hear the take", lambda: self._sound.play(self._take))
        self._keep = button("Add to the set", self._add, "primary")
        self._about = label(role="soft")
        fields = row(self.item, self.turn, self.words, stretch=(1, 0, 3))
        controls = row(
            self._record, self._stop, Meter(self._sound, "Microphone level"), None, self._replay, self._keep
        )
        self._recorder = boxed(column(label("Record an item", "heading"), fields, controls), "card", 14)
        top = row(
            self.sets,
            button("New set", self._new_set),
            button("Import a folder", self._import),
            self._about,
            self._hear,
            stretch=(0, 0, 0, 1),
        )
        self.setLayout(column(top, self.table, self._recorder))
        self._used: Sequence[str] = ()
        self._follow()

    def show_sets(self, names: Sequence[str]) -> None:
        """Those that the study's blocks name."""
        self._used = names
        for name in [*names, *item_sets(self._page.folder)]:
            if self.sets.findText(name) < 0:
                self.sets.addItem(name)
        self._allow()

    def hideEvent(self, event: QHideEvent) -> None:
        if self._sound.recording:
            self._toggle()
        self._sound.close()

    @property
    def _folder(self) -> Path:
        return find_file(self._page.folder, self.sets.currentText())

    def _reload(self) -> None:
        folder = self._folder
        self._page.load(lambda: rows_of(folder), self.table.show_rows)

    def _follow(self) -> None:
        if chosen := self.table.chosen:
            self.item.setText(chosen.item)
            self.turn.setValue(chosen.turn)
            self.words.setText(chosen.text)
        self._allow()

    def _allow(self) -> None:
        name, recording = self.sets.currentText(), self._sound.recording
        self._hear.setEnabled(bool(self.table.chosen and self.table.chosen.audio) and not recording)
        self._recorder.setEnabled(bool(name))
        self.sets.setVisible(bool(name))
        self._record.setVisible(not recording)
        self._stop.setVisible(recording)
        for each in (self._replay, self._keep):
            each.setEnabled(self._take is not None and not recording)
        self._about.setText(
            "To use it, name it as a block's item set, under Trials."
            if bool(name) and name not in self._used
            else ""
        )

    def _new_set(self) -> None:
        name = dialogs.ask_text(
            self, "New item set", "It will be a folder within the study's.", "Name", "Create", "questions"
        )
        if name and not can_name_a_set(name):
            self._page.workbench.complain(
                StudyError(f"{name!r} cannot name a set. Use letters, digits and hyphens, as in questions-2.")
            )
        elif name:
            if self.sets.findText(name) < 0:
                self.sets.addItem(name)
            self.sets.setCurrentText(name)
            self._allow()
            self.item.setFocus()

    def _import(self) -> None:
        def done(name: str) -> None:
            self.show_sets(self._used)
            self.sets.setCurrentText(name)
            self._allow()
            self.added.emit()

        if source := dialogs.choose_folder(self, "Choose a folder of items"):
            self._page.work("Copying the items", lambda _: import_set(self._page.folder, source), done)

    def _toggle(self) -> None:
        if self._sound.recording:
            self._limit.stop()
            self._take = self._sound.stop_recording()
        elif self._sound.start_recording():
            self._limit.start()
        self._allow()
        (self._stop if self._sound.recording else self._record).setFocus()

    def _add(self) -> None:
        folder, take = self._folder, self._take
        item, turn, words = self.item.text(), self.turn.value(), self.words.text()
        assert take

        def done(_: None) -> None:
            self._take = None
            self.item.clear()
            self.words.clear()
            self.item.setFocus()
            self._reload()
            self.added.emit()

        self._page.work(
            "Saving the recording", lambda _: add_recording(folder, item, turn, words, take), done
        )
