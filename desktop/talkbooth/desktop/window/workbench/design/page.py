"""The Design page. The file's text is the one truth: forms and editor both change it, and Save writes it."""

import dataclasses
import functools
import tempfile
from pathlib import Path

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QTabWidget

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.session.window import Launch
from talkbooth.desktop.window.widgets.plain import button, label, row
from talkbooth.desktop.window.workbench.design import file_actions
from talkbooth.desktop.window.workbench.design.criteria import CriteriaTab
from talkbooth.desktop.window.workbench.design.design_form import DesignForm
from talkbooth.desktop.window.workbench.design.editor import Editor
from talkbooth.desktop.window.workbench.design.forms import (
    BENCHMARKS,
    SYSTEMS,
    TOOLS,
    TRIALS,
    ConsentForm,
    QuestionsForm,
    StudyForm,
    TablesForm,
)
from talkbooth.desktop.window.workbench.design.items import ItemsTab
from talkbooth.desktop.window.workbench.design.suggestions import Stock
from talkbooth.desktop.window.workbench.design.summary import Summary, cost_of
from talkbooth.desktop.window.workbench.design.texts_form import TextsForm
from talkbooth.desktop.window.workbench.page import PageHost, WorkbenchPage
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.hardware.inventory import names_by_kind
from talkbooth.inference.store import Store
from talkbooth.installer import site_documents
from talkbooth.resources.progress import Progress
from talkbooth.study.authoring import drafts, preview
from talkbooth.study.authoring.drafts import Assessment, DraftProblem
from talkbooth.study.authoring.recording import item_sets
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.loading import load_study
from talkbooth.study.design.study_file import read_text
from talkbooth.study.design.toml_edits import set_value
from talkbooth.study.lifecycle import protocol
from talkbooth.study.lifecycle.study_folder import open_study
from talkbooth.study.responses.loading import fetch_missing

PAUSE_MS = 350
ROOMY = 980


