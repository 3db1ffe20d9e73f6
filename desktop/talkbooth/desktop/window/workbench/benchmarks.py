"""The Benchmarks page: import and run them, choose a subset, and compare them with the votes."""

from collections.abc import Iterator
from pathlib import Path

from PySide6.QtWidgets import QTabWidget

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.result_view import ResultTab
from talkbooth.desktop.window.widgets.plain import button, combo_box, spin_box
from talkbooth.desktop.window.workbench import benchmark_import
from talkbooth.desktop.window.workbench.page import PageHost, WorkbenchPage
from talkbooth.inference.store import Store
from talkbooth.resources.progress import Progress
from talkbooth.study.analysis.importers.scores.score_tables import read_scores
from talkbooth.study.analysis.subsets.choosing import SubsetOutcome, SubsetRequest, choose_subset
from talkbooth.study.analysis.subsets.file import estimate, items_among, read_subset, write_subset
from talkbooth.study.analysis.trial_list import read_results
from talkbooth.study.design.study_file import settings_in
from talkbooth.study.evaluation.benchmarks.pipeline import benchmark_study, usual_tasks
from talkbooth.study.evaluation.judging.judge import candidates
from talkbooth.study.lifecycle.study_folder import open_study
from talkbooth.study.record import durable
from talkbooth.study.reporting.document import Shown
from talkbooth.study.reporting.result_tables import benchmarks, evidence, subsets

USUAL_SIZE = 50
SAVED_AS = "subset-of-"


class BenchmarksPage(WorkbenchPage):
    TITLE = "Benchmarks"

    def __init__(self, workbench: PageHost, folder: Path) -> None:
        super().__init__(workbench, folder)
        self._outcome: SubsetOutcome | None = None
        self.scores = ResultTab(
            "The study has no benchmark. Import a published one, or add your own on the Design page. "
            "With none, Run tries a small synthetic sample."
        )
        self.save = button("Save the subset", self._save)
        self.subset = ResultTab(
            "Once a few systems have run the benchmarks, their scores can choose a few items that stand in for all.",
            button("Choose a subset", self._choose),
            self.save,
        )
        self.gap = ResultTab("Comparing benchmarks with votes takes three systems that have both.")
        self.tabs = QTabWidget()
        self.tabs.tabBar().setDrawBase(False)
        for tab, title in ((self.scores, "Scores"), (self.subset, "Subset"), (self.gap, "Against votes")):
            self.tabs.addTab(tab, title)
        self.tabs.currentChanged.connect(self.refresh)
        actions = [button("Import", lambda: benchmark_import.ask(self)), button("Run", self._run, "primary")]
        self.lay_out(actions, self.tabs)
        self._show_subset(None)

    def refresh(self) -> None:
        folder = self.folder

        def scores() -> Iterator[Shown]:
            yield from benchmarks.listing(folder)
            yield from evidence.benchmarks(folder)

        if self.tabs.currentWidget() is self.scores:
            self.load(lambda: list(scores()), self.scores.show_result)
        elif self.tabs.currentWidget() is self.gap:
            self.load(lambda: evidence.gap(read_results(folder)), self.gap.show_result)

    def _run(self) -> None:
        settings, folder = settings_in(self.folder), self.folder
        names = [each.title for each in settings.benchmarks] if settings else []
        systems = [each.name for each in settings.systems] if settings else []
        fields = {
            name: combo_box({"": usual} | {each: each for each in choices})
            for name, usual, choices in (
                ("Benchmark", "All" if names else "The synthetic sample", names),
                ("Items", "All", sorted(each.name for each in folder.glob(f"{SAVED_AS}*.json"))),
                ("System", "All", systems),
                ("Judge", "The study's judge, or else its largest model", candidates(folder, Store())),
            )
        }
        about = (
            "Each result is stored at once. You can cancel at any time, and the next run goes on from there."
        )
        if not (
            self.workbench.is_free() and dialogs.ask_form(self, "Run the benchmarks", about, fields, "Run")
        ):
            return
        benchmark, saved, system, judge = (each.currentData() for each in fields.values())

        def job(progress: Progress) -> tuple[list[str], list[Shown]]:
            study, store, chosen = open_study(folder), Store(), read_subset(folder / saved) if saved else None
            tasks, only = usual_tasks(study, store, [benchmark] if benchmark else []), None
            if chosen:
                only = items_among(chosen, {each.name: each.item_ids for each in tasks})
            named = [system] if system else []
            counts = benchmark_study(
                study, store, tasks, progress, systems=named, judge_name=judge or None, only=only
            )
            estimates = [subsets.estimates(chosen, estimate(chosen, read_scores([folder])))] if chosen else []
            return counts.problems(), [*estimates]

        def done(found: tuple[list[str], list[Shown]]) -> None:
            if found[1]:
                self._show_subset(None)
                self.subset.show_result(found[1])
            self.tabs.setCurrentWidget(self.subset if found[1] else self.scores)
            self.announce("The benchmarks are scored.", found[0])

        self.work("Reading the items", job, done)

    def _choose(self) -> None:
        size, folder = spin_box(1, 100_000, USUAL_SIZE), self.folder
        about = "The items are tested on systems that had no part in choosing them, and against other ways to choose."
        if self.workbench.is_free() and dialogs.ask_form(
            self, "Choose a subset", about, {"Items": size}, "Choose"
        ):
            request = SubsetRequest(size=size.value())
            self.work(
                "Choosing items",
                lambda progress: choose_subset(read_scores([folder]), request, None, progress),
                self._show_subset,
            )

    def _show_subset(self, outcome: SubsetOutcome | None) -> None:
        self._outcome = outcome
        self.subset.show_result(subsets.findings(outcome) if outcome else ())
        self.save.setEnabled(bool(outcome and not outcome.unsupported))

    def _save(self) -> None:
        if self._outcome:
            subset = self._outcome.subset
            path = durable.unused(self.folder / f"{SAVED_AS}{len(subset.items)}.json")
            self.work(
                "Saving the subset",
                lambda _: write_subset(path, subset),
                f"Saved as {path}. Run now offers its items.",
            )
