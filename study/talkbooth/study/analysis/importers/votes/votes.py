"""From a vote file to the columns that `talkbooth.ranking.rank` takes."""

import operator
from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress
from pathlib import Path
from typing import TypeVar

from talkbooth.ranking.pairwise.vote_table import Columns
from talkbooth.study.analysis.findings import Attention
from talkbooth.study.analysis.importers.cells import NOTHING, filled, name_key, read_any_table, read_each
from talkbooth.study.analysis.importers.votes.cells import check_models, read_counts
from talkbooth.study.analysis.importers.votes.labels import read_winners
from talkbooth.study.analysis.importers.votes.layout import (
    ColumnOptions,
    Layout,
    find_layout,
    named_column,
    names_two_models,
)
from talkbooth.study.analysis.importers.votes.matrix import read_matrix
from talkbooth.study.analysis.importers.votes.measures import read_measures
from talkbooth.study.analysis.votes import FLAGS, Variant, Votes, account_for
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import Table, normalise, split_tags

T = TypeVar("T")

_NO_MODEL = NOTHING | {"undefined"}
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}


def read_votes(
    path: Path,
    choices: ColumnOptions | None = None,
    *,
    rehearsal: bool = False,
    by: Sequence[str] = (),
    measures: bool = False,
    blanks_are_missing: bool = False,
) -> Votes:
    """Read a vote file in any known layout. `rehearsal` takes the rows marked simulated, if any, instead.

    The columns in `by`, and lengths and latencies, are read only if asked for. Raises StudyError with the row
    and the fix for anything that would otherwise have to be guessed.
    """
    choices = choices or ColumnOptions()
    table, matrix = read_any_table(path, choices.expected()), None
    if not table.columns:
        raise StudyError(f"{path} holds no records. Check that it is the file of votes.")
    if not choices.model_a and not names_two_models(table.columns):
        table, matrix = read_matrix(table) or (table, None)
    layout = find_layout(table, choices)
    warnings = [*table.notes, *layout.warnings]

    table, simulated = simulated_rows(rows_with_models(table, layout, warnings), rehearsal, warnings)
    left: Counter[str] = Counter()
    if blanks_are_missing and layout.winner:
        given = [
            row for row, cell in enumerate(table.column(layout.winner)) if cell.casefold() not in NOTHING
        ]
        left += Counter(missing=len(table) - len(given))
        table = table.only(given)

    everything = counted = _columns(table, layout, choices, warnings)
    # For each vote that counts, its row of the table. A row of counts gives a vote for each outcome.
    rows: Sequence[int] = range(len(table))
    if layout.tallies:
        rows = [row for row in rows for _ in layout.tallies]
    causes: list[str] = []
    if "left_out" in table.columns:
        cells = read_each(table.column("left_out"), _cause)
        causes = [cells[row] for row in rows]
        kept = [vote for vote, cause in enumerate(causes) if not cause]
        counted, rows = everything.rows(kept), [rows[vote] for vote in kept]
    for vote in compress(range(len(causes)), causes):
        left[causes[vote]] += everything.count[vote] if everything.count else 1
    left_out, reasons = account_for(left)

    def per_vote(cells: Sequence[T]) -> Sequence[T]:
        return cells if isinstance(rows, range) else [cells[row] for row in rows]

    labels = {
        table.header(column): per_vote(_labels(table, column, warnings))
        for column in (named_column(table, name, "--by") for name in by)
    }
    found, sources = read_measures(table, layout, choices) if measures else ({}, [])
    attention = _attention(everything, causes)
    return Votes(
        **vars(counted),
        path=path,
        simulated=simulated,
        warnings=(*warnings, *reasons),
        taken=", ".join([matrix or layout.describe(table), *sources]),
        sided=not (matrix or layout.winner_first),
        measures={name: (per_vote(a), per_vote(b)) for name, (a, b) in found.items()},
        labels=labels,
        variants=_variants(everything, counted, causes, attention),
        attention=attention,
        left_out=left_out,
    )


