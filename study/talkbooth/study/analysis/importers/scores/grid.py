"""One table of scores, wide, long or turned on its side, as a grid of systems by columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from talkbooth.ranking.arrays import Floats
from talkbooth.ranking.scores import ScoredItem
from talkbooth.study.analysis.importers.cells import name_key, names_in, read_any_table
from talkbooth.study.analysis.importers.numbers import is_gap, is_score, read_numbers
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import listed
from talkbooth.study.base.tables import Table, is_summary, normalise

SYSTEM = ("model", "model_name", "system", "system_name", "model_id", "system_id", "models", "systems")
ITEM = ("item", "item_id", "question_id", "instance_id", "example_id", "sample_id", "doc_id", "question")
TASK = ("task", "task_name", "benchmark", "dataset", "scenario")
SCORE = ("score", "value", "correct", "is_correct", "accuracy", "acc", "result", "rating")
# Rows that differ in one of these are repeats of one measurement.
REPEAT = ("run", "seed", "repeat", "epoch", "wording", "prompt_id", "judge", "rater", "participant")
# Numbers that count the rows or describe a system.
_NO_SCORES = re.compile(
    r"|#|no|index|rank|unnamed:_\d+|index_level_\d+|(?:#_?|n_|num_|model_|release_)?"
    r"(?:param(?:eter)?s?|size|year|date|version|context(?:_length|_window)?)(?:_?\(?[bm]\)?|_count)?"
)
# Choosing a subset takes time with the cube of this.
MOST_SYSTEMS = 2_000
_MOST_CELLS = 50_000_000


@dataclass(frozen=True)
class Filters:
    """`where` reads COLUMN=VALUE and keeps those rows. `ignore` names columns that are not scores.

    `metric` names the column of scores. With it, a table that names no systems is one system's, and with
    `systems_in_columns` it is not.
    """

    where: Sequence[str] = ()
    ignore: Sequence[str] = ()
    metric: str | None = None
    systems_in_columns: bool = False


@dataclass(frozen=True)
class Grid:
    """`of_items` is whether the table itself says that its names are items. A wide table's keys have no task."""

    path: Path
    systems: list[str]
    keys: list[ScoredItem]
    values: Floats
    of_items: bool
    notes: list[str]
    task: str | None = None
    """What its task is called, if not after the file."""


def open_table(path: Path, filters: Filters) -> Table:
    table = read_any_table(path, (*SYSTEM, *ITEM, *TASK, *SCORE))
    if not len(table):
        raise StudyError(f"{path} has no rows. It needs a row of column names, then the scores.")
    for condition in filters.where:
        name, _, value = condition.partition("=")
        if "=" not in condition or normalise(name) not in table.columns:
            raise StudyError(
                f"--where {condition} should read COLUMN=VALUE. The columns of {path} are {listed(table.headers)}."
            )
        cells = table.column(normalise(name))
        if not (rows := [row for row, cell in enumerate(cells) if name_key(cell) == name_key(value)]):
            raise StudyError(
                f"No row of {path} has {condition}. That column holds {listed(dict.fromkeys(cells))}."
            )
        table = table.only(rows)
    return table


def read_grid(table: Table, filters: Filters) -> Grid:
    notes = list(table.notes)
    free = free_columns(table, filters)
    system, item, task, score = (find(table, names, free) for names in (SYSTEM, ITEM, TASK, SCORE))
    if filters.metric:
        score = metric_column(table, free, filters)
    plain_id = find(table, ("id",), free)
    if item is None and plain_id is not None:
        numbered = all(map(is_score, table.cells[plain_id]))
        item = plain_id if (score is not None if system is not None else numbered) else None
    if system is None and item is None and task is None:
        system = system_column(table, free)
    labels = [column for column in (system, item, task) if column is not None]
    table = without_summaries(table, labels[0], notes)
    rest = [column for column in free if column not in labels]

    if system is None:
        # On its side: a row for each item or benchmark, and a column for each system.
        columns = [x for x in score_columns(table, rest, notes) if not is_summary(table.headers[x])]
        if score in columns or not columns:
            raise _no_systems(table)
        systems, keys = [[table.headers[x] for x in columns]], [[key] for key in _keys(table, task, item)]
    elif len(labels) > 1 and score is not None:
        columns = [score]
        systems, keys = [[x] for x in names_in(table, system)], [[key] for key in _keys(table, task, item)]
    else:
        columns = score_columns(table, rest, notes)
        if filters.metric or item is not None:
            columns = [metric_column(table, columns, filters)]
        systems = [[name] for name in names_in(table, system)]
        if len(labels) > 1 and len(columns) == 1:
            keys = [[key] for key in _keys(table, task, item)]
        else:
            tasks = names_in(table, task) if task is not None else [""] * len(table)
            by_task = {
                name: [ScoredItem(name, table.headers[x]) for x in columns] for name in dict.fromkeys(tasks)
            }
            keys = [by_task[name] for name in tasks]
    return _gather(table, systems, keys, read_numbers(table, columns), item is not None, notes)


def free_columns(table: Table, filters: Filters) -> list[int]:
    unwanted = {normalise(name) for name in (*(x.partition("=")[0] for x in filters.where), *filters.ignore)}
    return [column for column, header in enumerate(table.headers) if normalise(header) not in unwanted]


def find(table: Table, names: Iterable[str], among: Sequence[int]) -> int | None:
    places = {table.columns[column]: column for column in among}
    return next((places[name] for name in names if name in places), None)


