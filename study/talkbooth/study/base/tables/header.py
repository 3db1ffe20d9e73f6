"""Finding the header among a table's first rows, which may begin with a title or notes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from talkbooth.study.base.tables.limits import MAX_COLUMNS
from talkbooth.study.base.tables.table import Numbered, normalise

ROWS_SEARCHED = 50
_CELLS_SEARCHED = 200_000


class Header(NamedTuple):
    """A row's claim to be the header. Of two ways to read a file, the greater claim is the better."""

    matches: int
    width: int
    position: int


def first_rows(rows: Iterable[Numbered]) -> list[Numbered]:
    """Those among which the header is looked for. A row too wide for any table is cut, to just past the limit."""
    top, cells = [], 0
    for number, row in rows:
        top.append((number, row[: MAX_COLUMNS + 1]))
        cells += len(row)
        if len(top) == ROWS_SEARCHED or cells > _CELLS_SEARCHED:
            break
    return top


def find_header(rows: Sequence[Sequence[str]], expect: frozenset[str]) -> Header:
    """The first row with the most expected names; failing that, the first that is as full as most are."""
    widths = [sum(1 for cell in cells if cell.strip()) for cells in rows]
    if not any(widths):
        return Header(0, 0, 0)
    matches = [len(expect.intersection(normalise(cell[:200]) for cell in cells)) for cells in rows]
    best = matches.index(max(matches))
    # One match below a row just as full is a value that happens to look like a name, such as "model_a".
    stray = matches[best] == 1 and widths[best] > 1 and max(widths[:best], default=0) >= widths[best]
    if matches[best] and not stray:
        return Header(matches[best], widths[best], best)
    usual = Counter(filter(None, widths)).most_common(1)[0][0]
    # A header may leave one column unnamed, as pandas does its index.
    least = usual - 1 if usual > 2 else usual
    best = next(position for position, width in enumerate(widths) if width >= least)
    return Header(0, widths[best], best)
