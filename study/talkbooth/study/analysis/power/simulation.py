"""One simulated study: the real schedule, drawn votes, and the test that `rank` applies to them."""

import itertools
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from scipy import special

from talkbooth.ranking import rank
from talkbooth.ranking.power.assumptions import Assumptions, Population
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.schedule import schedules
from talkbooth.study.design.settings import RatingBlock, Settings
from talkbooth.study.design.study import Study

Design = Literal["rotating", "one_pair"]
DESIGNS: tuple[Design, ...] = ("rotating", "one_pair")
MOST_SYSTEMS = 40
MOST_TRIALS = 1000
ALPHA = 0.05


@dataclass(frozen=True)
class SchedulePlan:
    """What decides a schedule. `turns` has those of each item, by block."""

    settings: Settings
    items: Mapping[int, Sequence[str]] = field(default_factory=dict)
    turns: Mapping[int, Mapping[str, int]] = field(default_factory=dict)

    @classmethod
    def of(cls, study: Study, trials: int | None = None) -> Self:
        """`trials` are those of the pair blocks, since ratings give no votes."""
        if all(block.practice for block in study.settings.pair_blocks.values()):
            raise StudyError(
                f"{study.folder} has no pair block that counts, and power is worked out only for votes between two "
                "systems. For ratings, docs/validation.md gives the width of the intervals by the number of raters."
            )
        if trials is not None:
            _check_trials(trials)
            blocks = tuple(
                block.model_copy(update={"practice": True}) if isinstance(block, RatingBlock) else block
                for block in study.settings.blocks
            )
            study = replace(study, settings=study.settings.model_copy(update={"blocks": blocks})).with_trials(
                trials
            )
        turns = {
            block: {key: len(item.turns) for key, item in own.items()} for block, own in study.items.items()
        }
        return cls(study.settings, study.item_ids(), turns)

    @classmethod
    def plain(cls, systems: int, trials: int) -> Self:
        """One block of free questions, for a study that has no file yet."""
        if not 2 <= systems <= MOST_SYSTEMS:
            raise StudyError(f"A study compares from 2 to {MOST_SYSTEMS} systems, and not {systems}.")
        _check_trials(trials)
        document = {
            "format": 1,
            "title": "A plan",
            "questions": {"whisper": "any"},
            "blocks": [{"trials": trials}],
            "systems": [{"name": f"System {number + 1}", "model": "any"} for number in range(systems)],
        }
        return cls(Settings.model_validate(document))

    @property
    def systems(self) -> int:
        return len(self.settings.systems)

    @property
    def pairs(self) -> int:
        return math.comb(self.systems, 2)

    @property
    def trials(self) -> int:
        """Those of one participant that count."""
        return sum(block.trials for block in self.settings.pair_blocks.values() if not block.practice)

    @property
    def votes(self) -> float:
        """Those of one participant that count. It is an average where items differ in their turns."""
        total = 0.0
        for number, block in self.settings.pair_blocks.items():
            each = [self.votes_in(number, item) for item in self.items.get(number, ())]
            total += (
                0
                if block.practice
                else block.trials * statistics.fmean(each or [self.votes_in(number, None)])
            )
        return total

    def votes_in(self, block: int, item: str | None) -> int:
        """The votes of one trial."""
        own = self.settings.pair_blocks[block]
        if own.vote != "each_turn":
            return 1
        return self.turns[block][item] if item else own.turns

    @property
    def has_items(self) -> bool:
        blocks = self.settings.pair_blocks.values()
        return any(block.items and block.trials and not block.practice for block in blocks)


def _check_trials(trials: int) -> None:
    if not 1 <= trials <= MOST_TRIALS:
        raise StudyError(f"A participant does from 1 to {MOST_TRIALS:,} trials, and not {trials}.")


@dataclass(frozen=True)
class SimulatedOutcome:
    """What one study found about the two systems. Each pair of values is corrected, then planned."""

    found: tuple[bool, bool]
    se: float
    reach: tuple[float, float]
    """Half the width of the interval."""


_NEVER_MET = SimulatedOutcome((False, False), math.inf, (math.inf, math.inf))


class Simulator:
    def __init__(self, plan: SchedulePlan, design: Design, assumptions: Assumptions, seed: int) -> None:
        if seed < 0:
            raise StudyError(f"The seed is {seed}. Give a whole number from 0.")
        self.plan, self.assumptions = plan, assumptions
        session = plan.settings.session.model_copy(update={"design": design})
        self._slots = schedules(plan.settings.model_copy(update={"session": session}), plan.items)
        self._population = Population(assumptions, items=plan.has_items)
        self._random = np.random.default_rng(seed)
        self._numbers = {system.name: number for number, system in enumerate(plan.settings.systems)}
        self._items: dict[tuple[str | None, str], int] = {}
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
        return _NEVER_MET

    def _schedule(self, people: int) -> None:
        known = self._people
        sets = {number: block.items for number, block in self.plan.settings.pair_blocks.items()}
        if people > known:
            rows = [
                (
                    self._numbers[trial.system_a],
                    self._numbers[trial.system_b],
                    person,
                    self._items.setdefault((sets[trial.block], trial.item), len(self._items))
                    if trial.item
                    else -1,
                )
                for person, trials in enumerate(itertools.islice(self._slots, people - known), known)
                for trial in trials
                if not trial.practice and trial.system_b not in (None, trial.system_a)
                for _ in range(self.plan.votes_in(trial.block, trial.item))
            ]
            self._columns = np.hstack([self._columns, np.transpose(rows)])
            self._people = people