def text_column(table: Table, among: Sequence[int]) -> int | None:
    texts = (
        x for x in among if sum(not is_score(c) and not is_gap(c) for c in table.cells[x]) > len(table) / 2
    )
    return next(texts, None)


def system_column(table: Table, among: Sequence[int]) -> int:
    """The column so named, or else the first that holds text."""
    if (column := find(table, SYSTEM, among)) is None and (column := text_column(table, among)) is None:
        raise _no_systems(table)
    return column


def metric_column(table: Table, among: Sequence[int], filters: Filters) -> int:
    """The one that the user chose, or the only one, or one that is named as a score."""
    found = listed(table.headers[x] for x in among)
    if filters.metric:
        chosen = [x for x in among if normalise(table.headers[x]) == normalise(filters.metric)]
        if not chosen:
            raise StudyError(f"{table.path} has no column {filters.metric!r} for --metric. It has {found}.")
        return chosen[0]
    if (column := among[0] if len(among) == 1 else find(table, SCORE, among)) is None:
        raise StudyError(
            f"{table.path} has several columns of numbers: {found}. "
            "Choose the metric with --metric COLUMN, or leave the others out with --ignore."
        )
    return column


def score_columns(table: Table, among: Sequence[int], notes: list[str]) -> list[int]:
    """Those that hold any number, less those that by their name hold no score. What is left out goes into `notes`."""
    columns, others = [], []
    for column in among:
        if not _NO_SCORES.fullmatch(normalise(table.headers[column])) and any(
            map(is_score, table.cells[column])
        ):
            columns.append(column)
        elif table.headers[column] or not all(cell.isdecimal() for cell in table.cells[column]):
            others.append(table.headers[column] or f"column {column + 1}, which has no name")
    if not columns:
        raise StudyError(f"{table.path} has no column of scores. Its columns are {listed(table.headers)}.")
    if others:
        notes.append(f"Columns of {table.path} that were not taken as scores: {listed(others)}.")
    if twice := [name for name, times in Counter(table.headers[x] for x in columns).items() if times > 1]:
        raise StudyError(f"{table.path} has more than one column named {twice[0]!r}. Rename or delete one.")
    return columns


def without_summaries(table: Table, label: int, notes: list[str]) -> Table:
    """Drop the totals and footnotes that people put under a table."""
    cells = table.cells[label]
    totals = {cell for cell in set(cells) if is_summary(cell)}
    end = len(table)
    while end > 1 and not any(column[end - 1] for column in table.cells[1:]):
        end -= 1
    dropped = [*sorted(totals), *table.cells[0][end:]]
    if not dropped:
        return table
    notes.append(f"Rows of {table.path} that were taken as totals or notes, and left out: {listed(dropped)}.")
    if not (rows := [row for row in range(end) if cells[row] not in totals]):
        raise StudyError(f"{table.path} has only totals. It needs a row for each system.")
    return table.only(rows)


def refuse_too_many(source: str, systems: int, items: int) -> None:
    if systems > MOST_SYSTEMS or systems * items > _MOST_CELLS:
        raise StudyError(
            f"{source}: {systems:,} systems by {items:,} items is past the limit of {MOST_SYSTEMS:,} systems and "
            f"{_MOST_CELLS:,} scores. Check which column names the systems, and that all use the same id for an item."
        )


def _keys(table: Table, task: int | None, item: int | None) -> Iterable[ScoredItem]:
    tasks, items = (names_in(table, x) if x is not None else [""] * len(table) for x in (task, item))
    return map(ScoredItem, tasks, items)


def _no_systems(table: Table) -> StudyError:
    return StudyError(
        f"{table.path} has no column of systems' names. Name it `model`. Its columns are {listed(table.headers)}."
    )


def _gather(
    table: Table,
    systems: list[list[str]],
    keys: list[list[ScoredItem]],
    cells: Floats,
    of_items: bool,
    notes: list[str],
) -> Grid:
    """`systems` and `keys` broadcast against `cells`, and say where in the grid each one belongs."""
    rows: dict[str, int] = {}
    columns: dict[ScoredItem, int] = {}
    row = np.array([[rows.setdefault(name, len(rows)) for name in line] for line in systems])
    column = np.array([[columns.setdefault(key, len(columns)) for key in line] for line in keys])
    refuse_too_many(str(table.path), len(rows), len(columns))
    size = len(rows) * len(columns)
    known = ~np.isnan(cells)
    places, numbers, lines = (row * len(columns) + column)[known], cells[known], np.nonzero(known)[0]
    counts = np.bincount(places, minlength=size)
    if counts.max() > 1 and (repeats := [name for name in REPEAT if name in table.columns]):
        notes.append(f"Scores in {table.path} were averaged over {table.header(repeats[0])!r}.")
    elif counts.max() > 1:
        _, starts, inverse = np.unique(places, return_index=True, return_inverse=True)
        first = starts[inverse]
        if len(clashes := np.flatnonzero(numbers != numbers[first])):
            at = clashes[0]
            name, key = list(rows)[places[at] // len(columns)], list(columns)[places[at] % len(columns)]
            raise StudyError(
                f"{table.where(lines[at])}: {name!r} has another score for {key.name or key.task!r} in "
                f"{table.unit} {table.numbers[lines[first[at]]]}. "
                "Keep one, pick rows with --where COLUMN=VALUE, or name the column that tells them apart "
                "`item` or `task`."
            )
    means = np.bincount(places, numbers, size) / np.where(counts, counts, np.nan)
    return Grid(table.path, list(rows), list(columns), means.reshape(len(rows), -1), of_items, notes)
