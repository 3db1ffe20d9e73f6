"""Scores as people write them: 0.5, 0,5, 50%, TRUE, or nothing."""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from talkbooth.ranking.arrays import Floats
from talkbooth.study.analysis.importers.cells import NOTHING
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import Table

_WORDS = (
    dict.fromkeys((*NOTHING, "-", "--", "–", "—", ".", "?", "n.a.", "\\n"), math.nan)
    | dict.fromkeys(("true", "yes", "correct", "pass"), 1.0)
    | dict.fromkeys(("false", "no", "incorrect", "wrong", "fail"), 0.0)
)
# By decimal mark. The other mark, a space or an apostrophe may group thousands.
_NUMBER = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?", re.ASCII
    )
    for mark, group in (".,", ",.")
}
# Sums of squares of anything smaller stay finite.
_LARGEST = 1e15


def is_gap(cell: str) -> bool:
    return math.isnan(_WORDS.get(_tidy(cell), 0))


def is_score(cell: str) -> bool:
    return not is_gap(cell) and any(_value(cell, mark) is not None for mark in _NUMBER)


def read_numbers(table: Table, columns: Sequence[int]) -> Floats:
    """These columns, with NaN for gaps. The whole table has one decimal mark, which its cells must show."""
    cells = dict.fromkeys(cell for column in columns for cell in table.cells[column])
    point, comma = ({cell: _value(cell, mark) for cell in cells} for mark in ".,")

    def refuse(cell: str, advice: str) -> StudyError:
        row, column = min((table.cells[x].index(cell), x) for x in columns if cell in table.cells[x])
        return StudyError(f"{table.where(row)}: {table.headers[column]!r} is {cell[:60]!r}. {advice}")

    for cell in cells:
        if point[cell] is None and comma[cell] is None:
            raise refuse(
                cell,
                "Write a number, or leave the cell empty. If it is no score, leave its column out with --ignore.",
            )
    only_point = [cell for cell in cells if comma[cell] is None]
    only_comma = [cell for cell in cells if point[cell] is None]
    if only_point and only_comma:
        odd, usual = sorted((only_point, only_comma), key=len)
        raise refuse(odd[0], f"Other cells, such as {usual[0][:60]!r}, have another decimal mark. Use one.")
    if not only_point and not only_comma and (unclear := [cell for cell in cells if "," in cell]):
        raise refuse(unclear[0], "The comma may mark decimals or thousands. Use a point, or no mark.")
    known = comma if only_comma else point
    values = np.array([[known[cell] for cell in table.cells[column]] for column in columns], np.float64).T
    for place, column in enumerate(columns if any("%" in cell for cell in cells) else ()):
        marked = np.array(["%" in cell for cell in table.cells[column]])
        if marked.any() and len(plain := np.flatnonzero(~marked & (values[:, place] > 1))):
            raise refuse(
                table.cells[column][plain[0]], "Other cells of the column end in %. Write all alike."
            )
    return values


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).casefold().replace("−", "-").replace("’", "'")


def _value(cell: str, mark: str) -> float | None:
    if (text := _tidy(cell)) in _WORDS:
        return _WORDS[text]
    digits = text.removesuffix("%").rstrip()
    if not _NUMBER[mark].fullmatch(digits):
        return None
    number = float(re.sub(rf"[^\d{mark}e+-]", "", digits).replace(",", "."))
    return None if abs(number) > _LARGEST else number / (100 if text.endswith("%") else 1)
