"""The Sessions page: getting ready, running, counts against the plan, exclusions and withdrawals. No standings."""

import functools
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtWidgets import QProgressBar, QStackedWidget

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.check_page import CheckPage
from talkbooth.desktop.window.remedies import with_remedies
from talkbooth.desktop.window.widgets.plain import boxed, button, column, figure, hidden, label, row, spin_box
from talkbooth.desktop.window.widgets.table import TableView
from talkbooth.desktop.window.workbench import backup
from talkbooth.desktop.window.workbench.page import PageHost, WorkbenchPage
from talkbooth.desktop.window.workbench.session_detail import SessionView
from talkbooth.inference.store import Store
from talkbooth.installer import lab_backup
from talkbooth.resources.progress import Progress
from talkbooth.study.analysis.attendance import Attendance, SessionRow, attendance
from talkbooth.study.checks import check
from talkbooth.study.design.texts import Texts
from talkbooth.study.lifecycle import participants, withdrawal
from talkbooth.study.lifecycle.study_folder import open_folder, open_study
from talkbooth.study.record.session_progress import SessionProgress
from talkbooth.study.responses import pregenerate
from talkbooth.study.session.rehearsal.clips import synthesise_clips
from talkbooth.study.session.rehearsal.rehearse import Attempt, rehearse, void_trials

KINDS = {"real": "Real", "pilot": "Pilot", "rehearsal": "Simulated"}
EMPTY = "There are no sessions yet. Check this machine, then run a pilot: start a session, and tick Pilot."


