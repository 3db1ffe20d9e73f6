"""Systems' scores as arrays, in one shape wherever they came from. A gap is NaN, never zero."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from talkbooth.ranking.arrays import Floats, Ints, mean_of_known


class ScoredItem(NamedTuple):
    task: str
    name: str


@dataclass(frozen=True)
class Benchmarks:
    """A row of `values` for each system, and a column for each name. `summaries` are made from the others."""

    systems: tuple[str, ...]
    names: tuple[str, ...]
    values: Floats
    summaries: frozenset[str] = frozenset()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class ItemScores:
    """A row of `values` for each system, and a column for each item."""

    systems: tuple[str, ...]
    items: tuple[ScoredItem, ...]
    values: Floats
    warnings: tuple[str, ...] = ()

    @cached_property
    def tasks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item.task for item in self.items))

    @cached_property
    def task_of(self) -> Ints:
        """Each item's place in `tasks`."""
        places = {task: place for place, task in enumerate(self.tasks)}
        return np.array([places[item.task] for item in self.items], np.intp)

    def by_task(self) -> Benchmarks:
        means = [mean_of_known(self.values[:, self.task_of == task], 1) for task in range(len(self.tasks))]
        return Benchmarks(self.systems, self.tasks, np.column_stack(means), warnings=self.warnings)

    def full(self) -> Floats:
        """Each system's mean of task means. NaN for one that lacks a whole task."""
        return np.asarray(self.by_task().values.mean(axis=1))

    def label(self, item: ScoredItem) -> str:
        return f"{item.task}/{item.name}" if len(self.tasks) > 1 else item.name
