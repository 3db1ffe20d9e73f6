"""The kinds of figure. Each function draws on an empty canvas."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure as Canvas
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from talkbooth.ranking import ModelScore, Ranking
from talkbooth.study.base.wording import interval, number
from talkbooth.study.reporting.document import Label
from talkbooth.study.reporting.report.drawing import ACCENT, CONTRAST, FAINT, INK, LINE, SOFT

_SCORE = "Bradley–Terry score (log-odds), with its 95% interval"
# From 50 steps on, Matplotlib would draw the colour bar as a bitmap.
_SHARES = LinearSegmentedColormap.from_list("shares", [CONTRAST, "#f1f0eb", ACCENT], N=41)
_COLOURS = (ACCENT, CONTRAST, "#3b5ba5", "#8a3f8f", SOFT, "#9a8400", "#c2456d")
_PALE = "#a5cbc5"
_MOST_ANNOTATED = 12
# The characters that fit above the matrix. Past that, its columns go by number.
_NAMES_ACROSS = 78


def height_for(rows: int) -> float:
    return 0.7 + 0.34 * rows


def _rows(axes: Axes, labels: Sequence[str], unit: str) -> None:
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.set_xlabel(unit)
    axes.grid(axis="x")


def _whisker(axes: Axes, y: float, values: tuple[float, float, float], colour: str, *, hollow: bool) -> None:
    value, low, high = values
    axes.plot([low, high], [y, y], color=colour, linewidth=1.8, solid_capstyle="round")
    marker = "o" if colour == ACCENT else "s"
    axes.plot(value, y, marker, color=colour, markersize=6, markerfacecolor="white" if hollow else colour)


def _beside(axes: Axes, y: float, text: str, width: int = 98) -> None:
    """Flush right, in a column `width` points wide."""
    place: dict[str, Any] = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
    axes.annotate(text, (1, y), (width, 0), ha="right", va="center", color=SOFT, fontsize=8.5, **place)


def scores(canvas: Canvas, label: Label, ranking: Ranking, other: tuple[str, Ranking] | None = None) -> None:
    """Groups that never met get a panel each, so that no order is suggested between them."""
    groups = [list(models) for _, models in itertools.groupby(ranking.models, lambda model: model.group)]
    panels = canvas.subplots(len(groups), squeeze=False, height_ratios=[len(group) for group in groups])
    beside: Mapping[str, ModelScore] = {model.name: model for model in other[1].models} if other else {}
    for (axes,), models in zip(panels, groups, strict=True):
        _rows(axes, [label(model.name) for model in models], _SCORE if models is groups[-1] else "")
        axes.axvline(0, color=SOFT, linewidth=0.6)
        if len(groups) > 1:
            axes.set_title(f"Group {models[0].group}", loc="left", fontsize=9, color=SOFT)
        for y, model in enumerate(models):
            shift = 0.16 if other else 0
            _whisker(axes, y - shift, (model.score, model.low, model.high), ACCENT, hollow=model.provisional)
            if held := beside.get(model.name):
                _whisker(
                    axes, y + shift, (held.score, held.low, held.high), CONTRAST, hollow=held.provisional
                )
            if not other:
                _beside(axes, y, f"{number(model.score)}  ({interval(model.low, model.high)})")
    if other:
        for marker, colour, words in (("o-", ACCENT, "As voted"), ("s-", CONTRAST, other[0])):
            panels[-1, 0].plot([], [], marker, color=colour, label=words)
        canvas.legend(loc="outside lower right", ncols=2)


def estimates(canvas: Canvas, rows: Sequence[tuple[str, float, float, float, bool]], unit: str) -> None:
    """Each row is a name, a value, its interval, and whether it is provisional."""
    axes = canvas.subplots()
    _rows(axes, [row[0] for row in rows], unit)
    axes.axvline(0, color=SOFT, linewidth=0.6)
    for y, (_, value, low, high, provisional) in enumerate(rows):
        _whisker(axes, y, (value, low, high), ACCENT, hollow=provisional)
        _beside(axes, y, f"{number(value)}  ({interval(low, high)})")


def win_matrix(canvas: Canvas, label: Label, ranking: Ranking) -> None:
    places = {model.name: place for place, model in enumerate(ranking.models)}
    size, axes = len(places), canvas.subplots()
    shares, votes = np.full((size, size), np.nan), np.zeros((size, size), int)
    for pair in ranking.pairs:
        row, column, total = places[pair.first], places[pair.second], pair.wins + pair.ties + pair.losses
        shares[row, column] = (pair.wins + pair.ties / 2) / total
        shares[column, row] = 1 - shares[row, column]
        votes[row, column] = votes[column, row] = total
    edges = np.arange(size + 1) - 0.5
    mesh = axes.pcolormesh(
        edges,
        edges,
        100 * shares,
        cmap=_SHARES,
        vmin=0,
        vmax=100,
        edgecolors="white",
        linewidth=12 / max(size, 6),
    )
    for row, column in itertools.product(range(size), repeat=2):
        share, centred = shares[row, column], {"ha": "center", "va": "center"}
        if np.isnan(share):
            axes.text(column, row, "·" if row == column else "–", centred, color=SOFT)
        elif size <= _MOST_ANNOTATED:
            colour, (large, small) = (
                "white" if abs(share - 0.5) > 0.36 else INK,
                (10, 7) if size < 9 else (8, 6),
            )
            axes.text(column, row - 0.12, f"{share:.0%}", centred, color=colour, fontsize=large)
            axes.text(
                column, row + 0.22, f"n = {votes[row, column]:,}", centred, color=colour, fontsize=small
            )
    names = headings = [label(name) for name in places]
    if max(size, 4) * max(len(line) for name in names for line in name.split("\n")) > _NAMES_ACROSS:
        headings = [str(place) for place in range(1, size + 1)]
        names = [f"{name}  ({heading})" for name, heading in zip(names, headings, strict=True)]
    points = 9 if size <= 16 else 7 if size <= 25 else 5
    axes.tick_params(length=0, labeltop=True, labelbottom=False, pad=6)
    axes.set_xticks(range(size), headings, fontsize=points - 0.5, color=INK)
    axes.set_yticks(range(size), names, fontsize=points)
    axes.spines["bottom"].set_visible(False)
    axes.invert_yaxis()
    if size < 4:
        axes.set_box_aspect(0.45)
    if size > _MOST_ANNOTATED:
        canvas.colorbar(
            mesh, location="bottom", shrink=0.5, pad=0.02, label="The row's share of the votes (%)"
        )


def spreads(canvas: Canvas, label: Label, rows: Mapping[str, Sequence[float]], unit: str) -> None:
    """Each row is the 5th, 25th, 50th, 75th and 95th percentile."""
    axes = canvas.subplots()
    _rows(axes, [label(name) for name in rows], unit)
    for y, (least, lower, median, upper, most) in enumerate(rows.values()):
        axes.plot([least, most], [y, y], color=ACCENT, linewidth=1)
        axes.plot([lower, upper], [y, y], color=ACCENT, linewidth=8, solid_capstyle="butt")
        axes.plot(median, y, "o", color="white", markeredgecolor=ACCENT, markersize=5.5)
        _beside(axes, y, f"median {median:.2f} s", 68)
    axes.set_xlim(left=0)


def lines(
    canvas: Canvas, label: Label, series: Mapping[str, Mapping[int, float]], across: str, unit: str
) -> None:
    axes = canvas.subplots()
    styles = zip(itertools.cycle(_COLOURS), itertools.cycle("os^DvP*"))
    keys = [
        axes.plot(list(points), list(points.values()), marker=marker, color=colour, markersize=5)[0]
        for points, (colour, marker) in zip(series.values(), styles, strict=False)
    ]
    axes.set(xlabel=across, ylabel=unit)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y")
    # Given as a list, since Matplotlib hides a line whose own label starts with an underscore.
    canvas.legend(keys, [f" {label(name)}" for name in series], loc="outside right center")


def bars(
    canvas: Canvas, label: Label, shares: Mapping[str, Sequence[float]], unit: str, kinds: Sequence[str] = ()
) -> None:
    """Each row's shares lie end to end, one for each of the `kinds`."""
    axes, percents = canvas.subplots(), 100 * np.array(list(shares.values()))
    _rows(axes, [label(name) for name in shares], unit)
    starts = percents.cumsum(axis=1) - percents
    keys = [
        axes.barh(range(len(shares)), widths, 0.6, lefts, color=colour)[0]
        for widths, lefts, colour in zip(percents.T, starts.T, (ACCENT, _PALE), strict=False)
    ]
    for y, total in enumerate(percents.sum(axis=1)):
        _beside(axes, y, f"{total:.0f}%", 30)
    if kinds:
        canvas.legend(keys, kinds, loc="outside lower right", ncols=len(kinds))


