"""One simulated study of ratings, with the test that `rank` applies to them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from talkbooth.ranking.errors import RankingError
from talkbooth.ranking.estimates import ALPHA
from talkbooth.ranking.power.simulation import NEVER_MET, SimulatedOutcome, generator
from talkbooth.ranking.ratings.intervals import SystemMean, difference_error


@dataclass(frozen=True, kw_only=True)
class RatingAssumptions:
    """All in points of the scale: the `difference` between two systems' means, and standard deviations.

    `noise` is that of one person's ratings of one system. `taste` and `item_spread` are what a person and an item
    add to each system. `leniency` is what a person adds to all systems alike.
    """

    difference: float = 0.5
    noise: float = 0.7
    taste: float = 0.5
    item_spread: float = 0.5
    leniency: float = 0.5

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value <= 1000:
                raise RankingError(f"The {name.replace('_', ' ')} is {value:g}. Give it in points, from 0.")
        if not self.noise:
            raise RankingError("The noise is 0. Give how much one person's ratings of one system vary.")


class RatingSchedule(Protocol):
    @property
    def systems(self) -> int: ...

    @property
    def measures(self) -> int:
        """The scales and subscales that share one correction."""

    @property
    def answers(self) -> float:
        """Those of one participant, on one measure."""

    @property
    def has_items(self) -> bool: ...

    def slots(self) -> Iterator[Sequence[tuple[int, int]]]:
        """Each participant's ratings, as the numbers of the system and of the item, which is -1 for none."""


class RatingSimulator:
    def __init__(self, plan: RatingSchedule, assumptions: RatingAssumptions, seed: int) -> None:
        self.plan, self._assumed, self.gap = plan, assumptions, assumptions.difference
        self._random, self._slots = generator(seed), plan.slots()
        self._rows: list[Sequence[tuple[int, int]]] = []

    def study(self, people: int) -> SimulatedOutcome:
        self._rows += itertools.islice(self._slots, max(0, people - len(self._rows)))
        random, assumed, rows = self._random, self._assumed, self._rows[:people]
        system, item = np.concatenate(rows).T
        person = np.repeat(np.arange(people), [len(each) for each in rows])
        pair = random.choice(self.plan.systems, 2, replace=False)
        suits = random.normal(0, assumed.item_spread, (item.max() + 2, self.plan.systems))
        values = (
            self.gap * (system == pair[0])
            + random.normal(0, assumed.leniency, people)[person]
            + random.normal(0, assumed.taste, (people, self.plan.systems))[person, system]
            + suits[item, system] * (item >= 0)
            + random.normal(0, assumed.noise, len(system))
        )
        own_item = np.where(item < 0, item.max() + 1 + np.arange(len(item)), item)
        ways = [person, *([own_item] if self.plan.has_items else [])]
        chosen = [np.flatnonzero(system == each) for each in pair]
        if not all(map(len, chosen)):
            return NEVER_MET
        first, second = (SystemMean.of(values, own, ways, 0.0) for own in chosen)
        if not (first.has_error and second.has_error):
            return NEVER_MET
        family = self.plan.measures * math.comb(self.plan.systems, 2)
        (se, corrected), (_, planned) = (difference_error(first, second, ALPHA / n) for n in (family, 1))
        # Between equal systems, a finding in either direction is a false one.
        lead = first.mean - second.mean if self.gap else abs(first.mean - second.mean)
        return SimulatedOutcome(
            (lead > corrected * se, lead > planned * se), se, (corrected * se, planned * se)
        )
