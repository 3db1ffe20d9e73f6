"""From simulated studies to a power, or to the number of participants that gives one.

Each interval is the simulation's own error.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from talkbooth.ranking.errors import RankingError
from talkbooth.ranking.estimates import Estimate, wilson
from talkbooth.ranking.power.ratings import RatingSimulator
from talkbooth.ranking.power.simulation import VoteSimulator
from talkbooth.ranking.progress import Progress

SIMULATIONS = 400
# With fewer, the ranking describes those people only.
FEWEST_PEOPLE = 5
MOST_PEOPLE = 2000
MOST_VOTES = 100_000
# Long before this, the number of items is what limits the power.
MOST_PEOPLE_WITH_ITEMS = 300
_CORRECTED, _PLANNED = 0, 1
_PILOT = 8
# Around a guess, as multiples of it.
_LADDER = (0.8, 0.9, 1.0, 1.1, 1.2)

Simulator = VoteSimulator | RatingSimulator


@dataclass(frozen=True)
class Power:
    """The share of studies that find the difference: among all pairs, and as the one pair planned."""

    corrected: Estimate
    planned: Estimate


@dataclass(frozen=True)
class Needed:
    """Participants, for each test. None if more than `most_people` would be needed."""

    corrected: Estimate | None
    planned: Estimate | None
    most_people: int


def power_with(
    simulator: Simulator,
    people: int,
    *,
    simulations: int = SIMULATIONS,
    progress: Progress = lambda *_: None,
) -> Power:
    """With no difference, this is the rate of false findings."""
    _check(simulations)
    if not FEWEST_PEOPLE <= people <= _most_people(simulator):
        raise RankingError(
            f"Give from {FEWEST_PEOPLE} to {_most_people(simulator):,} participants, and not {people:,}. "
            f"With fewer than {FEWEST_PEOPLE}, a ranking describes those people only."
        )
    runs = _Runs(simulator, progress)
    runs.add(people, simulations)
    shares = (found / simulations for found in runs.found[people])
    return Power(*(Estimate(share, *wilson(share, simulations)) for share in shares))


def needed(
    simulator: Simulator,
    power: float = 0.8,
    *,
    simulations: int = SIMULATIONS,
    progress: Progress = lambda *_: None,
) -> Needed:
    """The fewest participants with whom this share of studies finds the difference."""
    _check(simulations)
    if not 0.5 <= power <= 0.99:
        raise RankingError(f"The power is {power:g}. Give one from 0.5 to 0.99, such as 0.8 or 80%.")
    if not simulator.gap:
        raise RankingError(
            "With a win rate of 0.5 or a difference of 0, no number of participants finds one. Give a higher one, "
            "or a number of participants to see how often a difference is found by mistake."
        )
    runs = _Runs(simulator, progress)
    corrected = _search(runs, _CORRECTED, power, simulations)
    alone = isinstance(simulator, VoteSimulator) and simulator.plan.systems == 2
    planned = corrected if alone else _search(runs, _PLANNED, power, simulations)
    return Needed(corrected, planned, _most_people(simulator))


def _check(simulations: int) -> None:
    if not 50 <= simulations <= 100_000:
        raise RankingError(f"Give from 50 to 100,000 simulations, and not {simulations:,}.")


def _most_people(simulator: Simulator) -> int:
    plan = simulator.plan
    most = MOST_PEOPLE_WITH_ITEMS if plan.has_items else MOST_PEOPLE
    return max(FEWEST_PEOPLE, min(most, int(MOST_VOTES / plan.answers)))


class _Runs:
    """By number of participants, how many studies were simulated and how many found the difference."""

    def __init__(self, simulator: Simulator, progress: Progress) -> None:
        self.simulator, self._progress = simulator, progress
        self._simulated = 0
        self.tried: dict[int, int] = {}
        self.found: dict[int, list[int]] = {}

    def add(self, people: int, studies: int) -> None:
        found = self.found.setdefault(people, [0, 0])
        self.tried[people] = self.tried.get(people, 0) + studies
        for _ in range(studies):
            for test, success in enumerate(self.simulator.study(people).found):
                found[test] += success
            self._count(people)

    def shortfall(self, people: int, test: int, power: float) -> float:
        """Roughly how many times as many participants are needed, if errors shrink with their root."""
        smallest = []
        for _ in range(_PILOT):
            outcome = self.simulator.study(people)
            smallest.append(outcome.reach[test] + special.ndtri(power) * outcome.se)
            self._count(people)
        return float(np.median(smallest) / self.simulator.gap) ** 2

    def _count(self, people: int) -> None:
        self._simulated += 1
        self._progress(f"Simulating studies with {people:,} participants", self._simulated, 0)


def _search(runs: _Runs, test: int, power: float, simulations: int) -> Estimate | None:
    most = _most_people(runs.simulator)

    def allowed(people: float) -> int:
        return round(min(max(people, FEWEST_PEOPLE), most))

    guess = allowed(20)
    for round_ in range(10):
        shortfall = runs.shortfall(guess, test, power)
        if guess == most and shortfall > 1.5:
            return None
        # Few participants also mean few degrees of freedom, so a full step would overshoot back and forth.
        step = min(max(shortfall, 0.25), 8) ** (1 if round_ < 3 else 0.5)
        guess, before = allowed(guess * step), guess
        if abs(guess - before) <= 0.1 * before:
            break

    for _ in range(4):
        ladder = [allowed(guess * multiple) for multiple in _LADDER]
        for people in ladder:
            runs.add(people, math.ceil(simulations / len(ladder)))
        found = _crossing(runs, test, power, guess)
        if ladder[0] <= allowed(found.value) <= ladder[-1]:
            break
        guess = allowed(found.value)
    if found.value > most:
        return None
    return Estimate(*(max(FEWEST_PEOPLE, math.ceil(n)) for n in (found.value, found.low, found.high)))


def _crossing(runs: _Runs, test: int, power: float, guess: int) -> Estimate:
    """Where a power curve through the studies near `guess` reaches `power`.

    The curve is a probit in the root of the number of participants. Its likelihood is summed over a grid,
    which still gives an answer where every study succeeded or none did.
    """
    sizes = np.array([people for people in runs.tried if guess / 1.5 <= people <= guess * 1.5])
    tried = np.array([runs.tried[people] for people in sizes])
    found = np.array([runs.found[people][test] for people in sizes])
    # Shared items flatten the curve, since more people do not average them out.
    flattest = 0.3 if runs.simulator.plan.has_items else 1.5
    crossings, slopes = np.geomspace(guess / 3, guess * 3, 1000), np.geomspace(flattest, 15, 30)
    probit = special.ndtri(power) + slopes[:, None, None] * (np.sqrt(sizes / crossings[:, None]) - 1)
    fit = special.log_ndtr(probit) @ found + special.log_ndtr(-probit) @ (tried - found)
    weight = np.exp(fit - fit.max()).sum(axis=0)
    return Estimate(*crossings[np.searchsorted(weight.cumsum() / weight.sum(), [0.5, 0.025, 0.975])].tolist())