def simulated_rows(table: Table, rehearsal: bool, warnings: list[str]) -> tuple[Table, bool]:
    """The real rows, or with `rehearsal` any that are marked simulated, and whether it is those."""
    marks = _simulated(table)
    simulated = rehearsal and any(marks)
    if others := marks.count(not simulated):
        table = table.only([index for index, mark in enumerate(marks) if mark == simulated])
        kind, flag = ("real", "without") if simulated else ("simulated", "with")
        warnings.append(f"Rows of {kind} votes left out: {others:,}. Rank them {flag} --rehearsal.")
    return table, simulated


def rows_with_models(table: Table, layout: Layout, warnings: list[str]) -> Table:
    """Less the rows with neither model, which PsychoPy and jsPsych write for their other screens."""
    sides = table.column(layout.model_a), table.column(layout.model_b)
    gaps = {name for name in {*sides[0], *sides[1]} if name.casefold() in _NO_MODEL}
    if not gaps:
        return table
    kept = [row for row, pair in enumerate(zip(*sides, strict=True)) if not gaps.issuperset(pair)]
    if not kept:
        raise StudyError(
            f"{table.path}: {table.header(layout.model_a)!r} and {table.header(layout.model_b)!r} are empty "
            "in every row. Fill them in, or name other columns with --model-a and --model-b."
        )
    if len(kept) == len(table):
        return table
    first = next((row for row, at in enumerate(kept) if row != at), len(kept))
    warnings.append(
        f"Rows with neither model, left out: {len(table) - len(kept):,}. "
        f"The first is {table.unit} {table.numbers[first]}."
    )
    # Such a file writes its gaps this way, so in a row with one model it is no name. But "None" often is one.
    blank = {name: "" for name in gaps if name.casefold() != "none"}
    table = table.only(kept)
    for column in (layout.model_a, layout.model_b):
        table = table.with_column(column, [blank.get(name, name) for name in table.column(column)])
    return table


def read_models(table: Table, layout: Layout, warnings: list[str]) -> list[list[str]]:
    """Each row's model A, and each row's model B."""
    fix = "Fill in the model's name, or delete the row."
    sides = [filled(table, table.columns.index(column), fix) for column in (layout.model_a, layout.model_b)]
    sides = _one_spelling(sides, "model", warnings)
    check_models(table, list({*sides[0], *sides[1]}))
    return sides


def _columns(table: Table, layout: Layout, choices: ColumnOptions, warnings: list[str]) -> Columns:
    model_a, model_b = read_models(table, layout, warnings)
    participant = None
    if layout.participant and any(table.column(layout.participant)):
        fix = "Fill in who voted, or rank without participants by adding --no-participant."
        names = filled(table, table.columns.index(layout.participant), fix)
        (participant,) = _one_spelling([names], "participant", warnings)
    item = read_each(table.column(layout.item), _item) if layout.item else None

    if layout.winner:
        winner = read_winners(table, layout, layout.winner, choices)
        count = read_counts(table, layout.count) if layout.count else None
        return Columns(
            model_a=model_a, model_b=model_b, winner=winner, participant=participant, item=item, count=count
        )

    def repeated(cells: list[T]) -> list[T]:
        return [cell for cell in cells for _ in layout.tallies]

    return Columns(
        model_a=repeated(model_a),
        model_b=repeated(model_b),
        winner=[outcome for outcome, _ in layout.tallies] * len(table),
        participant=participant and repeated(participant),
        item=item and repeated(item),
        count=_tallies(table, layout),
    )


def _item(cell: str) -> str | None:
    return None if cell.casefold() in NOTHING else name_key(cell)


def _cause(cell: str) -> str:
    if cell.casefold() in _FLAGS:
        return "marked so in the file" if _FLAGS[cell.casefold()] else ""
    return "" if cell.casefold() in NOTHING else normalise(cell[:60])


