"""The menus that are the same whichever study is open."""

import functools
import importlib.metadata
from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from talkbooth.desktop.sound.portaudio import describe_devices
from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.manual import Manual
from talkbooth.desktop.window.preferences import recall
from talkbooth.desktop.window.theme import choose_theme
from talkbooth.desktop.window.widgets.plain import label, literal
from talkbooth.desktop.window.workbench import recent
from talkbooth.desktop.window.workbench.page import PageHost
from talkbooth.installer.station import diagnostics, installs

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
    "is under the LGPL."
)


def add_action(menu: QMenu, text: str, act: Callable[[], object], keys: Key | str = "") -> QAction:
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(keys))
    action.triggered.connect(lambda: act())
    return action


def fill_edit(menu: QMenu) -> None:
    for text, method, keys in _EDITS:
        add_action(menu, text, functools.partial(_on_focused, method), keys)


def fill_recent(menu: QMenu, open_study: Callable[[Path], object]) -> None:
    menu.clear()
    for folder in recent.studies():
        add_action(
            menu, literal(f"{recent.title_of(folder)}  ({folder})"), functools.partial(open_study, folder)
        )
    if menu.isEmpty():
        menu.addAction("None yet").setEnabled(False)


def fill_colours(menu: QMenu, restyle: Callable[[], object]) -> None:
    def choose(name: str) -> None:
        choose_theme(name)
        restyle()

    group = QActionGroup(menu)
    for name, text in _THEMES.items():
        action = group.addAction(add_action(menu, text, functools.partial(choose, name)))
        action.setCheckable(True)
        action.setChecked(recall("window/theme") == name)


def fill_help(menu: QMenu, window: QWidget, workbench: PageHost) -> None:
    def add_to_menu() -> None:
        installs.add_to_menu()
        workbench.tell("Talkbooth is now in this computer's menu.")

    def diagnose() -> None:
        if workbench.is_free():
            workbench.tasks.run(
                "Looking at this computer",
                lambda _: diagnostics.diagnostics(None, describe_devices),
                lambda text: dialogs.tell(window, "Diagnostics", text),
            )

    def about() -> None:
        title = f"Talkbooth {importlib.metadata.version('talkbooth')}"
        dialogs.Dialog(window, title, label(_ABOUT), yes="Close", no=None).ask()

    add_action(menu, "The &manual", lambda: Manual(window).show(), "F1")
    add_action(menu, "Add Talkbooth to the &computer's menu", add_to_menu)
    add_action(menu, "&Diagnostics", diagnose)
    add_action(menu, "&About Talkbooth", about).setMenuRole(QAction.MenuRole.AboutRole)


def _on_focused(method: str) -> None:
    """Or else on the nearest widget around it that has this method."""
    widget = QApplication.focusWidget()
    while widget and not hasattr(widget, method):
        widget = widget.parentWidget()
    if widget:
        getattr(widget, method)()
