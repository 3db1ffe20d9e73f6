"""Several tables of scores, joined on their systems' names."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from talkbooth.study.benchmark.names import listed, pair_up, with_numbers_apart
from talkbooth.study.benchmark.results import results_of
from talkbooth.study.benchmark.scores import Benchmarks, Floats, Item, Scores
from talkbooth.study.benchmark.sources.grid import Filters, Grid, is_summary, open_table, read_grid
from talkbooth.study.benchmark.sources.study_scores import study_grid
from talkbooth.study.design.items import TABLE_SUFFIXES
from talkbooth.study.design.study_file import FILE_NAME
from talkbooth.study.errors import StudyError
from talkbooth.study.opening import open_folder
from talkbooth.study.record import database
from talkbooth.study.tables import normalise


def read_scores(paths: Sequence[Path], filters: Filters | None = None) -> Scores:
    """Studies, and tables of systems by items. A table with no column of tasks is one task, named after its file."""
    return scores_of(_grids(paths, filters or Filters()))


def scores_of(grids: Sequence[Grid]) -> Scores:
    systems, values = _join(grids)
    items = [
        Item(key.task or stem, key.name or key.task)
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
            keys.append(Item(key.task or stem, key.name) if averaged else Item(name, ""))
            totals.append(averaged and is_summary(key.name))
    values[:, totals] = np.nan
    means = _merged(systems, keys, values, warnings).by_task()
    return Benchmarks(
        means.systems, means.names, means.values, frozenset(filter(is_summary, means.names)), means.warnings
    )


def _grids(paths: Sequence[Path], filters: Filters) -> list[Grid]:
    studies = [path for path in paths if path.name == FILE_NAME or (path / FILE_NAME).is_file()]
    if studies and filters.where:
        raise StudyError(f"{studies[0]} is a study, and --where picks rows of a table. Leave it out.")
    files = {file.resolve(): file for path in paths if path not in studies for file in _files(path)}
    tables = [open_table(file, filters) for file in files.values()]
    headers = {normalise(header): header for table in tables for header in table.headers}
    if unknown := [name for name in filters.ignore if normalise(name) not in headers]:
        raise StudyError(
            f"--ignore {unknown[0]} names no column. The columns are {listed(headers.values())}."
        )
    grids = [read_grid(table, filters) for table in tables]
    for folder in map(open_folder, studies):
        with database.reading(folder) as db:
            grids.append(study_grid(db, folder, results_of(db)))
    return grids


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [x for x in sorted(path.iterdir()) if not x.name.startswith((".", "~$"))]
    if not (tables := [file for file in files if file.suffix.lower() in TABLE_SUFFIXES]):
        raise StudyError(f"{path} holds no table. Give CSV, TSV, JSON, xlsx or Parquet files of scores.")
    return tables


def _stems(grids: Sequence[Grid]) -> list[str]:
    """The files' names, or their folders' where those are what differs."""
    stems = [grid.path.stem for grid in grids]
    return [x.path.resolve().parent.name if stems.count(x.path.stem) > 1 else x.path.stem for x in grids]


def _join(grids: Sequence[Grid]) -> tuple[list[str], Floats]:
    """The grids side by side."""
    systems: list[str] = []
    places = []
    for grid in grids:
        same = pair_up(grid.systems, systems, (str, with_numbers_apart))
        systems += [name for name in grid.systems if name not in same]
        rows = {name: row for row, name in enumerate(systems)}
        places.append([rows[same.get(name, name)] for name in grid.systems])
    blocks = [np.full((len(systems), len(grid.keys)), np.nan) for grid in grids]
    for block, grid, place in zip(blocks, grids, places, strict=True):
        block[place] = grid.values
    return systems, np.hstack(blocks)


def _merged(systems: list[str], items: list[Item], values: Floats, warnings: list[str]) -> Scores:
    """One column for each item that has a score, however many tables it stands in."""
    columns: dict[Item, Floats] = {}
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
    return Scores(tuple(systems), tuple(columns), np.column_stack(list(columns.values())), tuple(warnings))
