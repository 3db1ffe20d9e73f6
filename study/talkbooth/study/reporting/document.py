"""What a result is described with. All text is plain: the terminal, the window and the report each escape it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

SIMULATED = "SIMULATED votes from a rehearsal. They say nothing about what people prefer."

# Makes a user's text fit to be drawn.
Label = Callable[[str], str]


@dataclass(frozen=True)
class Paragraph:
    """A `caution` bears on the figures, a `detail` is a lesser warning, and a `note` says how to read them."""

    KIND: ClassVar = "text"
    text: str
    style: Literal["body", "heading", "verdict", "caution", "detail", "note"] = "body"


@dataclass(frozen=True)
class DrawnInterval:
    """A row's value and its interval, if it has one, on an axis with upright lines at the `marks`."""

    value: float
    low: float | None
    high: float | None
    axis: tuple[float, float]
    marks: Sequence[float]


@dataclass(frozen=True)
class ResultTable:
    """`name` is its file's. `align` has a letter a column: l for words, or r for figures.

    A paragraph among the `rows` spans the columns. `drawn` is by the place of the row. A `folded` table is closed
    at first, where it can be opened.
    """

    KIND: ClassVar = "table"
    name: str
    title: str
    note: str
    align: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str] | Paragraph]
    folded: bool = False
    drawn: Mapping[int, DrawnInterval] = field(default_factory=dict)

    @property
    def cells(self) -> list[Sequence[str]]:
        return [row for row in self.rows if not isinstance(row, Paragraph)]


@dataclass(frozen=True)
class Figure:
    """Only in a report. `draw` passes all users' text through the label function. `height` is in inches."""

    KIND: ClassVar = "figure"
    name: str
    title: str
    note: str
    height: float
    draw: Callable[["Canvas", Label], None]
    before: str = ""


@dataclass(frozen=True)
class Quote:
    words: str
    context: str
    question: str | None


@dataclass(frozen=True)
class Quotes:
    """Only in a report."""

    KIND: ClassVar = "quotes"
    title: str
    quotes: Sequence[Quote]
    folded: bool = False


# What every front end can show.
Shown = Paragraph | ResultTable
Block = Shown | Figure | Quotes
# Cells by heading. A count is an int, and what is not known is None.
Cells = Mapping[str, str | int | DrawnInterval | None]


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


def table(
    name: str,
    title: str,
    rows: Iterable[Cells | Paragraph],
    *notes: str,
    words: int = 1,
    folded: bool = False,
) -> ResultTable:
    """The first `words` columns hold words. A column with nothing known in it is left out."""
    given = [row for row in rows if not is_empty(row)]
    cells = {place: row for place, row in enumerate(given) if not isinstance(row, Paragraph)}
    known = {key for row in cells.values() for key, cell in row.items() if isinstance(cell, str | int)}
    headings = [key for key in dict.fromkeys(key for row in cells.values() for key in row) if key in known]

    def written(cell: object) -> str:
        return "–" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)

    return ResultTable(
        name,
        title,
        sentences(*notes),
        ("l" * words).ljust(len(headings), "r")[: len(headings)],
        headings,
        [x if isinstance(x, Paragraph) else tuple(written(x.get(key)) for key in headings) for x in given],
        folded,
        {place: x for place, row in cells.items() for x in row.values() if isinstance(x, DrawnInterval)},
    )


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def cautions(warnings: Iterable[str]) -> list[Paragraph]:
    return [Paragraph(warning, "caution") for warning in warnings]


def is_empty(block: object) -> bool:
    """No front end shows a paragraph without words or a table without cells."""
    if isinstance(block, ResultTable):
        return not block.cells
    return isinstance(block, Paragraph) and not block.text
