"""Colours, light and dark, and two looks: a session's, which follows its window's size, and a compact one."""

import functools
import os
import re
import string
import tomllib
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QIcon, QPalette
from PySide6.QtWidgets import QWidget

from talkbooth.desktop.window.preferences import recall, remember
from talkbooth.study.base.fonts import bundled_fonts

COMPACT_SCALE = 0.7
VARIABLE = "TALKBOOTH_THEME"
_FOLDER = files("talkbooth.resources").joinpath("theme")
_Role = QPalette.ColorRole
_ROLES = {
    "page": (_Role.Window,),
    "card": (_Role.Base, _Role.Button, _Role.ToolTipBase),
    "faint": (_Role.AlternateBase,),
    "text": (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText),
    "soft": (_Role.PlaceholderText,),
    "accent": (_Role.Highlight, _Role.Link),
    "on_accent": (_Role.HighlightedText,),
}


@functools.cache
def _resource(name: str) -> str:
    return _FOLDER.joinpath(name).read_text(encoding="utf-8")


@functools.cache
def _palettes() -> dict[str, dict[str, str]]:
    return tomllib.loads(_resource("colours.toml"))


@functools.cache
def _preferred() -> str:
    return recall("window/theme")


def choose_theme(name: str) -> None:
    """light, dark, or nothing for the system's."""
    remember("window/theme", name)
    _preferred.cache_clear()


def _colours() -> dict[str, str]:
    dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    chosen = _palettes().get(os.environ.get(VARIABLE) or _preferred())
    return chosen or _palettes()["dark" if dark else "light"]


def colour(name: str) -> QColor:
    return QColor(_colours()[name])


def icon() -> QIcon:
    return QIcon(str(files("talkbooth.resources").joinpath("icon.svg")))


def use_bundled_font() -> None:
    families = [
        family
        for path in bundled_fonts()
        for family in QFontDatabase.applicationFontFamilies(QFontDatabase.addApplicationFont(str(path)))
    ]
    if families:
        QGuiApplication.setFont(QFont(families))


def scale_of(window: QWidget) -> float:
    """1 at 1366x768. In steps, so that dragging a window's edge does not restyle it at every pixel."""
    return max(0.5, min(1.6, round(20 * min(window.width() / 1366, window.height() / 768)) / 20))


def apply_theme(window: QWidget, scale: float) -> None:
    _apply(window, _resource("session.qss"), scale)


def apply_compact_theme(window: QWidget) -> None:
    _apply(window, _resource("session.qss") + _resource("compact.qss"), COMPACT_SCALE)


def _apply(window: QWidget, template: str, scale: float) -> None:
    sheet = re.sub(r"\b(\d+)u\b", lambda size: f"{max(1, int(int(size[1]) * scale))}px", template)
    sheet = string.Template(sheet).substitute(
        _colours(), folder=Path(str(_FOLDER)).as_posix().replace('"', r"\"")
    )
    if sheet != window.styleSheet():
        palette = QGuiApplication.palette()
        for name, roles in _ROLES.items():
            for role in roles:
                palette.setColor(role, colour(name))
        QGuiApplication.setPalette(palette)
        window.setStyleSheet(sheet)


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Set a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
