"""How often each system failed, and what a verdict may claim in view of that."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from talkbooth.ranking import Difference
from talkbooth.ranking.ratings.results import MeanDifference
from talkbooth.study.base.wording import listed

# Two systems, the higher first.
Lead = tuple[str, str]
# With more pairs than this, a verdict counts them.
_MOST_NAMED = 6
_MOST_RATES = 3


@dataclass(frozen=True)
class FailureRate:
    """Of a system's `trials` that count or that failed, those in which a reply of its own failed or was stopped."""

    system: str
    trials: int
    failed: int
    rate: float

    def __str__(self) -> str:
        """Only none reads as 0%, and only all as 100%."""
        percent = f"{self.rate:.0%}"
        rounded = {"0%": "<1%", "100%": ">99%"} if 0 < self.failed < self.trials else {}
        return rounded.get(percent, percent)


def rates_of(trials: Iterable[tuple[Collection[str], Collection[str]]]) -> tuple[FailureRate, ...]:
    """From the systems in each trial and those of them that failed. The highest comes first."""
    entered, failed = Counter[str](), Counter[str]()
    for systems, failing in trials:
        entered.update(systems)
        failed.update(failing)
    rates = (FailureRate(name, count, failed[name], failed[name] / count) for name, count in entered.items())
    return tuple(sorted(rates, key=lambda each: (-each.rate, each.system)))


def failure_caution(rates: Sequence[FailureRate], what: str) -> list[str]:
    said = [f"{x.system} in {x.failed:,} of {x.trials:,} trials ({x})" for x in rates if x.failed]
    return [f"Failed or was stopped: {listed(said)}. The {what} leave failures out."] if said else []


def leads_of(differences: Iterable[Difference | MeanDifference]) -> list[Lead]:
    return [(each.first, each.second) for each in differences if each.separated]


def weighed(
    verdict: str, usual: Sequence[Lead], as_losses: Sequence[Lead], rates: Sequence[FailureRate]
) -> tuple[str, tuple[Lead, ...]]:
    """The verdict, and the `usual` leads that do not hold with failures as losses. It claims none of those."""
    before, after = set(usual), set(as_losses)
    if before == after:
        return verdict, ()
    held, contested = [x for x in usual if x in after], [x for x in usual if x not in after]
    gained = [x for x in as_losses if x not in before]
    if not contested:
        said = [verdict, f"With failures counted as losses, {_leads(gained)}."]
    else:
        level = [pair for pair in contested if pair[::-1] not in after]
        which = listed(level[0]) if len(level) == 1 else f"{len(level):,} of those pairs"
        then = filter(None, [_leads(gained), f"{which} cannot be separated" if level else ""])
        said = [
            f"With or without failures, {_leads(held)}."
            if held
            else "No difference holds both with and without failures.",
            f"With failures left out, {_leads(contested)}.",
            f"With failures counted as losses, {', and '.join(then)}.",
        ]
    # The rates that explain the change are those of the systems which it set back.
    behind = {first for first, _ in contested} | {second for _, second in gained}
    failing = [each for each in rates if each.failed]
    named = [each for each in failing if each.system in behind][:_MOST_RATES] or failing[:1]
    shares = (f"{each.system} failed in {each} of its trials." for each in named)
    return " ".join([*said, *shares]), tuple(contested)


def unweighed(verdict: str, usual: Sequence[Lead], rates: Sequence[FailureRate]) -> str:
    """For votes among which the study's failures cannot be placed. It claims no lead of a system that failed."""
    failing = {each.system for each in rates if each.failed}
    held, unsure = ([pair for pair in usual if (pair[0] in failing) == fails] for fails in (False, True))
    if not unsure:
        return verdict
    shares = listed(
        [f"{x.system} failed in {x}" for x in rates if x.system in {first for first, _ in unsure}]
    )
    sure = f"With or without failures, {_leads(held)}. " if held else ""
    return (
        f"{sure}With failures left out, {_leads(unsure)}. That may not hold with them counted as losses: "
        f"of its trials in the whole study, {shares}."
    )


def _leads(pairs: Sequence[Lead]) -> str:
    if len(pairs) > _MOST_NAMED:
        return f"{len(pairs):,} pairs differ (for example, {_leads(pairs[:1])})"
    leads = itertools.groupby(pairs, lambda pair: pair[0])
    return "; ".join(f"{name} is ahead of {listed([x for _, x in own])}" for name, own in leads)
