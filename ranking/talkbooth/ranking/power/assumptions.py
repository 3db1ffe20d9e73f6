"""The simulated population: how large the difference is, how much people disagree, and how often they tie."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from talkbooth.ranking.arrays import Floats, Ints
from talkbooth.ranking.errors import RankingError

WIDEST_SPREAD = 3.0
_NODES = special.ndtri((np.arange(4000) + 0.5) / 4000)


@dataclass(frozen=True, kw_only=True)
class Assumptions:
    """Two systems differ, and any others lie midway between them.

    `win_rate` is the better one's share of their votes among all people and questions, a tie being half.
    `taste` and `item_spread` are the standard deviations, in log-odds, of what a person and an item add to
    each system's score. `ties` is the share of ties between two equally good systems.
    """

    win_rate: float = 0.6
    taste: float = 0.5
    ties: float = 0.2
    item_spread: float = 0.5

    def __post_init__(self) -> None:
        if not 0.5 <= self.win_rate <= 0.99:
            raise RankingError(
                f"The win rate is {self.win_rate:g}. Give the better system's share of the votes, "
                "from 0.5 to 0.99, such as 0.6 or 60%."
            )
        for name, spread in (("taste", self.taste), ("item spread", self.item_spread)):
            if not 0 <= spread <= WIDEST_SPREAD:
                raise RankingError(
                    f"The {name} is {spread:g}. Give a standard deviation from 0 to {WIDEST_SPREAD:g}."
                )
        if not 0 <= self.ties <= 0.9:
            raise RankingError(
                f"The share of ties is {self.ties:g}. Give one from 0 to 0.9, such as 0.2 or 20%."
            )

    @property
    def gap(self) -> float:
        """The difference in scores that an endless study would find."""
        return float(special.logit(self.win_rate))


class Population:
    """Draws votes whose average over people and items is exactly what was assumed."""

    def __init__(self, assumptions: Assumptions, *, items: bool) -> None:
        self.assumptions = assumptions
        # Indexed by whether a vote is on an item. Each of the two systems brings its own deviation.
        spreads = assumptions.taste, math.hypot(assumptions.taste, assumptions.item_spread * items)
        noises = [math.sqrt(2) * spread * _NODES for spread in spreads]
        steps = np.arange(-2, 3) * assumptions.gap / 2
        self._leads = np.array([[_lead_for(step, noise) for step in steps] for noise in noises])
        room = np.array([2 * special.expit(-np.abs(noise)).mean() for noise in noises])
        if assumptions.ties > room.min():
            raise RankingError(
                f"People whose preferences vary this much cannot tie more than {math.floor(room.min() * 100)}% "
                f"of the time, and the share of ties is {assumptions.ties:.0%}. Lower the ties or the taste."
            )
        self._tying = assumptions.ties / room

    def votes(self, random: np.random.Generator, level: Ints, columns: Ints) -> NDArray[np.str_]:
        """`level` is 1, 0 or -1 for each system. `columns` are both systems, the person, and the item or -1."""
        a, b, person, item = columns
        tastes = random.normal(0, self.assumptions.taste, (person.max() + 1, len(level)))
        suits = random.normal(0, self.assumptions.item_spread, (item.max() + 2, len(level)))
        suits[-1] = 0
        on_item = (item >= 0).astype(np.intp)
        lead = self._leads[on_item, level[a] - level[b] + 2]
        share = special.expit(lead + tastes[person, a] - tastes[person, b] + suits[item, a] - suits[item, b])
        # Ties take equally from both sides, so they leave a system's share of the votes as it is.
        half_tie = self._tying[on_item] * np.minimum(share, 1 - share)
        draw = random.random(len(a))
        return np.select([draw < share - half_tie, draw < share + half_tie], ["model_a", "tie"], "model_b")


def _lead_for(gap: float, noise: Floats) -> float:
    """Disagreement pulls an average towards a half, so the typical person's lead must exceed the gap."""
    return float(optimize.brentq(lambda x: special.expit(x + noise).mean() - special.expit(gap), -50, 50))