def distribution(
    canvas: Canvas, label: Label, shares: Mapping[str, Sequence[float]], points: Sequence[str]
) -> None:
    """Each row's shares of a scale's points, from pale for the lowest to dark for the highest."""
    axes, percents = canvas.subplots(), 100 * np.array(list(shares.values()))
    _rows(axes, [label(name) for name in shares], "Share of the ratings (%)")
    shades = LinearSegmentedColormap.from_list("", ["#dcefe9", ACCENT, "#0d2f2b"])(
        np.linspace(0, 1, len(points))
    )
    keys = [
        axes.barh(range(len(shares)), widths, 0.6, lefts, color=shade, edgecolor="white", linewidth=0.5)[0]
        for widths, lefts, shade in zip(
            percents.T, (percents.cumsum(axis=1) - percents).T, shades, strict=True
        )
    ]
    axes.set_xlim(0, 100)
    canvas.legend(
        keys, list(map(label, points)), loc="outside lower center", ncols=min(len(points), 5), fontsize=8
    )


def against(
    canvas: Canvas, label: Label, points: Mapping[str, tuple[float, float]], across: str, upward: str
) -> None:
    axes = canvas.subplots()
    middle = float(np.mean([x for x, _ in points.values()]))
    axes.axline((middle, middle), slope=1, color=SOFT, linewidth=0.6)
    for name, point in points.items():
        axes.plot(*point, "o", color=ACCENT, markersize=6)
        if len(points) <= _MOST_ANNOTATED:
            axes.annotate(label(name), point, (0, 6), textcoords="offset points", ha="center", fontsize=8)
    axes.set(xlabel=across, ylabel=upward)
    axes.margins(0.15)
    axes.grid()


