"""Colours, light and dark, and sizes that follow the window."""

import functools
import os
import re
import string
import tomllib
from importlib.resources import files

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QWidget


@functools.cache
def _resource(name: str) -> str:
    return files("talkbooth.resources").joinpath(name).read_text(encoding="utf-8")


@functools.cache
def _palettes() -> dict[str, dict[str, str]]:
    return tomllib.loads(_resource("theme.toml"))


def _colours() -> dict[str, str]:
    dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    chosen = _palettes().get(os.environ.get("TALKBOOTH_THEME", ""))
    return chosen or _palettes()["dark" if dark else "light"]


def colour(name: str) -> QColor:
    return QColor(_colours()[name])


def scale_of(window: QWidget) -> float:
    """1 at 1366x768. In steps, so that dragging a window's edge does not restyle it at every pixel."""
    return max(0.5, min(1.6, round(20 * min(window.width() / 1366, window.height() / 768)) / 20))


def apply_theme(window: QWidget, scale: float) -> None:
    sheet = string.Template(_resource("theme.qss")).substitute(_colours())
    sheet = re.sub(r"\b(\d+)u\b", lambda size: f"{max(1, int(int(size[1]) * scale))}px", sheet)
    if sheet != window.styleSheet():
        palette = QGuiApplication.palette()
        palette.setColor(QPalette.ColorRole.PlaceholderText, colour("soft"))
        QGuiApplication.setPalette(palette)
        window.setStyleSheet(sheet)


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Set a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
