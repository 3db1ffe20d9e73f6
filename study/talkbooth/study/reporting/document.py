"""What a report is made of. All text is plain: each output format escapes it in its own way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

from matplotlib.figure import Figure as Canvas

from talkbooth.study.reporting.result_tables.agreement import Sheet

# Makes a user's text fit to be drawn.
Label = Callable[[str], str]


@dataclass(frozen=True)
class Paragraph:
    KIND: ClassVar = "text"
    text: str
    style: Literal["body", "caution"] = "body"


@dataclass(frozen=True)
class ResultTable:
    """`name` is its file's. `align` has a letter a column: l for words, or r for figures."""

    KIND: ClassVar = "table"
    name: str
    title: str
    note: str
    align: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    folded: bool = False

    @classmethod
    def of(cls, sheet: Sheet) -> Self:
        return cls(sheet.name, sheet.title, sheet.note, sheet.align, sheet.headings, sheet.rows)


@dataclass(frozen=True)
class Figure:
    """`draw` passes all users' text through the label function. `height` is in inches."""

    KIND: ClassVar = "figure"
    name: str
    title: str
    note: str
    height: float
    draw: Callable[[Canvas, Label], None]


@dataclass(frozen=True)
class Quote:
    words: str
    context: str
    question: str | None


@dataclass(frozen=True)
class Quotes:
    KIND: ClassVar = "quotes"
    title: str
    quotes: Sequence[Quote]
    folded: bool = False


Block = Paragraph | ResultTable | Figure | Quotes


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]