def _labels(table: Table, column: str, warnings: list[str]) -> list[tuple[str, ...]]:
    if column == "tags":
        return read_each(table.column(column), split_tags)
    (cells,) = _one_spelling([table.column(column)], repr(table.header(column)), warnings)
    return read_each(cells, lambda cell: (cell,) if cell else ())


def _attention(votes: Columns, causes: list[str]) -> tuple[Attention, ...]:
    """A model against itself is an attention check."""
    checks: Counter[str] = Counter()
    failed: Counter[str] = Counter()
    for row in compress(range(len(votes.winner)), map(operator.eq, votes.model_a, votes.model_b)):
        if not causes or causes[row] in ("", "attention_check"):
            who, times = (
                votes.participant[row] if votes.participant else "",
                votes.count[row] if votes.count else 1,
            )
            checks[who] += times
            failed[who] += times * (votes.winner[row] in ("model_a", "model_b"))
    return tuple(Attention(who or None, checks[who], failed[who], False) for who in sorted(+checks))


def _variants(
    everything: Columns, counted: Columns, causes: list[str], attention: Sequence[Attention]
) -> dict[str, Variant]:
    def size(votes: Columns) -> int:
        between = map(operator.ne, votes.model_a, votes.model_b)
        return sum(compress(votes.count, between) if votes.count else between)

    others = {}
    if any(cause in FLAGS for cause in causes):
        others["flagged_put_back"] = everything.rows(
            [x for x, why in enumerate(causes) if not why or why in FLAGS]
        )
    if counted.participant and (inattentive := {each.participant for each in attention if each.failed}):
        attentive = [row for row, who in enumerate(counted.participant) if who not in inattentive]
        others["inattentive_left_out"] = counted.rows(attentive)
    return {name: Variant(votes, abs(size(votes) - size(counted))) for name, votes in others.items()}


def _simulated(table: Table) -> list[bool]:
    if "simulated" not in table.columns:
        return []
    cells = table.column("simulated")
    for cell in dict.fromkeys(cells):
        if cell.casefold() not in _FLAGS:
            raise StudyError(
                f"{table.where(cells.index(cell))}: 'simulated' is {cell[:60]!r}. Use true or false."
            )
    return read_each(cells, lambda cell: _FLAGS[cell.casefold()])


def _one_spelling(columns: list[list[str]], noun: str, warnings: list[str]) -> list[list[str]]:
    """Give names that share a `name_key` their commonest spelling, and add a warning."""
    usual: dict[str, str] = {}
    ordered = sorted(Counter(chain.from_iterable(columns)).items(), key=lambda item: (-item[1], item[0]))
    spelling = {name: usual.setdefault(name_key(name), name) for name, _ in ordered}
    changed = [f"{name!r} as {same!r}" for name, same in spelling.items() if name != same]
    if not changed:
        return columns
    more = ", and others" if len(changed) > 3 else ""
    warnings.append(
        f"Names that differ only in case, spacing or a full stop were taken as one {noun}: "
        f"{', '.join(changed[:3])}{more}."
    )
    return [[spelling[name] for name in names] for names in columns]


def _tallies(table: Table, layout: Layout) -> list[int]:
    """The counts of each outcome, row by row, checked against the file's own totals."""
    columns = [read_counts(table, column) for _, column in layout.tallies]
    if "total" in table.columns:
        for index, (stated, *parts) in enumerate(zip(read_counts(table, "total"), *columns, strict=True)):
            if stated != sum(parts):
                added = " + ".join(table.header(column) for _, column in layout.tallies)
                raise StudyError(
                    f"{table.where(index)}: {added} is {sum(parts)}, but the total is {stated}. "
                    "Correct the row, or put the missing votes in a column named ties."
                )
    return [count for row in zip(*columns, strict=True) for count in row]
