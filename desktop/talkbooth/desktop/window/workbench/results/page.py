"""The Results page. One reading of the record feeds the ranking, the ratings and the trials."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from PySide6.QtWidgets import QTabWidget, QWidget

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.result_view import ResultTab
from talkbooth.desktop.window.widgets.plain import button, combo_box, label, offer, row, show_text
from talkbooth.desktop.window.workbench.page import PageHost, WorkbenchPage
from talkbooth.desktop.window.workbench.results import actions
from talkbooth.desktop.window.workbench.results.matrix import MatrixView
from talkbooth.desktop.window.workbench.results.trials import TrialsTab
from talkbooth.study.analysis.findings import Standings
from talkbooth.study.analysis.trial_list import Results, Trial, read_results, unblind
from talkbooth.study.reporting.document import Paragraph, Shown, sentences
from talkbooth.study.reporting.result_tables import evidence, ranking, ratings, timing

NO_VOTES = (
    "No vote between two systems counts yet. Run sessions, or rehearse to see what this will look like."
)
MATRIX = (
    "The row's share of its votes against the column, a tie being half. Click a pair to reach its trials."
)


class ResultsPage(WorkbenchPage):
    TITLE = "Results"

    def __init__(self, workbench: PageHost, folder: Path) -> None:
        super().__init__(workbench, folder)
        self.results: Results | None = None
        self.standings: Standings | None = None
        self._simulated: bool | None = None
        self._filters: dict[str, list[str]] = {}
        self._topics: tuple[object, list[Shown]] = (None, [])
        self.source = combo_box({"real": "Real sessions", "simulated": "Rehearsal"})
        self.by, self.value = combo_box({}), combo_box({})
        for box, name in ((self.source, "Sessions"), (self.by, "Filter by"), (self.value, "Only")):
            box.setAccessibleName(name)
            box.setMinimumWidth(150)
        self.source.activated.connect(self._choose_source)
        self.by.activated.connect(self._choose_filter)
        self.value.activated.connect(self._narrow)
        self._note = label("Reading the study…", "soft")
        self._unblind = button("Unblind", self._ask_to_unblind)
        self.ranking, self.trials = ResultTab(NO_VOTES), TrialsTab(self)
        self.ratings = ResultTab(
            "No rating counts yet. Blocks in which one system is rated alone give ratings."
        )
        self.timing = ResultTab("No conversation counts yet. Hands-free blocks give timing and task success.")
        self.judge = ResultTab(
            "No model has judged these trials. Press “Judge the trials” to see how far one agrees with "
            "your participants.",
            button("Judge the trials", self._with_results(actions.judge)),
        )
        self.scorecard = ResultTab(
            "The scorecard sets votes, ratings, task success, timing and benchmark scores side by side, once the "
            "study has two of them."
        )
        self.topics = ResultTab(
            "Find out what people asked about, and why they chose. Both use the small model minilm, from "
            "the Models page.",
            button("Find topics", self._with_results(self._find_topics)),
            button("Suggest codes for reasons", self._with_results(self._suggest_codes)),
        )
        self.tabs = QTabWidget()
        self.tabs.tabBar().setDrawBase(False)
        tabs = (
            self.ranking,
            self.trials,
            self.ratings,
            self.timing,
            self.judge,
            self.scorecard,
            self.topics,
        )
        for tab, title in zip(
            tabs, ("Ranking", "Trials", "Ratings", "Timing", "Judge", "Scorecard", "Topics"), strict=True
        ):
            self.tabs.addTab(tab, title)
        self.tabs.currentChanged.connect(self._show_evidence)
        export = button("Export", self._with_results(lambda page, x: actions.publish(page, x, report=False)))
        report = button(
            "Write the report",
            self._with_results(lambda page, x: actions.publish(page, x, report=True)),
            "primary",
        )
        filters = row(self.source, self.by, self.value, self._note, stretch=(0, 0, 0, 1))
        self.lay_out([self._unblind, export, report], filters, self.tabs)
        for each in (self.source, self.by, self.value, self._unblind):
            each.hide()

    def refresh(self) -> None:
        def read() -> tuple[Results, dict[str, list[str]]]:
            results = read_results(self.folder, simulated)
            return results, results.filters

        simulated = self._simulated
        self.load(read, self._show)

    def _with_results(self, action: Callable[[WorkbenchPage, Results], object]) -> Callable[[], object]:
        return lambda: self.results and self.workbench.is_free() and action(self, self.results)

    def _show(self, found: tuple[Results, dict[str, list[str]]]) -> None:
        results, self._filters = found
        self.results = results
        self.source.setVisible(results.has_both)
        self.source.setCurrentIndex(int(results.simulated))
        coded = results.coded and bool(results.trials)
        self._unblind.setVisible(coded)
        note = sentences(
            "These votes are SIMULATED, and say nothing about the systems." if results.simulated else "",
            "The systems' names are coded until you unblind." if coded else "",
        )
        show_text(self._note, note or " ")
        offer(self.by, {"": "All trials"} | {name: f"By {name}" for name in self._filters})
        self.by.setVisible(bool(self._filters))
        self._choose_filter()
        self._show_evidence()

    def _choose_source(self) -> None:
        self._simulated = self.source.currentData() == "simulated"
        self.refresh()

    def _choose_filter(self) -> None:
        values = self._filters.get(self.by.currentData(), [])
        offer(self.value, {value: value or "(none)" for value in values})
        self.value.setVisible(bool(values))
        self._narrow()

    def _narrow(self) -> None:
        def read() -> tuple[Results, Sequence[Trial], Standings]:
            assert results
            return results, results.only(by, value), results.standings(by, value)

        results, by, value = self.results, self.by.currentData() or None, self.value.currentData() or ""
        self.load(read, self._show_standings)

    def _show_standings(self, found: tuple[Results, Sequence[Trial], Standings]) -> None:
        results, trials, standings = found
        first, self.standings = self.standings is None, standings
        self.ranking.show_result(self._ranking(standings))
        self.ratings.show_result(ratings.findings(standings, alone=True))
        self.timing.show_result(timing.findings(standings.timing))
        self.trials.show_trials(results, trials)
        if first and standings.ratings and standings.ratings.answers and not standings.ranking.models:
            self.tabs.setCurrentWidget(self.ratings)

    def _ranking(self, standings: Standings) -> Iterator[Shown | QWidget]:
        if standings.ranking.failures or standings.ranking.warnings:
            yield from ranking.findings(standings)
        if standings.ranking.models:
            matrix = MatrixView(standings.ranking)
            matrix.pair_chosen.connect(self._show_pair)
            yield from (Paragraph("Who beat whom", "heading"), matrix, Paragraph(MATRIX, "note"))
            yield ranking.differences(standings.ranking)

    def _show_pair(self, first: str, second: str) -> None:
        self.tabs.setCurrentWidget(self.trials)
        self.trials.show_pair(first, second)

    def _show_evidence(self) -> None:
        """These tabs are of the whole study, and are read only when they are looked at."""
        results, tab = self.results, self.tabs.currentWidget()
        for box in (self.by, self.value):
            box.setEnabled(tab in (self.ranking, self.trials, self.ratings, self.timing))
        if results and tab is self.judge:
            self.load(lambda: evidence.judges(results), self.judge.show_result)
        elif results and tab is self.scorecard:
            self.load(lambda: evidence.side_by_side(results), self.scorecard.show_result)
        elif results and tab is self.topics:
            topics = self._topics[1] if self._topics[0] == _state_of(results) else []
            self.topics.show_result([*topics, *evidence.codes(results)])

    def _find_topics(self, _: WorkbenchPage, results: Results) -> None:
        def done(found: list[Shown]) -> None:
            self._topics = _state_of(results), found
            self._show_evidence()

        self.work("Finding topics", lambda progress: evidence.topics(results, progress), done)

    def _suggest_codes(self, _: WorkbenchPage, results: Results) -> None:
        self.work(
            "Suggesting codes",
            lambda progress: evidence.suggest_codes(results, progress),
            lambda count: self.workbench.tell(
                f"Model-labelled suggestions that are new or changed: {count:,}."
            ),
        )

    def _ask_to_unblind(self) -> None:
        results = self.results
        text = (
            "This is logged, and the report counts each look that came before the last vote. Do it when all "
            "sessions are in."
        )
        if results and dialogs.confirm(self, "Show the systems' names?", text, "Unblind"):
            self.work("Logging the unblinding", lambda _: unblind(results))


def _state_of(results: Results) -> object:
    """Topics are shown for as long as this stays the same."""
    return (
        results.coded,
        results.simulated,
        hash(tuple((x.place, x.question, x.left_out) for x in results.trials)),
    )
