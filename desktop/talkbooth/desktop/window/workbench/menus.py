"""The workbench's menus and shortcuts."""

import functools
import importlib.metadata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu

from talkbooth.desktop.sound.portaudio import describe_devices
from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.preferences import recall
from talkbooth.desktop.window.theme import choose_theme
from talkbooth.desktop.window.widgets.plain import label, literal
from talkbooth.desktop.window.workbench import recent
from talkbooth.desktop.window.workbench.design.page import DesignPage
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.installer.station import diagnostics, installs

if TYPE_CHECKING:
    from talkbooth.desktop.window.workbench.window import Workbench

Key = QKeySequence.StandardKey
_EDITS = (
    ("&Undo", "undo", Key.Undo),
    ("&Redo", "redo", Key.Redo),
    ("Cu&t", "cut", Key.Cut),
    ("&Copy", "copy", Key.Copy),
    ("&Paste", "paste", Key.Paste),
    ("Select &all", "selectAll", Key.SelectAll),
)
_THEMES = {"": "As the &system", "light": "&Light", "dark": "&Dark"}
_ABOUT = (
    "Blind spoken comparisons of voice assistants, run and ranked on your own machine.\n\n"
    "Talkbooth is under the MIT licence. It speaks with Piper, which is under the GNU GPL, and draws with Qt, which "
    "is under the LGPL. The manual is in the docs folder of its source."
)


class Menus:
    def __init__(self, window: "Workbench", pages: Sequence[str]) -> None:
        self._window = window
        bar = window.menuBar()
        file = bar.addMenu("&File")
        self._add(file, "&New study…", window.new_study, Key.New)
        self._add(file, "&Open a study…", window.ask_to_open, Key.Open)
        self._recent = file.addMenu("Open &recent")
        self._recent.aboutToShow.connect(self._list_recent)
        self._add(file, "Try the &demo", window.try_demo)
        self._add(file, "Install a &kit…", window.install_kit)
        file.addSeparator()
        self._save = self._add(
            file, "&Save", lambda: isinstance(window.page, DesignPage) and window.page.save(), Key.Save
        )
        self._of_a_study = [
            self._add(
                file,
                "Show the study's &folder",
                lambda: dialogs.open_outside(window.folder or Path.home()),
            ),
            self._add(file, "&Close the study", window.close_study, "Ctrl+W"),
        ]
        file.addSeparator()
        self._add(file, "&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

        edit = bar.addMenu("&Edit")
        for text, method, keys in _EDITS:
            self._add(edit, text, functools.partial(_on_focused, method), keys)

        view = bar.addMenu("&View")
        for number, title in enumerate(pages, start=1):
            self._of_a_study.append(
                self._add(view, f"&{title}", functools.partial(window.go, title), f"Ctrl+{number}")
            )
        view.addSeparator()
        self._of_a_study.append(self._add(view, "R&efresh", window.refresh, "F5"))
        themes, group = view.addMenu("&Colours"), QActionGroup(window)
        for name, text in _THEMES.items():
            action = group.addAction(self._add(themes, text, functools.partial(self._choose_theme, name)))
            action.setCheckable(True)
            action.setChecked(recall("window/theme") == name)

        help_ = bar.addMenu("&Help")
        self._add(help_, "Add Talkbooth to the computer's &menu", self._add_to_menu)
        self._add(help_, "&Diagnostics", self._diagnose)
        self._add(help_, "&About Talkbooth", self._about).setMenuRole(QAction.MenuRole.AboutRole)

    def follow(self, page: WorkbenchPage | None) -> None:
        self._save.setEnabled(isinstance(page, DesignPage))
        for action in self._of_a_study:
            action.setEnabled(page is not None)

    def _add(self, menu: QMenu, text: str, act: Callable[[], object], keys: Key | str = "") -> QAction:
        action = menu.addAction(text)
        action.setShortcut(QKeySequence(keys))
        action.triggered.connect(lambda: act())
        return action

    def _list_recent(self) -> None:
        self._recent.clear()
        for folder in recent.studies():
            text = literal(f"{recent.title_of(folder)}  ({folder})")
            self._add(self._recent, text, functools.partial(self._window.open_study, folder))
        if self._recent.isEmpty():
            self._recent.addAction("None yet").setEnabled(False)

    def _choose_theme(self, name: str) -> None:
        choose_theme(name)
        self._window.restyle()

    def _add_to_menu(self) -> None:
        installs.add_to_menu()
        self._window.tell("Talkbooth is now in this computer's menu.")

    def _diagnose(self) -> None:
        window = self._window
        if window.is_free():
            window.tasks.run(
                "Looking at this computer",
                lambda _: diagnostics.diagnostics(None, describe_devices),
                lambda text: dialogs.tell(window, "Diagnostics", text),
            )

    def _about(self) -> None:
        title = f"Talkbooth {importlib.metadata.version('talkbooth')}"
        dialogs.Dialog(self._window, title, label(_ABOUT), yes="Close", no=None).ask()


def _on_focused(method: str) -> None:
    """Or else on the nearest widget around it that has this method."""
    widget = QApplication.focusWidget()
    while widget and not hasattr(widget, method):
        widget = widget.parentWidget()
    if widget:
        getattr(widget, method)()
