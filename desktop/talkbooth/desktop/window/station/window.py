"""Station mode. Every fault is shown with a remedy that needs no terminal, and no system is ever named."""

import dataclasses
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from PySide6.QtGui import QCloseEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QStackedWidget

from talkbooth.desktop.errors import for_station
from talkbooth.desktop.sound.portaudio import describe_devices
from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.base_window import BaseWindow
from talkbooth.desktop.window.check_page import CheckPage
from talkbooth.desktop.window.preferences import recall, remember
from talkbooth.desktop.window.session.host import Equipment
from talkbooth.desktop.window.station.home import StationHome
from talkbooth.installer.kit import unpacking
from talkbooth.installer.kit.manifest import read_kit
from talkbooth.installer.returns import backups, collecting
from talkbooth.installer.station import diagnostics, installs, wording
from talkbooth.installer.station.state import SiteState, journals_digest, open_station_study, read_state
from talkbooth.resources.progress import Progress
from talkbooth.study.checks import check
from talkbooth.study.design.redaction import without_names
from talkbooth.study.design.study_file import settings_in
from talkbooth.study.design.texts import Texts
from talkbooth.study.lifecycle import withdrawal
from talkbooth.study.lifecycle.study_folder import open_folder
from talkbooth.study.record import durable
from talkbooth.study.record.session_progress import SessionProgress
from talkbooth.study.responses.loading import store_for

T = TypeVar("T")


