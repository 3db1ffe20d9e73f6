"""The window for sessions: it moves between the start page, sessions, the check and the ranking."""

import contextlib
import functools
import itertools
import logging
from dataclasses import dataclass
from tempfile import TemporaryDirectory

import wakepy
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QClipboard, QCloseEvent, QGuiApplication, QResizeEvent, QScreen
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from talkbooth.desktop.errors import for_station, in_words
from talkbooth.desktop.window.background import Background
from talkbooth.desktop.window.check_page import CheckPage
from talkbooth.desktop.window.remedies import with_remedies
from talkbooth.desktop.window.result_view import ResultPage
from talkbooth.desktop.window.session.lock import Lock, lock_with
from talkbooth.desktop.window.session.participant_page import ParticipantPage
from talkbooth.desktop.window.session.session_page import SessionPage
from talkbooth.desktop.window.session.start_page import Arrival, StartPage
from talkbooth.desktop.window.theme import apply_theme, scale_of
from talkbooth.desktop.window.widgets.plain import ask
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.resources.errors import UserError
from talkbooth.resources.progress import no_progress
from talkbooth.study.analysis.standings import standings
from talkbooth.study.base.sound_devices import Microphone, Speaker
from talkbooth.study.checks import check
from talkbooth.study.design.study import Study
from talkbooth.study.lifecycle import participants, protocol
from talkbooth.study.record.events import SessionKind, Setup
from talkbooth.study.record.session_progress import SessionProgress
from talkbooth.study.record.session_record import SessionRecord
from talkbooth.study.reporting.result_tables import ranking, ratings
from talkbooth.study.responses.loading import store_for
from talkbooth.study.session.commands import Moderate
from talkbooth.study.session.devices import SessionDevices

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Launch:
    study: Study
    runtime: SystemRuntime
    microphone: Microphone
    speaker: Speaker
    participant: str | None = None
    pilot: bool = False
    demo: bool = False
    """One session, with no moderator, that ends in the ranking."""
    hosted: bool = False
    """Opened from the workbench or a station, to which it leads back."""
    at_station: bool = False
    scratch: TemporaryDirectory[str] | None = None
    """For a preview: where its study lies. It is deleted with the window."""


