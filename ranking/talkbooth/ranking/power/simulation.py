"""One simulated study: drawn votes on a given schedule, and the test that `rank` applies to them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import special

from talkbooth.ranking.errors import RankingError
from talkbooth.ranking.estimates import ALPHA
from talkbooth.ranking.pairwise.rank import rank
from talkbooth.ranking.power.assumptions import Assumptions, Population


class Schedule(Protocol):
    @property
    def systems(self) -> int: ...

    @property
    def answers(self) -> float:
        """The votes of one participant, on average."""

    @property
    def has_items(self) -> bool: ...

    def slots(self) -> Iterator[Sequence[tuple[int, int, int]]]:
        """Each participant's votes, as the numbers of system A, system B and the item, which is -1 for none."""


@dataclass(frozen=True)
class SimulatedOutcome:
    """What one study found about the two systems. Each pair of values is corrected, then planned."""

    found: tuple[bool, bool]
    se: float
    reach: tuple[float, float]
    """Half the width of the interval."""


NEVER_MET = SimulatedOutcome((False, False), math.inf, (math.inf, math.inf))


def generator(seed: int) -> np.random.Generator:
    if seed < 0:
        raise RankingError(f"The seed is {seed}. Give a whole number from 0.")
    return np.random.default_rng(seed)


class VoteSimulator:
    def __init__(self, plan: Schedule, assumptions: Assumptions, seed: int) -> None:
        self.plan, self.assumptions, self.gap = plan, assumptions, assumptions.gap
        self._slots = plan.slots()
        self._population = Population(assumptions, items=plan.has_items)
        self._random = generator(seed)
        self._columns = np.empty((4, 0), np.intp)
        self._people = 0

    def study(self, people: int) -> SimulatedOutcome:
        """Which two systems differ is drawn anew each time, as a schedule cut short favours some pairs."""
        self._schedule(people)
        columns = self._columns[:, : np.searchsorted(self._columns[2], people)]
        better, worse = self._random.choice(self.plan.systems, 2, replace=False)
        level = np.zeros(self.plan.systems, np.intp)
        level[[better, worse]] = 1, -1
        winners = self._population.votes(self._random, level, columns)
        a, b, person, item = columns
        shared = [None if each < 0 else each for each in item.tolist()] if self.plan.has_items else None
        ranking = rank(a, b, winners, participant=person, item=shared)
        for pair in ranking.differences:
            if {pair.first, pair.second} == {str(better), str(worse)}:
                # Between equal systems, a finding in either direction is a false one.
                right_way = pair.first == str(better) or not self.assumptions.gap
                quantile = 1 - ALPHA / 2
                planned = pair.se * (
                    special.stdtrit(pair.df, quantile) if pair.df else special.ndtri(quantile)
                )
                found = right_way and pair.separated, right_way and bool(pair.estimate > planned)
                return SimulatedOutcome(found, pair.se, (pair.high - pair.estimate, float(planned)))
        return NEVER_MET

    def _schedule(self, people: int) -> None:
        if people > self._people:
            slots = enumerate(itertools.islice(self._slots, people - self._people), self._people)
            rows = [(a, b, person, item) for person, votes in slots for a, b, item in votes]
            self._columns = np.hstack([self._columns, np.transpose(rows)])
            self._people = people