class StationWindow(BaseWindow):
    def __init__(self, folder: Path | None, kit: Path | None, equipment: Equipment) -> None:
        """With a `kit`, that is installed first: in `folder`, or else in its usual place."""
        super().__init__(equipment)
        self.folder = folder or (None if kit else next(iter(installs.installed()), None))
        self.state: SiteState | None = None
        self._pages = QStackedWidget()
        self.set_body(self._pages)
        self._build()
        QShortcut(QKeySequence("Ctrl+Q"), self).activated.connect(self.close)
        self.tasks.busy_changed.connect(self._allow)
        self.tasks.cancelled.connect(lambda: self.check.end(None))
        self.host.returned.connect(self._after_sessions)
        if kit:
            self._install_from(kit, folder)
        else:
            self._show_home()
            self._refresh()

    def complain(self, error: Exception) -> None:
        diagnostics.record_fault(error)
        self._pages.setCurrentWidget(self.home)
        self.home.banner.tell(for_station(error, self._settings), "bad")

    def closeEvent(self, event: QCloseEvent) -> None:
        self.shut_down()

    def _build(self) -> None:
        """Anew for each kit, which may bring translations."""
        self._settings = settings_in(self.folder)
        self.texts = Texts.of(self._settings)
        while old := self._pages.widget(0):
            self._pages.removeWidget(old)
            old.deleteLater()
        actions: dict[str, Callable[[], None]] = {
            "run": self._run_sessions,
            "check": self._check,
            "withdraw": self._withdraw,
            "back_up": self._back_up,
            "restore": self._restore,
            "collect": self._collect,
            "install": self._install,
            "diagnostics": self._save_diagnostics,
        }
        self.home, self.check = StationHome(self.texts, actions), CheckPage(self.texts)
        self._pages.addWidget(self.home)
        self._pages.addWidget(self.check)
        self.check.left.connect(self._show_home)
        self._allow()

    def _show_home(self) -> None:
        self._pages.setCurrentWidget(self.home)
        self.home.buttons["run"].setFocus()

    def _allow(self) -> None:
        self.home.allow(anything=not self.tasks.busy, station=self.folder is not None)

    def _work(self, work: Callable[[Path, Progress], T], done: Callable[[T], object]) -> None:
        folder = self.folder
        assert folder
        self.home.banner.hide()
        self.tasks.run(self.texts("wait"), lambda progress: work(folder, progress), done)

    def _refresh(self) -> None:
        if folder := self.folder:
            self.tasks.background.run(lambda: read_state(folder), self._show_state, self.complain)

    def _show_state(self, state: SiteState) -> None:
        self.state, texts = state, self.texts
        self.home.title.setText(state.title)
        self.home.about.setText(texts("station_about", station=state.station.name, amendment=state.amendment))
        self.home.show_sessions(state.sessions, state.withdrawn)
        level = recall(f"backup/{state.station.install}") == state.journals_digest or not (
            state.sessions or state.withdrawn
        )
        self.home.backup.setText(texts("station_backed_up" if level else "station_not_backed_up"))

    def _report(self, text: str, warnings: tuple[str, ...] = (), *, offer_backup: bool = False) -> None:
        offer = (
            (self.texts("station_back_up_now"), lambda: self._back_up(ask=False)) if offer_backup else None
        )
        lines = without_names("\n".join([text, *warnings]), self._settings)
        self.home.banner.tell(lines, "note" if warnings or offer else "good", offer)
        if offer:
            self.home.banner.action.setFocus()
        self._refresh()

    def _run_sessions(self) -> None:
        self.home.banner.hide()
        if not self.host.resume():
            self._work(
                lambda folder, _: self.equipment.launch(open_station_study(folder)),
                lambda launch: self.host.open(dataclasses.replace(launch, at_station=True)),
            )

    def _after_sessions(self, ran: bool) -> None:
        if ran:
            self._report(self.texts("station_offer"), offer_backup=True)
        else:
            self._refresh()

    def _check(self) -> None:
        def steps(folder: Path) -> Iterator[check.Diagnosis | check.Instruction]:
            study = open_station_study(folder)
            devices = self.equipment.devices(study.settings.machine)
            for each in check.check(study, store_for(study), (devices.microphone, devices.speaker)):
                if shown := wording.for_site(each) if isinstance(each, check.Diagnosis) else each:
                    yield shown

        self.host.close()
        self.check.begin()
        self._pages.setCurrentWidget(self.check)
        self._work(
            lambda folder, progress: self.check.follow(steps(folder), self.tasks.background, progress),
            self.check.end,
        )

    def _withdraw(self) -> None:
        texts, chosen = self.texts, self.home.sessions.chosen
        title, start = texts("station_withdraw"), chosen.participant if chosen else ""
        name = dialogs.ask_text(
            self,
            title,
            texts("station_withdraw_hint"),
            texts("station_withdraw_name"),
            texts("continue"),
            start,
            texts("cancel"),
        )

        def erase(person: SessionProgress) -> None:
            who, code = person.started.participant, person.started.withdrawal_code

            def done(receipt: withdrawal.Receipt) -> None:
                notes = (
                    (withdrawal.listing(withdrawal.TO_CHECK, receipt.to_check),) if receipt.to_check else ()
                )
                self._report(texts("station_erased", participant=who), notes, offer_backup=True)

            question = f"{texts('station_erase_confirm', participant=who)}\n\n{texts('console_code')}: {code}"
            if dialogs.confirm(self, title, question, texts("station_erase"), texts("cancel")):
                self._work(lambda folder, _: withdrawal.withdraw(folder, code), done)

        if name:
            self._work(lambda folder, _: withdrawal.sessions_to_erase(open_folder(folder), name)[0], erase)

    def _back_up(self, *, ask: bool = True) -> None:
        last = recall("backup/drive")
        drive = Path(last) if last and not ask and Path(last).is_dir() else None
        drive = drive or dialogs.choose_folder(self, self.texts("station_choose_drive"), last)

        def done(result: tuple[str, backups.Backup]) -> None:
            mark, outcome = result
            remember("backup/drive", str(drive))
            remember(f"backup/{outcome.install}", mark)
            self._report(
                self.texts("station_backup_done", sessions=outcome.sessions, place=outcome.folder),
                outcome.warnings,
            )

        if drive:
            self._work(
                lambda folder, progress: (journals_digest(folder), backups.back_up(folder, drive, progress)),
                done,
            )

    def _restore(self) -> None:
        if drive := dialogs.choose_folder(self, self.texts("station_choose_drive"), recall("backup/drive")):
            self._work(
                lambda folder, progress: backups.restore(open_folder(folder), drive, progress),
                lambda done: self._report(
                    self.texts("station_restored", sessions=done.sessions), done.warnings
                ),
            )

    def _collect(self) -> None:
        if place := dialogs.choose_folder(self, self.texts("station_choose_return")):
            self._work(
                lambda folder, progress: collecting.collect(folder, place, progress),
                lambda done: self._report(
                    self.texts("station_collected", sessions=done.sessions, place=done.path), done.warnings
                ),
            )

    def _install(self) -> None:
        if kit := dialogs.choose_folder(self, self.texts("station_choose_kit")):
            self._install_from(kit, None)

    def _install_from(self, source: Path, given: Path | None) -> None:
        current, folder = self.folder, given

        def work(progress: Progress) -> tuple[Path, tuple[str, ...]]:
            nonlocal folder
            folder = given or installs.folder_for(read_kit(source), current)
            done = unpacking.unpack(source, folder, progress)
            try:
                installs.add_to_menu((folder, done.kit))
            except OSError:
                return folder, (
                    *done.notes,
                    "No menu entry could be made. Open Talkbooth by starting the kit.",
                )
            return folder, done.notes

        def done(result: tuple[Path, tuple[str, ...]]) -> None:
            self.folder, notes = result
            self._build()
            self._check()
            self._report(self.texts("station_installed"), notes)

        def failed(error: Exception) -> None:
            # On a full disk, the station that is here must still be able to send its sessions.
            if self.folder is None and folder in installs.installed():
                self.folder = folder
                self._build()
                self._refresh()
            self.complain(error)

        self.host.close()
        self.home.banner.hide()
        self.tasks.run(self.texts("wait"), work, done, failed)

    def _save_diagnostics(self) -> None:
        if place := dialogs.choose_folder(self, self.texts("station_diagnostics")):
            name, folder = f"talkbooth-diagnostics-{datetime.now():%Y%m%d-%H%M%S}.txt", self.folder
            path = durable.unused(place / name)
            self.tasks.run(
                self.texts("wait"),
                lambda _: durable.write_file(
                    path, diagnostics.diagnostics(folder, describe_devices).encode(errors="replace")
                ),
                lambda _: self.home.banner.tell(self.texts("station_diagnosed", place=path)),
            )