class SessionWindow(QMainWindow):
    left = Signal(bool)
    closed = Signal(bool)
    """Both tell a host whether a session was run."""

    def __init__(self, launch: Launch) -> None:
        super().__init__()
        self.error: Exception | None = None
        """What ended the program early."""
        self.session: SessionPage | None = None
        self.lock: Lock | None = None
        """Held from a session's start until the moderator leaves it with the PIN. Closing alone keeps it."""
        self.texts = launch.study.texts
        self._launch = launch
        self._study = study = launch.study
        self._background = Background(self)
        self._record: SessionRecord | None = None
        self._suggested = launch.participant
        self.setWindowTitle(
            "Preview, of which nothing is kept. Close it to go back." if launch.scratch else "Talkbooth"
        )
        self.setMinimumSize(640, 360)
        self._pages = QStackedWidget()
        self.setCentralWidget(self._pages)
        self.start = StartPage(study, pilot=launch.pilot, hosted=launch.hosted)
        self.check = CheckPage(study.texts)
        self.ranking = ResultPage("Ranking", "Close" if launch.demo else study.texts("back"))
        self._waiting = ParticipantPage(study.texts, launch.microphone)
        for page in (self.start, self.check, self.ranking, self._waiting):
            self._pages.addWidget(page)
        self.start.arrived.connect(self._admit)
        self.start.dropped.connect(self._drop)
        self.start.amended.connect(self._amend)
        self.start.check_wanted.connect(self._run_check)
        self.start.ranking_wanted.connect(self._ask_for_ranking)
        self.start.left.connect(lambda: self.left.emit(False))
        self.check.left.connect(self.show_start)
        self.ranking.left.connect(self.close if launch.demo else self.show_start)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._restyle)
        logging.getLogger("wakepy").setLevel(logging.ERROR)
        self._awake = contextlib.ExitStack()
        self.start.awake.setVisible(
            not self._awake.enter_context(wakepy.keep.presenting(on_fail="pass")).active
        )
        if launch.demo:
            self._show(self._waiting)
        else:
            self.show_start()
        self._background.run(launch.runtime.warm_up, self._loaded, self._fail)

    @property
    def page(self) -> QWidget | None:
        return self._pages.currentWidget()

    @functools.cached_property
    def _setup(self) -> Setup:
        """For the background only, since describing a user's own system waits until it has started."""
        return protocol.setup_of(self._study, self._launch.runtime.descriptions)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._restyle()

    def closeEvent(self, event: QCloseEvent) -> None:
        by_hand = self.session if event.spontaneous() and self.lock else None
        if (by_hand and not by_hand.may_leave()) or (
            self._record and self._record.trouble and not ask(self, self.texts, self.texts("close_unsaved"))
        ):
            event.ignore()
            return
        if by_hand:
            self._release()
        self.hide()
        ran = self.session is not None
        if self.session:
            self.session.end()
            self.session = self._record = None
        # This also ends any loading, which the background is waiting for.
        self._launch.runtime.close()
        self._background.close()
        if self._record:
            self._record.close()
        if self.lock:
            # Another Talkbooth may have been unlocked while the session ran.
            self.lock.keep()
        self._launch.speaker.close()
        self._awake.close()
        if self._launch.scratch:
            self._launch.scratch.cleanup()
        self.closed.emit(ran)

    def _restyle(self) -> None:
        apply_theme(self, scale_of(self))

    def _show(self, page: QWidget) -> None:
        # Work that was begun on the start page can end after a participant has sat down.
        self._pages.setCurrentWidget(self.session if self.session and self.lock else page)

    def _console_screen(self) -> QScreen | None:
        """A second screen, unless it only mirrors this one."""
        here = self.screen().geometry()
        others = (screen for screen in QGuiApplication.screens() if not screen.geometry().intersects(here))
        return None if self._launch.demo else next(others, None)

    def _fail(self, error: Exception) -> None:
        self.error = error
        self.close()

    def _complain(self, error: Exception) -> None:
        words = in_words(error)
        if words is None or self._launch.demo:
            self._fail(error)
            return
        self._show(self.start)
        self.start.set_ready(bool(self._launch.runtime.device_report()))
        if self._launch.at_station:
            self.start.show_problem(for_station(error, self._study.settings))
        elif isinstance(error, protocol.AmendmentNeededError):
            self.start.show_problem(
                self._study.texts("amend_prompt", changes=", ".join(error.changes)), amendable=True
            )
        elif self._launch.hosted and isinstance(error, UserError):
            self.start.show_problem(with_remedies(error.problems))
        else:
            self.start.show_problem(words)

    def _loaded(self, _: None) -> None:
        runtime = self._launch.runtime
        for line in (*runtime.device_report(), *runtime.memory_plan, *runtime.warnings):
            logger.warning("%s", line)
        self.start.status.setText(f"{self._study.texts('start_ready')} ({runtime.device_summary().upper()})")
        self.start.set_ready(True)
        if self._launch.demo:
            self._admit(Arrival("", tap_to_talk=self._study.settings.machine.tap_to_talk))

    def show_start(self) -> None:
        def show(overview: participants.Overview) -> None:
            self.start.show_overview(overview)
            if self._suggested:
                self.start.participant.setText(self._suggested)
            self._suggested = None

        self._show(self.start)
        self.start.show_problem("")
        self.start.participant.setFocus()
        self._background.run(lambda: participants.overview(self._study.folder), show, self._complain)

    def _drop(self, progress: SessionProgress) -> None:
        folder = self._study.folder
        self._background.run(
            lambda: participants.end_as_dropout(folder, progress),
            lambda _: self.show_start(),
            self._complain,
        )

    def _amend(self, reason: str) -> None:
        self._background.run(
            lambda: protocol.amend(self._study, self._setup, reason),
            lambda _: self.start.show_problem(""),
            self._complain,
        )

    def _admit(self, arrival: Arrival) -> None:
        study, launch = self._study, self._launch

        def admit() -> SessionRecord:
            if study.plays_sound:
                launch.speaker.open()
            if launch.scratch:
                self._record = participants.admit(study, self._setup, "preview", "rehearsal")
            elif launch.demo:
                self._record = participants.admit_to_demo(study, self._setup)
            else:
                kind: SessionKind = "pilot" if arrival.pilot else "real"
                self.lock = lock_with(arrival.pin, study.folder)
                self._record = participants.admit(
                    study, self._setup, arrival.participant, kind, arrival.witness
                )
            return self._record

        def refused(error: Exception) -> None:
            self.start.setEnabled(True)
            self.start.participant.setFocus()
            self._release()
            self._complain(error)

        # Otherwise Back could hide a window in which a session is about to begin.
        self.start.setEnabled(False)
        self._background.run(admit, lambda record: self._begin(record, arrival), refused)

    def _begin(self, record: SessionRecord, arrival: Arrival) -> None:
        launch = self._launch
        devices = SessionDevices(launch.runtime, launch.microphone, launch.speaker)
        if self.lock:
            # It may hold another person's words, and a session has fields to paste into.
            for mode in (QClipboard.Mode.Clipboard, QClipboard.Mode.Selection):
                QGuiApplication.clipboard().clear(mode)
        session = SessionPage(self._study, record, devices, arrival, self.lock, self._console_screen())
        self.session = session
        session.session_thread.failed.connect(self._fail, Qt.ConnectionType.QueuedConnection)
        session.console.next_wanted.connect(self._next_participant)
        session.console.pin_forgotten.connect(self._forget_pin, Qt.ConnectionType.QueuedConnection)
        if launch.demo and not launch.scratch:
            session.finished.connect(self._show_ranking)
        self._pages.addWidget(session)
        self._show(session)
        if self._study.settings.machine.full_screen:
            self.showFullScreen()
        session.participant.take_focus()
        session.session_thread.start()

    def _release(self) -> None:
        if self.lock:
            self.lock.release()
        self.lock = None

    def _end_session(self) -> None:
        if self.session:
            self.session.end()
            self._pages.removeWidget(self.session)
            self.session.deleteLater()
        self.session = self._record = None
        self._launch.speaker.close()

    def _forget_pin(self) -> None:
        if not (self.session and self._record):
            return
        if self._record.trouble:
            # Closing would lose the step that waits for the disk.
            self.session.console.show_notice(self.texts("console_disk"))
        else:
            self.session.session_thread.send(Moderate("note", "The session was left without the PIN."))
            self.close()

    def _next_participant(self) -> None:
        if self._launch.demo:
            self.close()
            return
        self._end_session()
        self._release()
        self.start.witness.clear()
        # Left ticked, it would lose the next participant's votes.
        self.start.pilot.setChecked(self._launch.pilot)
        self.start.tap.setChecked(self._study.settings.machine.tap_to_talk)
        self.start.setEnabled(True)
        if self.isFullScreen():
            self.showNormal()
        self.show_start()
        if self._launch.at_station:
            self.left.emit(True)

    def _ask_for_ranking(self) -> None:
        if ask(self, self._study.texts, self._study.texts("unblind_confirm")):
            self._show_ranking()

    def _show_ranking(self) -> None:
        self.ranking.reset(self._study.texts("wait"))
        self._show(self.ranking)
        self.ranking.area.setFocus()
        self._background.run(
            lambda: standings(self._study.folder),
            lambda x: self.ranking.show_result([*ranking.findings(x), *ratings.findings(x)]),
            self._complain,
        )

    def _run_check(self) -> None:
        launch, background = self._launch, self._background
        steps = check.check(
            self._study, store_for(self._study), (launch.microphone, launch.speaker), launch.runtime
        )
        wanted = itertools.takewhile(lambda _: not background.closed, check.blinded(steps, self._study))
        self.check.begin()
        self._show(self.check)
        background.run(
            lambda: self.check.follow(wanted, background, no_progress), self.check.end, self._complain
        )
