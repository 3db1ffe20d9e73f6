"""Figures as SVG and PDF, in one style, with fonts for whatever script a name is in."""

import contextlib
import io
import logging
import textwrap
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from matplotlib import font_manager, style
from matplotlib.figure import Figure as Canvas

from talkbooth.study.base.fonts import drawn_by, plain_fonts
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


class Painted(NamedTuple):
    svg: bytes
    pdf: bytes


class Painter:
    """`stand_ins` are the names so far that no installed font can draw, with what a PDF says in their place.

    An SVG keeps them, as it holds its text as text and its reader may have the font.
    """

    def __init__(self, systems: Iterable[str], *, simulated: bool) -> None:
        self._simulated = simulated
        installed = set(font_manager.get_font_names())
        self._families = [family for family in _FAMILIES if family in installed]
        self._fonts: list[str] = [font_manager.findfont(family) for family in self._families]
        self.stand_ins: dict[str, str] = {}
        self._find_fonts(systems, "System")

    def paint(self, figure: Figure) -> Painted:
        """Laying a figure out takes longer than saving it, so both formats share that where they can."""
        words: list[str] = []

        def noted(text: str) -> str:
            words.append(text)
            return _tidy(text)

        with self._style():
            canvas = self._drawn(figure, noted)
        found_more = self._find_fonts(words, "Label")
        with self._style():
            canvas = self._drawn(figure, _tidy) if found_more else canvas
            svg = _saved(canvas, "svg", dict.fromkeys(("Date", "Creator", "Format", "Type")))
            if not self.stand_ins.keys().isdisjoint(words):
                canvas = self._drawn(figure, lambda text: self.stand_ins.get(text) or _tidy(text))
            return Painted(svg, _saved(canvas, "pdf", {"Title": figure.title, "CreationDate": None}))

    def _find_fonts(self, names: Iterable[str], kind: str) -> bool:
        """Whether these names need a font that was not in use."""
        new = {name: set(_tidy(name)) - {"\n"} for name in names if name not in self.stand_ins}
        lacking, before = set().union(*new.values()), len(self._fonts)
        for path in self._fonts:
            lacking -= drawn_by(path, lacking)
        for path, family in plain_fonts() if lacking else ():
            if found := lacking and drawn_by(path, lacking):
                font_manager.fontManager.addfont(path)
                self._families.append(family)
                self._fonts.append(path)
                lacking -= found
        for name in (name for name, characters in new.items() if characters & lacking):
            self.stand_ins[name] = f"{kind} {len(self.stand_ins) + 1}"
        return len(self._fonts) > before

    def _drawn(self, figure: Figure, label: Label) -> Canvas:
        height = figure.height + _BANNER if self._simulated else figure.height
        canvas = Canvas(figsize=(WIDTH, height), layout="constrained")
        figure.draw(canvas, label)
        if self._simulated:
            canvas.suptitle(SIMULATED, color=ALERT, fontsize=9, fontweight="bold")
        return canvas

    @contextlib.contextmanager
    def _style(self) -> Iterator[None]:
        fonts: dict[str, Any] = {
            "font.family": [*self._families, "sans-serif"],
            "font.sans-serif": ["Arial", "DejaVu Sans"],
            # Publishers prefer TrueType, but Matplotlib passes off any font as that, and many CJK fonts are not.
            "pdf.fonttype": 42 if set(self._families) <= set(_FAMILIES) else 3,
        }
        with style.context(["default", _STYLE, fonts]), _quiet_fonts(), warnings.catch_warnings():
            if self.stand_ins:
                warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not")
            yield


def _saved(canvas: Canvas, kind: str, metadata: dict[str, Any]) -> bytes:
    """The canvas then keeps its layout."""
    data = io.BytesIO()
    canvas.savefig(data, format=kind, metadata=metadata)
    canvas.set_layout_engine(None)
    return data.getvalue()


def _tidy(text: str) -> str:
    """At most two short lines, so that a long name leaves room for the data."""
    plain = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn", "Zl", "Zp") else c for c in text)
    width = 14 if any(unicodedata.east_asian_width(c) == "W" for c in plain) else 26
    lines = textwrap.wrap(plain, width)
    # Versions of one system differ at the end of their names.
    return "\n".join(lines if len(lines) <= 2 else [lines[0], f"…{plain.strip()[1 - width :]}"])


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
