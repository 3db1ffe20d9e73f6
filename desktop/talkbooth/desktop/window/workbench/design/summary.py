"""Beside the forms: whether the design is valid, how long a session takes, and how many people it needs."""

import functools
import math

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDoubleSpinBox, QFrame

from talkbooth.desktop.window.widgets.plain import (
    boxed,
    button,
    clear,
    column,
    hidden,
    label,
    only_by_focus,
    row,
    scrolling,
    show_text,
    spin_box,
)
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.ranking.power.assumptions import Assumptions
from talkbooth.ranking.power.ratings import RatingAssumptions, RatingSimulator
from talkbooth.ranking.power.search import Needed, needed
from talkbooth.ranking.power.simulation import VoteSimulator
from talkbooth.resources.progress import Progress
from talkbooth.study.analysis.power import RatingPlan, SchedulePlan, has_votes
from talkbooth.study.authoring.drafts import Assessment, DraftProblem
from talkbooth.study.authoring.length import session_minutes
from talkbooth.study.checks.check import blinding_risks
from talkbooth.study.design.consent import consent_problem
from talkbooth.study.design.study import Study

WIDTH = 296
OF_VOTES = "To find that one system takes this share of the votes against another:"
OF_RATINGS = "To find this difference between two systems' mean ratings, in points:"


class Summary(QFrame):
    problem_chosen = Signal(object)
    amendment_wanted = Signal()
    planned = Signal(int)

    def __init__(self, page: WorkbenchPage) -> None:
        super().__init__()
        self._page = page
        self._study: Study | None = None
        self._people = 0
        self.state, self._about = label(role="heading"), label(role="soft")
        self._problems = column(spacing=8)
        self._amend = hidden(button("Record an amendment", self.amendment_wanted.emit, "primary"))
        self.length, self._trials = label(role="figure"), label(role="soft")
        self.win_rate = spin_box(51, 99, 60)
        self.win_rate.setSuffix("%")
        self.win_rate.setAccessibleName("Win rate")
        self.win_rate.valueChanged.connect(self._forget)
        self.difference = only_by_focus(QDoubleSpinBox(minimum=0.05, maximum=100, singleStep=0.1, value=0.5))
        self.difference.setAccessibleName("Difference in points")
        self.difference.valueChanged.connect(self._forget)
        self.difference.hide()
        self._sought = label(OF_VOTES, "soft")
        self._estimate = button("Estimate", self._start_estimate)
        self.people_needed, self._how = label(role="figure"), label(role="soft")
        self._use = button("Plan for this many", lambda: self.planned.emit(self._people))
        cards = (
            column(self.state, self._about, self._problems, self._amend, spacing=6),
            column(label("Session length", "heading"), self.length, self._trials, spacing=4),
            column(
                label("Participants needed", "heading"),
                self._sought,
                row(self.win_rate, self.difference, self._estimate),
                self.people_needed,
                self._how,
                self._use,
                spacing=6,
            ),
        )
        self.setLayout(
            column(scrolling(column(*(boxed(each, "card", 14) for each in cards), None, spacing=12)))
        )
        self.setFixedWidth(WIDTH)
        self._forget()

    def show_assessment(self, found: Assessment) -> None:
        study = found.study
        if study is None or self._study is None or _sized(study) != _sized(self._study):
            self._forget()
        self._study = study
        self._estimate.setEnabled(study is not None)
        if study:
            votes = has_votes(study.settings)
            self.win_rate.setVisible(votes)
            self.difference.setVisible(not votes)
            self._sought.setText(OF_VOTES if votes else OF_RATINGS)
        self._amend.setVisible(bool(found.changes))
        clear(self._problems)
        for problem in found.problems:
            self._problems.addWidget(self._line(problem))
        for risk in (*cost_of(found), *(blinding_risks(study) if study else ())):
            self._problems.addWidget(label(risk, "notice"))
        if study and (missing := consent_problem(study.settings)):
            self._problems.addWidget(label(missing.problems[0].text, "notice"))
        state, about = _state(found)
        self.state.setText(state)
        show_text(self._about, about)
        least, most = session_minutes(study) if study else (0, 0)
        self.length.setText("–" if not study else f"{least} to {most} min" if most > least else f"{most} min")
        about = "The range is from short replies to the longest allowed. " if most > least else ""
        about += "A pilot will tell how good this guess is."
        self._trials.setText(
            f"Trials: {study.trials}. Systems: {len(study.settings.systems)}. {about}" if study else ""
        )

    def _line(self, problem: DraftProblem) -> QFrame:
        text = label(problem.text, "problem")
        if not problem.line:
            return text
        go = button(f"Line {problem.line}", functools.partial(self.problem_chosen.emit, problem), "small")
        return boxed(column(text, row(go, None), spacing=4))

    def _forget(self) -> None:
        for each in (self.people_needed, self._how, self._use):
            each.hide()

    def _start_estimate(self) -> None:
        study, assumed = self._study, Assumptions(win_rate=self.win_rate.value() / 100)
        assert study
        rated, votes = RatingAssumptions(difference=self.difference.value()), has_votes(study.settings)

        def job(progress: Progress) -> Needed:
            if votes:
                return needed(VoteSimulator(SchedulePlan.of(study), assumed, 0), progress=progress)
            return needed(RatingSimulator(RatingPlan.of(study), rated, 0), progress=progress)

        def show(found: Needed) -> None:
            if self._study is None or _sized(self._study) != _sized(study):
                return
            size = found.corrected
            self._people = math.ceil(size.value) if size else 0
            show_text(self.people_needed, f"{self._people:,}" if size else f"Over {found.most_people:,}")
            error = f"The simulation's own error: {size.low:,} to {size.high:,}. " if size else ""
            basis = f"{assumed.ties:.0%} ties" if votes else f"ratings that vary by {rated.noise:g} points"
            assumes = f"It assumes {basis} and differing tastes. Recruit more, for dropouts."
            show_text(self._how, f"For 80% power among all pairs. {error}{assumes}")
            self._use.setVisible(size is not None)

        self._page.work("Simulating studies", job, show)


def cost_of(found: Assessment) -> list[str]:
    """What an amendment would do to the ranking."""
    if not found.renewed or found.study is None:
        return []
    return [
        f"This changes how {found.renewed} of the {len(found.study.settings.systems)} systems answer, and not alike "
        "for all. Each is then ranked as a new system, apart from its votes so far."
    ]


def _state(found: Assessment) -> tuple[str, str]:
    if found.problems:
        return f"{len(found.problems)} to mend", ""
    if found.amendment is None:
        return (
            "The design is valid",
            "You can change anything until the first real session or kit freezes it.",
        )
    frozen = f"Frozen, at amendment {found.amendment}" if found.amendment else "Frozen"
    if found.changes:
        return (
            "Changed since it was frozen",
            f"No real session can start until this is recorded: {', '.join(found.changes)}.",
        )
    return frozen, "A change that reaches a participant or a system needs an amendment."


def _sized(study: Study) -> object:
    """What an estimate depends on."""
    return len(study.settings.systems), study.settings.blocks, study.settings.session.design, study.item_ids()
