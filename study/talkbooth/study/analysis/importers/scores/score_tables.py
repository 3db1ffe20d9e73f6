"""Several tables of scores, joined on their systems' names."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from talkbooth.ranking.arrays import Floats
from talkbooth.ranking.scores import Benchmarks, ItemScores, ScoredItem
from talkbooth.study.analysis.benchmark_scores import results_of
from talkbooth.study.analysis.importers.scores.grid import (
    MOST_SYSTEMS,
    Filters,
    Grid,
    open_table,
    read_grid,
    refuse_too_many,
)
from talkbooth.study.analysis.importers.scores.per_system import with_systems_named
from talkbooth.study.analysis.importers.scores.study_scores import study_grid
from talkbooth.study.analysis.published_scores import published_scores, with_totals
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import listed, pair_up, with_numbers_apart
from talkbooth.study.base.tables import is_summary, normalise
from talkbooth.study.design.item_table import TABLE_SUFFIXES
from talkbooth.study.design.study_file import FILE_NAME
from talkbooth.study.lifecycle.study_folder import open_folder
from talkbooth.study.record import database


def read_scores(paths: Sequence[Path], filters: Filters | None = None) -> ItemScores:
    """Studies, and tables of systems by items. A table with no column of tasks is one task, named after its file."""
    grids = _grids(paths, filters or Filters())
    for grid in grids:
        _refuse_a_stray_column(grid)
    return scores_of(grids)


def _refuse_a_stray_column(grid: Grid) -> None:
    """Beside items that are scored from 0 to 1, a price or a rating would rule the full score."""
    largest = np.nan_to_num(grid.values).max(axis=0)
    strays = [key.name for key, value in zip(grid.keys, largest, strict=True) if value > 2]
    if strays and not grid.of_items and not any(map(str.isdecimal, strays)) and np.median(largest) <= 1:
        raise StudyError(
            f"{grid.path}: most columns hold scores from 0 to 1, and these hold larger numbers: {listed(strays)}. "
            "Leave each out with --ignore COLUMN, or put it on the same scale."
        )


def scores_of(grids: Sequence[Grid]) -> ItemScores:
    systems, values = _join(grids)
    items = [
        ScoredItem(key.task or stem, key.name or key.task)
        for grid, stem in zip(grids, _stems(grids), strict=True)
        for key in grid.keys
    ]
    warnings = [note for grid in grids for note in grid.notes]
    if totals := [item.name for item in items if is_summary(item.name)]:
        warnings.append(f"Taken as totals, not items, and left out: {listed(dict.fromkeys(totals))}.")
    values[:, [is_summary(item.name) for item in items]] = np.nan
    return _merged(systems, items, values, warnings)


def read_benchmarks(
    paths: Sequence[Path], filters: Filters | None = None, *, items: bool = False
) -> Benchmarks:
    """Tables of systems by benchmarks. A table of items gives the mean of each of its tasks.

    A wide table is one of items if `items` says so, or if its columns are numbered.
    """
    grids = _grids(paths, filters or Filters())
    systems, values = _join(grids)
    warnings = [note for grid in grids for note in grid.notes]
    keys, totals = [], []
    for grid, stem in zip(grids, _stems(grids), strict=True):
        numbered = all(key.name.isdecimal() or is_summary(key.name) for key in grid.keys)
        averaged = items or grid.of_items or (numbered and any(key.name.isdecimal() for key in grid.keys))
        if averaged and not items and not grid.of_items:
            warnings.append(f"The columns of {grid.path} are numbered, so they were averaged as items.")
        # Tables of one column each are told apart by their files.
        lone = len(grids) > 1 and len(grid.keys) == 1 and not grid.keys[0].task
        for key in grid.keys:
            name = " ".join(filter(None, (stem if lone else key.task, key.name)))
            keys.append(ScoredItem(key.task or stem, key.name) if averaged else ScoredItem(name, ""))
            totals.append(averaged and is_summary(key.name))
    values[:, totals] = np.nan
    means = _merged(systems, keys, values, warnings).by_task()
    means = dataclasses.replace(means, summaries=frozenset(filter(is_summary, means.names)))
    for folder in map(open_folder, _studies(paths)):
        with database.reading(folder) as db:
            means = with_totals(means, published_scores(db, results_of(db)))
    return means


def _studies(paths: Sequence[Path]) -> list[Path]:
    return [path for path in paths if path.name == FILE_NAME or (path / FILE_NAME).is_file()]


def _grids(paths: Sequence[Path], filters: Filters) -> list[Grid]:
    studies = _studies(paths)
    if studies and filters.where:
        raise StudyError(f"{studies[0]} is a study, and --where picks rows of a table. Leave it out.")
    files = {file.resolve(): file for path in paths if path not in studies for file in _files(path)}
    if filters.metric and filters.systems_in_columns:
        raise StudyError("Give either --metric or --systems-in-columns.")
    if len(files) > MOST_SYSTEMS:
        raise StudyError(f"There are {len(files):,} tables, and the limit is {MOST_SYSTEMS:,}. Give fewer.")
    tables = [open_table(file, filters) for file in files.values()]
    headers = {normalise(header): header for table in tables for header in table.headers}
    if unknown := [name for name in filters.ignore if normalise(name) not in headers]:
        raise StudyError(
            f"--ignore {unknown[0]} names no column. The columns are {listed(headers.values())}."
        )
    named = with_systems_named(tables, filters)
    grids = [read_grid(table, filters) for table, task in named if task is None]
    own = [
        dataclasses.replace(read_grid(table, Filters()), task=task)
        for table, task in named
        if task is not None
    ]
    grids = _stacked([*_as_tasks(grids), *own])
    for folder in map(open_folder, studies):
        with database.reading(folder) as db:
            grids.append(study_grid(db, folder, results_of(db)))
    return grids


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # Folders within are searched only if it has no table of its own.
    for depth in ("*", "*/*", "*/*/*"):
        files = (x for x in sorted(path.glob(depth)) if x.suffix.lower() in TABLE_SUFFIXES)
        if tables := [
            x for x in files if not any(y.startswith((".", "~$")) for y in x.relative_to(path).parts)
        ]:
            return tables
    raise StudyError(f"{path} holds no table. Give CSV, TSV, JSON, xlsx or Parquet files of scores.")


def _as_tasks(grids: list[Grid]) -> list[Grid]:
    """Files that each name one system are rows. Those of one name, or else of one folder, are one task."""
    if any(len(grid.systems) > 1 for grid in grids):
        return grids
    paths = [grid.path.resolve() for grid in grids]
    for tasks in (
        [x.stem for x in paths],
        [x.parent.name for x in paths],
        [x.parent.parent.name for x in paths],
    ):
        rows = {(task, grid.systems[0]) for task, grid in zip(tasks, grids, strict=True)}
        if len(rows) == len(grids) and min(Counter(tasks).values(), default=0) > 1:
            return [dataclasses.replace(grid, task=task) for grid, task in zip(grids, tasks, strict=True)]
    return grids


def _stacked(grids: Sequence[Grid]) -> list[Grid]:
    """The files of one task, each with one system, as one grid."""
    stacked = [grid for grid in grids if grid.task is None]
    for task in dict.fromkeys(grid.task for grid in grids if grid.task is not None):
        parts = [grid for grid in grids if grid.task == task]
        keys = {key: x for x, key in enumerate(dict.fromkeys(key for part in parts for key in part.keys))}
        refuse_too_many(str(parts[0].path.parent), len(parts), len(keys))
        values = np.full((len(parts), len(keys)), np.nan)
        for row, part in enumerate(parts):
            values[row, [keys[key] for key in part.keys]] = part.values[0]
        systems, notes = [part.systems[0] for part in parts], [note for part in parts for note in part.notes]
        stacked.append(
            dataclasses.replace(parts[0], systems=systems, keys=list(keys), values=values, notes=notes)
        )
    return stacked


def _stems(grids: Sequence[Grid]) -> list[str]:
    """The files' names, or their folders' where those are what differs."""
    stems = Counter(grid.path.stem for grid in grids)
    return [
        x.task or (x.path.resolve().parent.name if stems[x.path.stem] > 1 else x.path.stem) for x in grids
    ]


def _join(grids: Sequence[Grid]) -> tuple[list[str], Floats]:
    """The grids side by side."""
    systems: list[str] = []
    places = []
    for grid in grids:
        same = pair_up(grid.systems, systems, (str, with_numbers_apart))
        systems += [name for name in grid.systems if name not in same]
        rows = {name: row for row, name in enumerate(systems)}
        places.append([rows[same.get(name, name)] for name in grid.systems])
    refuse_too_many("The tables together", len(systems), sum(len(grid.keys) for grid in grids))
    blocks = [np.full((len(systems), len(grid.keys)), np.nan) for grid in grids]
    for block, grid, place in zip(blocks, grids, places, strict=True):
        block[place] = grid.values
    return systems, np.hstack(blocks)


def _merged(systems: list[str], items: list[ScoredItem], values: Floats, warnings: list[str]) -> ItemScores:
    """One column for each item that has a score, however many tables it stands in."""
    columns: dict[ScoredItem, Floats] = {}
    for item, column in zip(items, values.T, strict=True):
        if item in columns:
            if len(clashes := np.flatnonzero(np.abs(column - columns[item]) > 0)):
                raise StudyError(
                    f"Two tables give {systems[clashes[0]]!r} different scores for {' '.join(item).strip()!r}. "
                    "Keep one, or rename the task or column in one of them."
                )
            columns[item] = np.fmax(column, columns[item])
        elif not np.isnan(column).all():
            columns[item] = column
    if not columns:
        raise StudyError("The tables hold no scores but totals. Give a column for each item.")
    return ItemScores(
        tuple(systems), tuple(columns), np.column_stack(list(columns.values())), tuple(warnings)
    )
