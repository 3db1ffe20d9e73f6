"""Criteria that a model drafted for items. They count only once they are approved."""

from PySide6.QtWidgets import QFrame

from talkbooth.desktop.window.widgets.plain import button, column, label, row
from talkbooth.desktop.window.widgets.table import TableView
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.inference.store import Store
from talkbooth.study.design.study import Study
from talkbooth.study.evaluation.judging import drafting
from talkbooth.study.evaluation.judging.drafting import Criterion
from talkbooth.study.evaluation.judging.pipeline import draft_criteria
from talkbooth.study.lifecycle.study_folder import open_study

PER_ITEM = 3


class CriteriaTab(QFrame):
    def __init__(self, page: WorkbenchPage) -> None:
        super().__init__()
        self._page = page
        self._study: Study | None = None
        self.table: TableView[Criterion] = TableView(
            "Drafted criteria", ("Item", "State", "Criterion"), _cells
        )
        self.table.picked.connect(self._follow)
        self._asked = label(role="soft")
        self._draft = button("Draft criteria", self._draft_all)
        self._approve = button("Approve", lambda: self._decide(self.table.chosen, approve=True))
        self._revoke = button("Take back", lambda: self._decide(self.table.chosen, approve=False))
        self._all = button("Approve all", lambda: self._decide(None, approve=True))
        about = label(
            "Model-written yes-or-no criteria for each item. Read each one: only those that you approve are asked.",
            "soft",
        )
        self.setLayout(
            column(
                about, self.table, self._asked, row(self._approve, self._revoke, self._all, None, self._draft)
            )
        )
        self.show_study(None)

    def show_study(self, study: Study | None) -> None:
        self._study = study
        self._draft.setEnabled(has_items := bool(study and study.items))
        self.table.empty = (
            "Nothing is drafted yet. Press “Draft criteria”, and the study's judge or its largest model writes some."
            if has_items
            else "Only items have criteria of their own. Give a block an item set, under Trials."
        )
        self._page.load(lambda: drafting.drafted(study) if study and study.items else [], self._show_rows)

    def _show_rows(self, rows: list[Criterion]) -> None:
        self.table.show_rows(rows, lambda each: each.name)

    def _follow(self) -> None:
        chosen, study = self.table.chosen, self._study
        self._approve.setEnabled(chosen is not None and not chosen.approved)
        self._revoke.setEnabled(chosen is not None and chosen.approved)
        self._all.setEnabled(not all(each.approved for each in self.table.rows))
        item = (
            drafting.item_sets(study)[chosen.items][chosen.item] if chosen and study and study.items else None
        )
        self._asked.setText(
            " … ".join(f"“{turn.text or '(a recording)'}”" for turn in item.turns) if item else ""
        )

    def _draft_all(self) -> None:
        folder = self._page.folder
        if self._page.may_leave():
            self._page.work(
                "Loading the model",
                lambda progress: draft_criteria(open_study(folder), Store(), None, PER_ITEM, progress),
                "Every item has model-written drafts.",
            )

    def _decide(self, criterion: Criterion | None, *, approve: bool) -> None:
        folder, names = self._page.folder, [criterion.name] if criterion else None
        if self._page.may_leave():
            self._page.work(
                "Logging the decision", lambda _: drafting.decide(open_study(folder), names, approve=approve)
            )


def _cells(each: Criterion) -> tuple[str, ...]:
    return (
        each.name,
        ("Approved" if each.approved else "Draft") + (", for an earlier wording" if each.outdated else ""),
        each.text,
    )
