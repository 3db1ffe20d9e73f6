"""A matrix of wins, with a row and a column for each model."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from talkbooth.study.analysis.importers.cells import NOTHING, name_key
from talkbooth.study.analysis.importers.votes.cells import check_models, count_in
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import Table, is_summary, normalise

_EMPTY = NOTHING | {"-", "--", "–", "—", ".", "x", "×"}
_LOSERS_CORNER = re.compile(r"(loser|losing|lost|losses|beaten|rejected)")
_PAIR_COUNTS = ("model_a", "model_b", "wins_a", "wins_b")


def read_matrix(table: Table) -> tuple[Table, str] | None:
    """A table of pair counts, and how it was read. None unless the first column and the header name the same models."""
    names = table.cells[0]
    # A note under the table has nothing beside it.
    filled = [any(cells) for cells in zip(*table.cells[1:], strict=True)] or [False] * len(table)
    columns = [x for x in range(1, len(table.columns)) if not _is_margin(table.headers[x])]
    across = [name_key(table.headers[x]) for x in columns]
    known = set(across)
    rows = [
        x for x, name in enumerate(names) if (filled[x] or name_key(name) in known) and not _is_margin(name)
    ]
    down = [name_key(names[x]) for x in rows]
    if len(rows) < 2 or 2 * len(known.intersection(down)) < max(len(down), len(across)):
        return None
    _check_names(table, [names[x] for x in rows], [table.headers[x] for x in columns])
    column_of = {rows[down.index(key)]: column for key, column in zip(across, columns, strict=True)}

    def wins(row: int, against: int) -> int | None:
        cell = table.cells[column_of[against]][row]
        return None if cell.casefold() in _EMPTY else count_in(table, table.columns[column_of[against]], cell)

    counts = {(a, b): (wins(a, b), wins(b, a)) for a, b in itertools.combinations(rows, 2)}
    if any(all(pair[side] is None for pair in counts.values()) for side in (0, 1)):
        raise StudyError(
            f"{table.path} is a matrix with one half empty. Give each pair's wins in both of its cells, "
            "with 0 for none."
        )
    notes = list(table.notes)
    if lone := sum(pair.count(None) == 1 for pair in counts.values()):
        notes.append(f"Empty cells of the matrix that were taken as no wins: {lone:,}.")
    if len(counts) > 1 and all(a == b for a, b in counts.values()):
        notes.append("The matrix is symmetric. Check that it counts wins, and not how often two models met.")
    elif all((a or 0) + (b or 0) in (99, 100, 101) for a, b in counts.values()):
        notes.append("Each pair's cells add up to about 100. Check that they are votes, and not percentages.")

    turned = bool(_LOSERS_CORNER.match(normalise(table.headers[0])))
    sides = [[names[pair[side]] for pair in counts] for side in (0, 1)]
    won = [[str(pair[side] or 0) for pair in counts.values()] for side in ((1, 0) if turned else (0, 1))]
    numbers = [table.numbers[a] for a, _ in counts]
    pairs = Table(table.path, _PAIR_COUNTS, _PAIR_COUNTS, [*sides, *won], numbers, table.unit, tuple(notes))
    winner, loser = ("column", "row") if turned else ("row", "column")
    return pairs, f"a matrix of wins, in which the {winner} beat the {loser}"


def _is_margin(name: str) -> bool:
    return is_summary(name) or name == "All"


def _check_names(table: Table, down: Sequence[str], across: Sequence[str]) -> None:
    rows, columns = (Counter(map(name_key, names)) for names in (down, across))
    for name in (*down, *across):
        if (has := (rows[name_key(name)], columns[name_key(name)])) != (1, 1):
            raise StudyError(
                f"{table.path} is a matrix in which {name[:60]!r} heads {has[0]} of the rows and {has[1]} of the "
                "columns. Give each model one of each, under the same name, and delete any others."
            )
    check_models(table, down)