class DesignPage(WorkbenchPage):
    TITLE = "Design"

    def __init__(self, workbench: PageHost, folder: Path) -> None:
        super().__init__(workbench, folder)
        self._stored = self._seen = ""
        self._found = Assessment(None, ())
        self._stock = self._take_stock()
        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self._pause.timeout.connect(self._assess)
        self.editor, self.summary = Editor(), Summary(self)
        stock = self._stock
        consent, questions = ConsentForm(stock), QuestionsForm(stock)
        self.items, self.criteria = ItemsTab(self), CriteriaTab(self)
        self.forms: dict[str, DesignForm] = {
            "Study": StudyForm(stock),
            "Systems": TablesForm(
                stock, SYSTEMS, "A new system starts as a copy of the last. Two can share a model."
            ),
            "Trials": TablesForm(stock, TRIALS, "A session goes through its blocks from top to bottom."),
            "Questions": questions,
            "Tools": TablesForm(
                stock, TOOLS, "For hands-free blocks. Some tasks are built in, and need no entry here."
            ),
            "Consent": consent,
            "Texts": TextsForm(stock),
            "Benchmarks": TablesForm(
                stock, BENCHMARKS, "These can change at any time. Run them on the Benchmarks page."
            ),
        }
        self.tabs = QTabWidget()
        self.tabs.tabBar().setDrawBase(False)
        for title, tab in {
            **self.forms,
            "Items": self.items,
            "Criteria": self.criteria,
            "File": self.editor,
        }.items():
            self.tabs.addTab(tab, title)
        for form in self.forms.values():
            form.changed.connect(self.editor.replace)
            form.stepped.connect(self._step)
            form.recording_wanted.connect(functools.partial(file_actions.choose_recording, self, form))
        questions.import_wanted.connect(lambda: file_actions.import_questionnaire(self, questions))
        self.tabs.currentChanged.connect(self._show_form)
        self.editor.textChanged.connect(self._edited)
        consent.sheet_wanted.connect(self._write_data_sheet)
        self.items.added.connect(self._assess)
        self.summary.problem_chosen.connect(self._go_to)
        self.summary.amendment_wanted.connect(self._amend)
        self.summary.planned.connect(self._plan_for)
        self._state, self._save = label(role="soft", wrap=False), button("Save", self.save, "primary")
        preview_ = button("Preview as a participant", self._preview)
        self._beside = row(self.tabs, self.summary, spacing=16)
        self.lay_out([self._state, preview_, self._save], self._beside)

    @property
    def _is_edited(self) -> bool:
        return self.editor.source != self._stored

    def refresh(self) -> None:
        try:
            stored = read_text(self.folder)
        except (StudyError, OSError) as error:
            self.workbench.complain(error)
            return
        if stored != self._stored and not self._is_edited:
            self._stored = stored
            self.editor.setPlainText(stored)
            self._show_form()
        if (stock := self._take_stock()) != self._stock:
            self._stock = stock
            for form in self.forms.values():
                form.offer(stock)
            self._show_form()
        self._assess()

    def save(self) -> bool:
        try:
            theirs = read_text(self.folder)
            if theirs not in (self._stored, self.editor.source) and not self._may_replace(theirs):
                return False
            drafts.save(self.folder, self.editor.source)
        except (StudyError, OSError) as error:
            self.workbench.complain(error)
            return False
        self._stored = self.editor.source
        self._show_state()
        self.workbench.refresh()
        return True

    def may_leave(self) -> bool:
        if not self._is_edited:
            return True
        dialog = dialogs.Dialog(
            self, "Save your changes to the study?", label("Everything else uses the saved file."), yes="Save"
        )
        dialog.add_choice("Discard", lambda: self.editor.setPlainText(self._stored))
        saves = dialog.ask()
        self._show_form()
        return self.save() if saves else not self._is_edited

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Where there is no room beside the forms, the summary becomes a tab."""
        place = self.tabs.indexOf(self.summary)
        if self.width() < ROOMY and place < 0:
            self.summary.setMaximumWidth(ROOMY)
            self.tabs.addTab(self.summary, "Summary")
        elif self.width() >= ROOMY and place >= 0:
            self.tabs.removeTab(place)
            self.summary.setFixedWidth(self.summary.minimumWidth())
            self._beside.addWidget(self.summary)
            self.summary.show()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self.layout():
            self.editor.recolour()
            self.editor.mark(self._found.problems)

    def _take_stock(self) -> Stock:
        return Stock(names_by_kind(Store()), item_sets(self.folder))

    def _may_replace(self, theirs: str) -> bool:
        def take() -> None:
            self._stored = theirs
            self.editor.replace(theirs)
            self._show_form()

        text = (
            "Another program has changed study.toml since you began. Saving replaces those changes. If you "
            "take theirs, Undo brings yours back."
        )
        dialog = dialogs.Dialog(self, "Replace the file?", label(text), yes="Replace")
        dialog.add_choice("Take theirs", take)
        return dialog.ask_warily()

    def _step(self, back: bool) -> None:
        (self.editor.undo if back else self.editor.redo)()
        self._show_form()

    def _edited(self) -> None:
        # Qt also reports a change of colours.
        if self.editor.source != self._seen:
            self._seen = self.editor.source
            self._pause.start()
        self._show_state()

    def _show_state(self) -> None:
        self._save.setEnabled(self._is_edited)
        self._state.setText("Not saved" if self._is_edited else "")

    def _show_form(self) -> None:
        if isinstance(form := self.tabs.currentWidget(), DesignForm):
            form.show_text(self.editor.source)
            form.show_problems(self._found.problems)

    def _assess(self) -> None:
        self._pause.stop()
        text = self.editor.source
        self.load(lambda: drafts.assess(self.folder, text, Store()), self._show_assessment)

    def _show_assessment(self, found: Assessment) -> None:
        self._found = found
        self.summary.show_assessment(found)
        self.editor.mark(found.problems)
        if isinstance(form := self.tabs.currentWidget(), DesignForm):
            form.show_problems(found.problems)
        self.criteria.show_study(found.study)
        if found.study:
            self.items.show_sets([x.items for x in found.study.settings.trial_blocks.values() if x.items])

    def _go_to(self, problem: DraftProblem) -> None:
        self.tabs.setCurrentWidget(self.editor)
        self.editor.go_to(problem.line or 1)

    def _plan_for(self, people: int) -> None:
        self.editor.replace(set_value(self.editor.source, ("participants",), people))
        self._show_form()

    def _amend(self) -> None:
        def job(_: Progress) -> tuple[int, list[str]]:
            study = open_study(self.folder)
            return protocol.amend(study, protocol.setup_from(study, Store()), reason or "")

        about = (
            "The report mentions the amendment, and the study's log keeps your reason. Unfinished sessions "
            "cannot be resumed, and each station needs an update."
        )
        text = "\n\n".join([*cost_of(self._found), about])
        reason = dialogs.ask_text(self, "Record an amendment", text, "Reason", "Record")
        if reason and (not self._is_edited or self.save()):
            self.work("Amending", job, lambda done: self.workbench.tell(f"Amendment {done[0]} is recorded."))

    def _write_data_sheet(self) -> None:
        text = self.editor.source
        self.work(
            "Writing the data sheet",
            lambda _: site_documents.write_data_sheet(load_study(self.folder, text)),
            lambda path: self.workbench.tell(
                f"Wrote {path}.", offer=("Open it", lambda: dialogs.open_outside(path))
            ),
        )

    def _preview(self, *, small: bool = False) -> None:
        text = self.editor.source

        def job(progress: Progress) -> Launch:
            study = load_study(self.folder, text, runs_plug_ins=not small)
            if small:
                study = preview.with_small_models(study)
                fetch_missing(Store(), (name for _, name in study.systems_config.wanted()), progress)
            launch = self.workbench.equipment.launch(study)
            scratch = tempfile.TemporaryDirectory(prefix="talkbooth-preview-")
            return dataclasses.replace(
                launch, study=preview.in_scratch(study, Path(scratch.name)), demo=True, scratch=scratch
            )

        def failed(error: Exception) -> None:
            if isinstance(error, ModelError) and not small:
                note = f"{error.problems[0].text} The demo's small models can be fetched to stand in."
                self.workbench.tell(
                    note, "note", ("Preview with small models", lambda: self._preview(small=True))
                )
            else:
                self.workbench.complain(error)

        self.work("Getting the preview ready", job, self.workbench.host.open, failed)