class SessionsPage(WorkbenchPage):
    TITLE = "Sessions"

    def __init__(self, workbench: PageHost, folder: Path) -> None:
        super().__init__(workbench, folder)
        self.counts = {
            key: label("–", "figure", wrap=False)
            for key in ("Completed", "Unfinished", "Excluded", "Withdrawn")
        }
        self._bar = QProgressBar(textVisible=False)
        self._bar.setAccessibleName("Completed sessions against the plan")
        self._plan = label(role="soft")
        headings = ("Participant", "State", "Kind", "Answers", "Started (UTC)", "Amendment", "Station")
        self.table = TableView("Sessions", headings, _cells, empty=EMPTY)
        self._exclude, self._include = button("Exclude", self._decide), button("Include again", self._decide)
        self._generate = hidden(button("Make the responses to items", self._make_responses))
        self.table.picked.connect(self._follow)
        figures = row(*(figure(value, name) for name, value in self.counts.items()), spacing=12)
        self._open, self._backed_up = button("Open", self._open_chosen), label(role="soft", wrap=False)
        self.table.activated.connect(self._open_chosen)
        people = (self._open, self._exclude, self._include, button("Withdraw", self._withdraw))
        actions = row(
            *people, self._generate, None, self._backed_up, button("Back up", lambda: backup.back_up(self))
        )
        self._overview = boxed(column(figures, self._bar, self._plan, self.table, actions))
        self._views = QStackedWidget()
        self.check = CheckPage(Texts({}), nested=True)
        self.check.left.connect(lambda: self._views.setCurrentWidget(self._overview))
        self._views.addWidget(self._overview)
        self._views.addWidget(self.check)
        self.session = SessionView(self)
        self.session.left.connect(self._show_all)
        self._views.addWidget(self.session)
        workbench.tasks.cancelled.connect(self._end_check)
        start = button("Start or resume", self._start, "primary")
        self.lay_out(
            [
                button("Rehearse", self._rehearse),
                button("Check this machine", self._check),
                start,
            ],
            self._views,
        )
        self._follow()

    def refresh(self) -> None:
        self.load(lambda: attendance(self.folder), self._show)
        self.load(lambda: lab_backup.is_backed_up(self.folder), self._show_backup)

    def remind(self, text: str) -> None:
        """Of the backup, if it lacks something."""
        if not lab_backup.is_backed_up(self.folder):
            self.workbench.tell(text, "note", ("Back up now", lambda: backup.back_up(self, ask=False)))

    def _show_backup(self, is_level: bool) -> None:
        self._backed_up.setText(
            ""
            if is_level and not self.table.rows
            else "Every session is backed up."
            if is_level
            else "The backup is not up to date."
        )

    def _open_chosen(self) -> None:
        if chosen := self.table.chosen:
            self.session.open(chosen.participant)
            self._views.setCurrentWidget(self.session)
            self.session.back.setFocus()

    def _show_all(self) -> None:
        self._views.setCurrentWidget(self._overview)
        self.table.setFocus()

    def _show(self, found: Attendance) -> None:
        planned = found.planned
        self.counts["Completed"].setText(
            f"{found.completed:,} of {planned:,}" if planned else f"{found.completed:,}"
        )
        self.counts["Unfinished"].setText(f"{found.unfinished:,}")
        self.counts["Excluded"].setText(f"{found.excluded:,}")
        self.counts["Withdrawn"].setText(f"{found.withdrawn:,}")
        self._bar.setVisible(bool(planned))
        self._bar.setRange(0, planned or 1)
        self._bar.setValue(min(found.completed, planned or 0))
        left = max(0, (planned or 0) - found.completed)
        plan = (
            f"{left:,} more to go."
            if left
            else "The plan is met."
            if planned
            else "Set a planned number on the Design page."
        )
        self._plan.setText(
            " ".join([plan, *found.quotas, "Pilots, rehearsals and excluded sessions do not count."])
        )
        self._generate.setVisible(found.has_items)
        self.table.show_rows(found.sessions[::-1], lambda each: each.participant)

    def _follow(self) -> None:
        chosen = self.table.chosen
        self._open.setEnabled(chosen is not None)
        self._exclude.setEnabled(chosen is not None and not chosen.excluded)
        self._include.setEnabled(chosen is not None and chosen.excluded)

    def _start(self) -> None:
        if not self.workbench.tasks.busy:
            self._views.setCurrentWidget(self._overview)
        self.work(
            "Getting ready",
            lambda _: self.workbench.equipment.launch(open_study(self.folder)),
            self.workbench.host.open,
        )

    def _check(self) -> None:
        def steps() -> Iterator[check.Diagnosis | check.Instruction]:
            study = open_study(self.folder)
            devices = self.workbench.equipment.devices(study.settings.machine)
            for each in check.check(study, Store(), (devices.microphone, devices.speaker)):
                yield (
                    each.model_copy(update={"text": with_remedies(each.problems)})
                    if isinstance(each, check.Diagnosis)
                    else each
                )

        def failed(error: Exception) -> None:
            self._views.setCurrentWidget(self._overview)
            self.workbench.complain(error)

        if self.workbench.is_free():
            self.check.begin()
            self._views.setCurrentWidget(self.check)
            background = self.workbench.tasks.background
            self.work(
                "Checking",
                lambda progress: self.check.follow(steps(), background, progress),
                self.check.end,
                failed,
            )

    def _end_check(self) -> None:
        if not self.check.back.isEnabled():
            self.check.end(None)

    def _make_responses(self) -> None:
        self.work(
            "Making the responses to items",
            lambda progress: pregenerate.complete(open_study(self.folder), Store(), progress),
            "Every item has its responses.",
        )

    def _rehearse(self) -> None:
        people, trials = spin_box(1, 1000, 1), spin_box(0, 1000, 0, "As in the study")
        about = (
            "Simulated participants go through the study with its real models and synthetic speech. Their "
            "votes never count."
        )
        fields = {"Simulated participants": people, "Trials for each": trials}
        if not dialogs.ask_form(self, "Rehearse the study", about, fields, "Rehearse"):
            return
        count, length = people.value(), trials.value()

        def job(progress: Progress) -> list[Attempt]:
            study = open_study(self.folder)
            study = study.with_trials(length) if length else study
            with self.workbench.equipment.runtime(study) as runtime:
                clips = synthesise_clips(study, Store()) if study.uses_microphone else []
                runtime.warm_up()
                return rehearse(study, runtime, clips, count, progress=progress)

        def done(attempts: list[Attempt]) -> None:
            text = f"Simulated turns: {len(attempts):,}. Read and hear them on the Results page."
            self.announce(text, void_trials(attempts))

        self.work("Loading the models", job, done)

    def _decide(self) -> None:
        if not (chosen := self.table.chosen):
            return
        name, undo = chosen.participant, chosen.excluded
        text = (
            "Their votes count again."
            if undo
            else "Their votes are left out, and their slot is free. Nothing is deleted."
        )
        verb = "Include" if undo else "Exclude"
        if reason := dialogs.ask_text(self, f"{verb} {name}", text, "Reason", verb):
            self.work(
                "Logging the decision",
                lambda _: participants.exclude(open_folder(self.folder), name, None, reason, None, undo=undo),
                f"{name} is {'no longer ' if undo else ''}excluded.",
            )

    def _withdraw(self) -> None:
        about = (
            "This erases a participant's recordings, words and votes, and Talkbooth's reports and exports that "
            "hold them. Your own files and tables are kept, and the receipt lists them."
        )
        start = self.table.chosen.participant if self.table.chosen else ""
        name = dialogs.ask_text(
            self, "Withdraw a participant", about, "ID or withdrawal code", "Continue", start
        )
        if name is None:
            return

        def erase(found: list[SessionProgress]) -> None:
            who = found[0].started.participant if found else name
            if dialogs.confirm(self, f"Erase all the data of {who}?", withdrawal.caution(found), "Erase"):
                self.work(
                    "Erasing",
                    lambda _: withdrawal.withdraw(self.folder, name),
                    functools.partial(erased, who),
                )

        def erased(who: str, receipt: withdrawal.Receipt) -> None:
            dialogs.tell(self, f"Receipt for the withdrawal of {who}", receipt.as_text())
            if lab_backup.state_of(self.folder).of:
                self.remind(f"{who} is still in the backup. Back up now to erase them there too.")

        self.work(
            "Looking for them", lambda _: withdrawal.sessions_to_erase(open_folder(self.folder), name), erase
        )


def _cells(each: SessionRow) -> tuple[object, ...]:
    state, answers = each.state.capitalize(), each.votes + each.rated
    return each.participant, state, KINDS[each.kind], answers, each.started_at, each.amendment, each.station
