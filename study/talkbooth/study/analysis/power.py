"""A study's schedule, in the shape that `talkbooth.ranking.power` simulates."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.blocks import RatingBlock
from talkbooth.study.design.schedule import schedules
from talkbooth.study.design.settings import Settings
from talkbooth.study.design.study import Study
from talkbooth.study.record.events import Assignment

Design = Literal["rotating", "one_pair"]
DESIGNS: tuple[Design, ...] = ("rotating", "one_pair")
MOST_SYSTEMS = 40
MOST_TRIALS = 1000


@dataclass(frozen=True)
class SchedulePlan:
    """What decides a schedule. `turns` has those of each item, by block."""

    settings: Settings
    items: Mapping[int, Sequence[str]] = field(default_factory=dict)
    turns: Mapping[int, Mapping[str, int]] = field(default_factory=dict)

    @classmethod
    def of(cls, study: Study, trials: int | None = None) -> Self:
        """`trials` are those of the pair blocks, since ratings give no votes."""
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
    def answers(self) -> float:
        """The votes of one participant that count. It is an average where items differ in their turns."""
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

    def with_design(self, design: Design) -> Self:
        session = self.settings.session.model_copy(update={"design": design})
        return replace(self, settings=self.settings.model_copy(update={"session": session}))

    def slots(self) -> Iterator[list[tuple[int, int, int]]]:
        """Each participant's votes that count, as the numbers of both systems and of the item, or -1."""
        numbers = {system.name: number for number, system in enumerate(self.settings.systems)}
        sets = {number: block.items for number, block in self.settings.pair_blocks.items()}
        items: dict[tuple[str | None, str], int] = {}
        for trials in schedules(self.settings, self.items):
            yield [
                (
                    numbers[trial.system_a],
                    numbers[trial.system_b],
                    items.setdefault((sets[trial.block], trial.item), len(items)) if trial.item else -1,
                )
                for trial in trials
                if not trial.practice and trial.system_b not in (None, trial.system_a)
                for _ in range(self.votes_in(trial.block, trial.item))
            ]


@dataclass(frozen=True)
class RatingPlan:
    """A study's ratings on the measure that has the fewest: a scale, a rubric or a subscale."""

    settings: Settings
    items: Mapping[int, Sequence[str]]
    measures: int
    blocks: frozenset[int]
    once: bool
    """It is a questionnaire's, which is given once for all of a system's trials in a block."""

    @classmethod
    def of(cls, study: Study, trials: int | None = None) -> Self:
        if trials is not None:
            _check_trials(trials)
            study = study.with_trials(trials)
        settings, asked = study.settings, defaultdict[tuple[str, bool], set[int]](set)
        for number, block in settings.trial_blocks.items():
            if isinstance(block, RatingBlock) and block.trials and not block.practice:
                for name in (*block.scales, *([""] if block.rubric else [])):
                    asked[name, False].add(number)
                for each in settings.questionnaires_after(number).values():
                    for name in settings.questionnaire(each.questionnaire).measures:
                        asked[f"{each.questionnaire} {name}", True].add(number)
        plans = (
            cls(settings, study.item_ids(), len(asked), frozenset(x), once) for (_, once), x in asked.items()
        )
        if not asked:
            raise StudyError(
                f"{study.folder} has no votes, ratings or scored items, so there is nothing to size."
            )
        return min(plans, key=lambda each: each.answers)

    @property
    def systems(self) -> int:
        return len(self.settings.systems)

    @property
    def answers(self) -> int:
        trials = (self.settings.trial_blocks[number].trials for number in self.blocks)
        return sum(min(each, self.systems) if self.once else each for each in trials)

    @property
    def has_items(self) -> bool:
        return not self.once and any(len(self.items.get(number, ())) > 1 for number in self.blocks)

    def slots(self) -> Iterator[list[tuple[int, int]]]:
        numbers = {system.name: number for number, system in enumerate(self.settings.systems)}
        items: dict[tuple[str | None, str], int] = {}

        def item_of(trial: Assignment) -> int:
            if not (self.has_items and trial.item):
                return -1
            return items.setdefault((self.settings.trial_blocks[trial.block].items, trial.item), len(items))

        for trials in schedules(self.settings, self.items):
            rated = {
                (x.block, x.system_a if self.once else x.trial): x for x in trials if x.block in self.blocks
            }
            yield [(numbers[each.system_a], item_of(each)) for each in rated.values()]


def has_votes(settings: Settings) -> bool:
    return any(not block.practice for block in settings.pair_blocks.values())


def _check_trials(trials: int) -> None:
    if not 1 <= trials <= MOST_TRIALS:
        raise StudyError(f"A participant does from 1 to {MOST_TRIALS:,} trials, and not {trials}.")
