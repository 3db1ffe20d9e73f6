"""The workbench's window: the welcome, or one study with its pages."""

import dataclasses
import functools
import logging
from pathlib import Path

from PySide6.QtCore import QByteArray
from PySide6.QtGui import QAction, QCloseEvent
from PySide6.QtWidgets import QListWidget, QStackedWidget, QWidget

from talkbooth.desktop.errors import in_words
from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.base_window import BaseWindow
from talkbooth.desktop.window.preferences import preferences, recall, remember
from talkbooth.desktop.window.remedies import with_remedies
from talkbooth.desktop.window.session.host import Equipment
from talkbooth.desktop.window.session.window import Launch
from talkbooth.desktop.window.station.window import StationWindow
from talkbooth.desktop.window.widgets.banner import Banner, Offer, Tone
from talkbooth.desktop.window.widgets.plain import boxed, button, column, label, row
from talkbooth.desktop.window.workbench import backup, menus, recent
from talkbooth.desktop.window.workbench.benchmarks import BenchmarksPage
from talkbooth.desktop.window.workbench.design.page import DesignPage
from talkbooth.desktop.window.workbench.field import FieldPage
from talkbooth.desktop.window.workbench.menus import Key, add_action
from talkbooth.desktop.window.workbench.models import ModelsPage
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.desktop.window.workbench.results.page import ResultsPage
from talkbooth.desktop.window.workbench.sessions import SessionsPage
from talkbooth.desktop.window.workbench.welcome import Welcome, ask_for_new_study
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store import Store
from talkbooth.installer import lab_backup
from talkbooth.installer.station import diagnostics
from talkbooth.resources.errors import UserError
from talkbooth.resources.progress import CANCELLED, Progress
from talkbooth.study.lifecycle.station import FILE_NAME as STATION_FILE
from talkbooth.study.lifecycle.study_folder import open_demo, open_folder
from talkbooth.study.responses.loading import fetch_missing, models_of

PAGES: tuple[type[WorkbenchPage], ...] = (
    DesignPage,
    ModelsPage,
    SessionsPage,
    ResultsPage,
    FieldPage,
    BenchmarksPage,
)
SIDE_WIDTH = 176