def flow(canvas: Canvas, stages: Sequence[tuple[str, Sequence[str]]]) -> None:
    """Each stage is a box, with those who left after it in a box to the side."""
    axes = canvas.subplots()
    axes.set(xlim=(0, 100), ylim=(len(stages) - 0.5, -0.05))
    axes.set_axis_off()
    arrow = {"arrowstyle": "-|>", "color": SOFT, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0}
    for y, (stage, leavers) in enumerate(stages):
        last = y == len(stages) - 1
        axes.add_patch(Rectangle((4, y), 42, 0.42, facecolor=ACCENT if last else FAINT, edgecolor="none"))
        axes.text(25, y + 0.22, stage, ha="center", va="center", color="white" if last else INK, fontsize=9.5)
        if not last:
            axes.annotate("", (25, y + 1), (25, y + 0.42), arrowprops=arrow)
        if leavers:
            half = 0.08 + 0.085 * len(leavers)
            axes.annotate("", (54, y + 0.69), (25, y + 0.69), arrowprops=arrow)
            axes.add_patch(Rectangle((54, y + 0.69 - half), 42, 2 * half, fill=False, edgecolor=LINE))
            axes.text(56, y + 0.7, "\n".join(leavers), va="center", fontsize=8.5, linespacing=1.4)
