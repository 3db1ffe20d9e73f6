"""A figure of small panels, each with a row for every system."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from matplotlib.figure import Figure as Canvas

from talkbooth.study.reporting.document import Label
from talkbooth.study.reporting.report.drawing import ACCENT, CONTRAST, INK, SOFT

_ACROSS = 3
_DASHES = (":", "--")


@dataclass(frozen=True)
class FigurePanel:
    """`rows` hold a value and its interval, by name. `marks` are lines to compare with, such as chance.

    With no `span`, the axis fits the values and has a line at zero.
    """

    title: str
    rows: Mapping[str, tuple[float, float | None, float | None]]
    span: tuple[float, float] | None = None
    marks: Mapping[str, float] = field(default_factory=dict)
    unit: str = ""


def height_for(panels: Sequence[FigurePanel]) -> float:
    frame = 0.9 if panels[0].unit else 0.75
    return 0.3 + math.ceil(len(panels) / _ACROSS) * (frame + 0.26 * len(_names(panels)))


def draw(
    canvas: Canvas, label: Label, panels: Sequence[FigurePanel], unit: str, order: Sequence[str] = ()
) -> None:
    """The rows are in this `order`, or else as the panels first give them."""
    names, across = order or _names(panels), min(len(panels), _ACROSS)
    marks = list(dict.fromkeys(name for panel in panels for name in panel.marks))
    grid = canvas.subplots(math.ceil(len(panels) / across), across, squeeze=False, sharey=True)
    keys = {}
    alike = not any(panel.span or panel.unit for panel in panels)
    for axes in grid.flat[len(panels) :]:
        axes.set_axis_off()
    for axes, panel in zip(grid.flat, panels, strict=False):
        if alike and axes is not grid[0, 0]:
            axes.sharex(grid[0, 0])
        axes.set_title(label(panel.title), loc="left", fontsize=9, color=INK)
        axes.set_yticks(range(len(names)), [label(name) for name in names])
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.set_xlabel(panel.unit, fontsize=8)
        axes.grid(axis="x")
        if panel.span:
            margin = 0.05 * (panel.span[1] - panel.span[0])
            axes.set_xlim(panel.span[0] - margin, panel.span[1] + margin)
        else:
            axes.axvline(0, color=SOFT, linewidth=0.6)
        for name, place in panel.marks.items():
            keys[name] = axes.axvline(
                place, color=CONTRAST, linewidth=1, linestyle=_DASHES[marks.index(name)]
            )
        for name, (value, low, high) in panel.rows.items():
            y = names.index(name)
            if low is not None and high is not None:
                axes.plot([low, high], [y, y], color=ACCENT, linewidth=1.8, solid_capstyle="round")
            axes.plot(value, y, "o", color=ACCENT, markersize=6)
    canvas.supxlabel(unit, fontsize=9, color=SOFT)
    if keys:
        canvas.legend(keys.values(), keys, loc="outside right center")


def _names(panels: Sequence[FigurePanel]) -> list[str]:
    return list(dict.fromkeys(name for panel in panels for name in panel.rows))