class Workbench(BaseWindow):
    def __init__(self, equipment: Equipment) -> None:
        super().__init__(equipment)
        self.folder: Path | None = None
        self.pages: dict[str, WorkbenchPage] = {}
        self.station: StationWindow | None = None
        self.banner = Banner()
        self.welcome = Welcome(self.try_demo, self.new_study, self.ask_to_open, self.install_kit)
        self._stack, self._title = QStackedWidget(), label(role="heading")
        self._stack.addWidget(self.welcome)
        self.navigation = QListWidget()
        self.navigation.setObjectName("pages")
        self.navigation.setAccessibleName("Pages")
        self.navigation.addItems([page.TITLE for page in PAGES])
        # Without a current row, the list would choose one when it gets the focus.
        self.navigation.setCurrentRow(0)
        self._side = boxed(
            column(self._title, self.navigation, button("All studies", self.close_study)), "side", 14
        )
        self._side.setFixedWidth(SIDE_WIDTH)
        main = boxed(column(self.banner, self._stack, spacing=12), "page", 18)
        self.set_body(boxed(row(self._side, main, spacing=0)))
        self._add_menus()

        self.navigation.currentTextChanged.connect(self.go)
        self.welcome.chosen.connect(self.open_study)
        self.tasks.busy_changed.connect(lambda busy: self.banner.hide() if busy else self.refresh())
        self.tasks.cancelled.connect(lambda: self.tell(CANCELLED, "note"))
        self.host.returned.connect(self._after_sessions)
        if isinstance(stored := preferences().value("window/geometry"), QByteArray):
            self.setProperty("placed", self.restoreGeometry(stored))
        self._show_welcome()

    @property
    def page(self) -> WorkbenchPage | None:
        return page if isinstance(page := self._stack.currentWidget(), WorkbenchPage) else None

    def tell(self, text: str, tone: Tone = "good", offer: Offer | None = None) -> None:
        self.banner.tell(text, tone, offer)

    def complain(self, error: Exception) -> None:
        words = with_remedies(error.problems) if isinstance(error, UserError) else in_words(error)
        if words is None:
            logging.getLogger(__name__).error("Talkbooth failed.", exc_info=error)
            diagnostics.record_fault(error)
            words = f"Talkbooth failed ({type(error).__name__}: {error}). What was recorded is safe."
        elsewhere = isinstance(error, ModelError) and self.page and not isinstance(self.page, ModelsPage)
        self.tell(words, "bad", ("Go to Models", lambda: self.go(ModelsPage.TITLE)) if elsewhere else None)

    def is_free(self) -> bool:
        if self.tasks.busy:
            self.tell("Wait for the work at the bottom of the window, or cancel it.", "note")
        return not self.tasks.busy

    def refresh(self) -> None:
        if self.folder and self.page:
            title = recent.title_of(self.folder)
            self._title.setText(title)
            self.setWindowTitle(f"{title} – Talkbooth")
            self.page.refresh()

    def go(self, title: str) -> None:
        if self.folder is None or (self.page and title == self.page.TITLE):
            return
        if self.page is None or self.page.may_leave():
            if title not in self.pages:
                self.pages[title] = next(page for page in PAGES if title == page.TITLE)(self, self.folder)
                self._stack.addWidget(self.pages[title])
            self._show(self.pages[title])
            remember("window/page", title)
            self.refresh()
        else:
            self._mark_page()

    def open_study(self, path: Path, page: str | None = None) -> None:
        def show(folder: Path) -> None:
            if (folder / STATION_FILE).exists():
                self._hand_over(folder, None)
                return
            self.folder = folder.absolute()
            recent.note(self.folder)
            last = recall("window/page")
            self.go(page or (last if last in (each.TITLE for each in PAGES) else DesignPage.TITLE))

        if self.close_study():
            self.tasks.run("Opening the study", lambda _: open_folder(path), show)

    def close_study(self) -> bool:
        if not self.is_free() or (self.page and not self.page.may_leave()):
            return False
        self._show_welcome()
        for page in self.pages.values():
            self._stack.removeWidget(page)
            page.deleteLater()
        self.pages.clear()
        return True

    def new_study(self) -> None:
        if self.is_free() and (folder := ask_for_new_study(self)):
            self.open_study(folder, DesignPage.TITLE)

    def ask_to_open(self) -> None:
        if folder := dialogs.choose_folder(self, "Choose a study's folder", recall("folders/studies")):
            self.open_study(folder)

    def install_kit(self) -> None:
        if (kit := dialogs.choose_folder(self, "Choose the kit's folder")) and self.close_study():
            self._hand_over(None, kit)

    def restore_backup(self) -> None:
        def done(made: lab_backup.LabBackup) -> None:
            dialogs.tell(
                self, "The backup is restored", "\n".join([f"Sessions: {made.sessions:,}.", *made.warnings])
            )
            self.open_study(made.folder, SessionsPage.TITLE)

        if self.is_free() and (asked := backup.ask_what_to_restore(self)):
            self.tasks.run("Restoring", lambda progress: lab_backup.restore(*asked, progress), done)

    def try_demo(self) -> None:
        def prepare(progress: Progress) -> Launch:
            study = open_demo()
            recent.note(study.folder)
            fetch_missing(Store(), models_of(study), progress)
            return dataclasses.replace(self.equipment.launch(study), demo=True)

        if self.close_study():
            self.tasks.run("Getting the demo ready", prepare, self.host.open)

    def closeEvent(self, event: QCloseEvent) -> None:
        question = "Quitting cancels it. Nothing that is recorded is lost."
        if (self.page and not self.page.may_leave()) or (
            self.tasks.busy and not dialogs.confirm(self, "Work is under way", question, "Quit")
        ):
            event.ignore()
            return
        preferences().setValue("window/geometry", self.saveGeometry())
        self.shut_down()

    def _add_menus(self) -> None:
        file, edit, view, help_ = map(self.menuBar().addMenu, ("&File", "&Edit", "&View", "&Help"))
        add_action(file, "&New study…", self.new_study, Key.New)
        add_action(file, "&Open a study…", self.ask_to_open, Key.Open)
        recents = file.addMenu("Open &recent")
        recents.aboutToShow.connect(lambda: menus.fill_recent(recents, self.open_study))
        add_action(file, "Try the &demo", self.try_demo)
        add_action(file, "Restore a &backup…", self.restore_backup)
        add_action(file, "Install a &kit…", self.install_kit)
        file.addSeparator()
        self._save = add_action(
            file, "&Save", lambda: isinstance(self.page, DesignPage) and self.page.save(), Key.Save
        )
        self._study_actions = [
            add_action(
                file, "Show the study's &folder", lambda: dialogs.open_outside(self.folder or Path.home())
            ),
            add_action(file, "&Close the study", self.close_study, "Ctrl+W"),
        ]
        file.addSeparator()
        add_action(file, "&Quit", self.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)
        for number, page in enumerate(PAGES, start=1):
            go = functools.partial(self.go, page.TITLE)
            self._study_actions.append(add_action(view, f"&{page.TITLE}", go, f"Ctrl+{number}"))
        view.addSeparator()
        self._study_actions.append(add_action(view, "R&efresh", self.refresh, "F5"))
        menus.fill_edit(edit)
        menus.fill_colours(view.addMenu("&Colours"), self.restyle)
        menus.fill_help(help_, self, self)

    def _show(self, widget: QWidget) -> None:
        self.banner.hide()
        self._side.setVisible(widget is not self.welcome)
        self._stack.setCurrentWidget(widget)
        self._save.setEnabled(isinstance(widget, DesignPage))
        for action in self._study_actions:
            action.setEnabled(widget is not self.welcome)
        self._mark_page()
        (self.navigation if self.page else self.welcome.recent).setFocus()

    def _mark_page(self) -> None:
        if self.page:
            self.navigation.setCurrentRow(PAGES.index(type(self.page)))

    def _show_welcome(self) -> None:
        self.folder = None
        self.setWindowTitle("Talkbooth")
        self.welcome.show_recent(recent.studies())
        self._show(self.welcome)

    def _after_sessions(self) -> None:
        self.host.close()
        if self.folder is None:
            self._show_welcome()
        self.refresh()
        if isinstance(self.page, SessionsPage):
            self.page.remind("The sessions are stored on this computer. Back them up to a second drive.")

    def _hand_over(self, folder: Path | None, kit: Path | None) -> None:
        """A station's folder never opens in the workbench, which would show its standings."""
        self.station = StationWindow(folder, kit, self.equipment)
        self.station.setGeometry(self.geometry())
        self.station.show()
        self.close()
