"""Votes as arrays: their counts by pair, the groups that they connect, and which of them belong together."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from talkbooth.ranking.arrays import Flags, Floats, Ints

# With fewer participants or items than this, how much they differ cannot usefully be estimated.
ENOUGH = 5


@dataclass(frozen=True, kw_only=True)
class VoteCounts:
    """Rows of votes in the order given. `first` and `second` index `names`.

    `won` is what `first` took of the row's `votes`, with half of the `ties`. Participants and items are
    numbered from zero without gaps, and are None if unknown.
    """

    names: tuple[str, ...]
    first: Ints
    second: Ints
    votes: Floats
    won: Floats
    ties: Floats
    participant: Ints | None = None
    item: Ints | None = None
    controls: Mapping[str, Floats] = field(default_factory=dict)

    @property
    def lost(self) -> Floats:
        return self.votes - self.won

    @property
    def wins(self) -> Floats:
        return self.won - self.ties / 2

    @property
    def losses(self) -> Floats:
        return self.lost - self.ties / 2

    def rows(self, keep: Flags) -> "VoteCounts":
        if keep.all():
            return self
        return VoteCounts(
            names=self.names,
            first=self.first[keep],
            second=self.second[keep],
            votes=self.votes[keep],
            won=self.won[keep],
            ties=self.ties[keep],
            participant=None if self.participant is None else _renumbered(self.participant[keep]),
            item=None if self.item is None else _renumbered(self.item[keep]),
            controls={name: values[keep] for name, values in self.controls.items()},
        )

    def among(self, members: Ints) -> "VoteCounts":
        """The rows between these models, whose indices must ascend."""
        if len(members) == len(self.names):
            return self
        index = np.full(len(self.names), -1)
        index[members] = np.arange(len(members))
        kept = self.rows((index[self.first] >= 0) & (index[self.second] >= 0))
        names = tuple(self.names[member] for member in members)
        return dataclasses.replace(kept, names=names, first=index[kept.first], second=index[kept.second])

    @cached_property
    def cell(self) -> Ints:
        """Each row's place in a flattened matrix of first by second."""
        return self.first * len(self.names) + self.second

    @cached_property
    def pooled(self) -> "VoteCounts":
        """One row for each pair that met, with `first < second`."""
        size = len(self.names)
        votes, won, ties = (
            total(self.cell, values, size**2).reshape(size, size)
            for values in (self.votes, self.won, self.ties)
        )
        met = np.nonzero(np.triu(votes + votes.T, 1))
        return VoteCounts(
            names=self.names,
            first=met[0],
            second=met[1],
            votes=(votes + votes.T)[met],
            won=(won + (votes - won).T)[met],
            ties=(ties + ties.T)[met],
        )

    def by_pair(self) -> tuple[Ints, Floats]:
        """Each row's pair in `pooled`, and what that pair's first model won in the row."""
        pairs = self.pooled
        index = np.zeros((len(self.names),) * 2, np.intp)
        index[pairs.first, pairs.second] = index[pairs.second, pairs.first] = np.arange(len(pairs.first))
        return index.ravel()[self.cell], np.where(self.first < self.second, self.won, self.lost)

    def by_model(self, as_first: Floats, as_second: Floats) -> Floats:
        """For each model, the sum of a quantity over the rows it is in."""
        size = len(self.names)
        return total(self.first, as_first, size) + total(self.second, as_second, size)

    def groups(self) -> list[Ints]:
        """The sets of models that votes connect, largest first."""
        if not self.names:
            return []
        met = np.zeros((len(self.names),) * 2, bool)
        met[self.pooled.first, self.pooled.second] = True
        count, label = connected_components(csr_array(met), directed=False)
        return sorted((np.flatnonzero(label == x) for x in range(count)), key=lambda x: (-len(x), x[0]))

    @cached_property
    def shares_items(self) -> bool:
        """Whether an item ties votes together in a way that clustering by participant would miss."""
        if self.item is None:
            return False
        if self.participant is None or how_many(self.participant) < ENOUGH:
            return bool(total(self.item, self.votes, 1).max() > 1)
        someone = np.zeros(how_many(self.item), np.intp)
        someone[self.item] = self.participant
        return bool((someone[self.item] != self.participant).any())

    @cached_property
    def clusters(self) -> dict[str, Ints]:
        """Each row's participant and item, as far as they matter and there are enough of them."""
        ways = {"participant": self.participant, "item": self.item if self.shares_items else None}
        return {name: way for name, way in ways.items() if way is not None and how_many(way) >= ENOUGH}


def total(index: Ints, values: Floats, size: int) -> Floats:
    """The sum of the values at each index below `size`."""
    return np.bincount(index, values, size).astype(np.float64, copy=False)


def how_many(labels: Ints) -> int:
    return int(labels.max(initial=-1)) + 1


def crossed(one: Ints, other: Ints) -> Ints:
    """A label for each combination of two labels that occurs."""
    keys, bits = one * how_many(other) + other, len(one).bit_length()
    if how_many(keys).bit_length() + bits > 63:
        return np.unique(keys, return_inverse=True)[1]
    # Sorting the keys with each row's number in the low bits is several times faster than an argsort.
    packed = np.sort(keys << bits | np.arange(len(keys)))
    labels = np.empty_like(keys)
    labels[packed & (1 << bits) - 1] = np.cumsum(np.diff(packed >> bits, prepend=-1) > 0) - 1
    return labels


def _renumbered(labels: Ints) -> Ints:
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.intp) - 1)[labels]
