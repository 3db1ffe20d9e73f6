"""The list of trials, beside the one that is chosen."""

from collections.abc import Sequence

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QSplitter

from talkbooth.desktop.window.widgets.plain import boxed, button, column, label, line_edit, row
from talkbooth.desktop.window.widgets.table import TableView
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.desktop.window.workbench.results.detail import TrialDetail, outcome_of
from talkbooth.study.analysis.trial_list import Results, Trial


class TrialsTab(QFrame):
    def __init__(self, page: WorkbenchPage) -> None:
        super().__init__()
        self._results: Results | None = None
        self._trials: Sequence[Trial] = ()
        self._pair: tuple[str, ...] = ()
        self.search = line_edit("Search", hint="Search participants, questions and reasons")
        self.search.textChanged.connect(self._narrow)
        self._about, self._all = label(role="soft"), button("All pairs", self.show_pair, "small")
        headings = ("Participant", "Trial", "Vote", "Question")
        self.table = TableView(
            "Trials", headings, _cells, empty="No trial is like that. Change the search or the filter."
        )
        self.detail = TrialDetail(page)
        self.table.picked.connect(lambda: self.detail.show_trial(self._results, self.table.chosen))
        about = row(self._about, self._all, stretch=(1, 0))
        splitter = QSplitter(childrenCollapsible=False, handleWidth=12)
        splitter.addWidget(boxed(column(self.search, self.table, about, spacing=8)))
        splitter.addWidget(self.detail)
        splitter.setSizes([1100, 900])
        self.setLayout(column(splitter))

    def show_trials(self, results: Results, trials: Sequence[Trial]) -> None:
        if self._results and (self._results.coded, self._results.simulated) != (
            results.coded,
            results.simulated,
        ):
            self._pair = ()
        self._results, self._trials = results, trials
        self._narrow()

    def show_pair(self, *pair: str) -> None:
        self._pair = pair
        self._narrow()

    def showEvent(self, event: QShowEvent) -> None:
        if self.table.chosen is None:
            self.table.selectRow(0)

    def _narrow(self) -> None:
        pair, wanted = set(self._pair), self.search.text().strip().casefold()
        rows = [
            each
            for each in self._trials
            if (not pair or ({each.system_a, each.system_b} == pair and not each.left_out))
            and (
                not wanted
                or wanted in f"{each.participant}\n{each.question or ''}\n{each.reason or ''}".casefold()
            )
        ]
        self.table.show_rows(rows, lambda each: (each.place.session, each.place.trial, each.attempt))
        if self.table.chosen is None and self.isVisible():
            self.table.selectRow(0)
        self._all.setVisible(bool(pair))
        self._about.setText(f"{len(rows):,} listed" + (f": {' against '.join(self._pair)}" if pair else ""))


def _cells(each: Trial) -> tuple[object, ...]:
    return (
        each.participant,
        each.place.trial,
        outcome_of(each) + (" (left out)" if each.left_out else ""),
        each.question,
    )
