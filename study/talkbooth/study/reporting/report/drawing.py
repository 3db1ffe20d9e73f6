"""Figures as SVG and PDF, in one style, with fonts for whatever script a name is in."""

import contextlib
import functools
import io
import logging
import re
import textwrap
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from matplotlib import font_manager, style
from matplotlib.figure import Figure as Canvas
from matplotlib.ft2font import FT2Font

from talkbooth.study.reporting.document import SIMULATED, Figure, Label

WIDTH = 6.9
INK, SOFT, LINE, FAINT = "#1d2228", "#5b636d", "#d5d3cb", "#f1f0eb"
ACCENT, CONTRAST, ALERT = "#1f6f66", "#b85a00", "#b3261e"
_BANNER = 0.26
# The first two have the same widths, so a figure laid out with one can be shown with the other.
_FAMILIES = ("Arial", "Liberation Sans", "DejaVu Sans")
_STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "talkbooth",
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": SOFT,
    "axes.linewidth": 0.6,
    "axes.labelcolor": SOFT,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": "#e9e7e1",
    "grid.linewidth": 0.6,
    "xtick.color": SOFT,
    "xtick.major.width": 0.6,
    "ytick.major.size": 0,
    "ytick.major.pad": 8,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
}


class Painter:
    """`stand_ins` are the names that no installed font can draw, with what a PDF says in their place.

    An SVG keeps them, as it holds its text as text and its reader may have the font.
    """

    def __init__(self, systems: Iterable[str], others: Iterable[str] = (), *, simulated: bool) -> None:
        self._simulated = simulated
        kinds = dict.fromkeys(systems, "System")
        names = list(dict.fromkeys([*kinds, *others]))
        installed = set(font_manager.get_font_names())
        self._families = [family for family in _FAMILIES if family in installed]
        lacking = set("".join(map(_tidy, names))) - {"\n"}
        for family in self._families:
            lacking -= _drawn_by(font_manager.findfont(family), lacking)
        for path, family in _plain_fonts() if lacking else ():
            if found := _drawn_by(path, lacking):
                font_manager.fontManager.addfont(path)
                self._families.append(family)
                lacking -= found
            if not lacking:
                break
        undrawn = (name for name in names if lacking & set(_tidy(name)))
        self.stand_ins = {
            name: f"{kinds.get(name, 'Label')} {number}" for number, name in enumerate(undrawn, 1)
        }

    def svg(self, figure: Figure) -> bytes:
        with warnings.catch_warnings():
            if self.stand_ins:
                warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not")
            metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            return self._save(figure, "svg", _tidy, metadata, ["sans-serif"])

    def pdf(self, figure: Figure) -> bytes:
        def label(text: str) -> str:
            return self.stand_ins.get(text) or _tidy(text)

        return self._save(figure, "pdf", label, {"Title": figure.title, "CreationDate": None}, [])

    def _save(self, figure: Figure, kind: str, label: Label, metadata: Any, generic: list[str]) -> bytes:
        fonts: dict[str, Any] = {
            "font.family": [*self._families, *generic],
            "font.sans-serif": ["Arial", "DejaVu Sans"],
            # Publishers prefer TrueType, but Matplotlib passes off any font as that, and many CJK fonts are not.
            "pdf.fonttype": 42 if set(self._families) <= set(_FAMILIES) else 3,
        }
        data = io.BytesIO()
        with style.context(["default", _STYLE, fonts]), _quiet_fonts():
            height = figure.height + _BANNER * self._simulated
            canvas = Canvas(figsize=(WIDTH, height), layout="constrained")
            figure.draw(canvas, label)
            if self._simulated:
                canvas.suptitle(SIMULATED, color=ALERT, fontsize=9, fontweight="bold")
            canvas.savefig(data, format=kind, metadata=metadata)
        return data.getvalue()


def words_in(figures: Iterable[Figure]) -> list[str]:
    """All the users' text that these figures would draw."""
    words: list[str] = []

    def note(text: str) -> str:
        words.append(text)
        return ""

    for figure in figures:
        figure.draw(Canvas(layout="constrained"), note)
    return words


def _tidy(text: str) -> str:
    """At most two short lines, so that a long name leaves room for the data."""
    plain = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn", "Zl", "Zp") else c for c in text)
    width = 14 if any(unicodedata.east_asian_width(c) == "W" for c in plain) else 26
    lines = textwrap.wrap(plain, width)
    # Versions of one system differ at the end of their names.
    return "\n".join(lines if len(lines) <= 2 else [lines[0], f"…{plain.strip()[1 - width :]}"])


def _drawn_by(path: str, characters: set[str]) -> set[str]:
    font = FT2Font(path)
    return {character for character in characters if font.get_char_index(ord(character))}


@functools.cache
def _plain_fonts() -> list[tuple[str, str]]:
    """Paths and families, upright sans first. Matplotlib's own list misses fonts installed since it was made."""
    found = []
    for path in font_manager.findSystemFonts():
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            font = FT2Font(path)
            # A PDF cannot hold colour emoji, and a font of last resort draws only boxes.
            if font.scalable and not re.search(
                "colou?r ?emoji|last ?resort", font.family_name, re.IGNORECASE
            ):
                plain = font.style_name in ("Regular", "Book", "Normal", "Medium")
                found.append((not plain, "Sans" not in font.family_name, path, font.family_name))
    return [(path, family) for *_, path, family in sorted(found)]


@contextlib.contextmanager
def _quiet_fonts() -> Iterator[None]:
    """Embedding a font logs each of its tables that a PDF has no use for, and each weight that it lacks."""
    loggers = {each: each.level for each in map(logging.getLogger, ("fontTools", "matplotlib.font_manager"))}
    try:
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        yield
    finally:
        for logger, level in loggers.items():
            logger.setLevel(level)
