"""Whether the number of participants that `talkbooth power` gives really has the power asked for.

Run from the repository's root: python -m tests.benchmarks.power [--studies N]
"""

import argparse
import time

from talkbooth.ranking.power.assumptions import Assumptions
from talkbooth.ranking.power.search import needed, power_with
from talkbooth.ranking.power.simulation import VoteSimulator
from talkbooth.study.analysis.power import DESIGNS, SchedulePlan

# Systems, trials each, shared items, win rate and taste.
CASES = [
    (2, 10, 0, 0.6, 0.5),
    (4, 12, 0, 0.65, 0.5),
    (6, 15, 0, 0.65, 0.5),
    (6, 15, 0, 0.75, 1.0),
    (2, 12, 24, 0.62, 0.5),
]


def plan_of(systems, trials, items):
    plan = SchedulePlan.plain(systems, trials)
    if not items:
        return plan
    blocks = (plan.settings.blocks[0].model_copy(update={"items": "set"}),)
    return SchedulePlan(
        plan.settings.model_copy(update={"blocks": blocks}), {1: list(map(str, range(items)))}
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=2000, help="fresh studies to check each answer with")
    studies = parser.parse_args().studies
    print(
        "| Systems | Trials | Items | Win rate | Taste | Design | Needed | Search, CPU s | Power with that many |"
    )
    print("|--:|--:|--:|--:|--:|---|--:|--:|--:|")
    for systems, trials, items, win_rate, taste in CASES:
        plan, assumptions = plan_of(systems, trials, items), Assumptions(win_rate=win_rate, taste=taste)
        for design in DESIGNS[: 1 + (systems > 2)]:
            began = time.process_time()
            people = needed(VoteSimulator(plan.with_design(design), assumptions, 0)).corrected
            seconds = time.process_time() - began
            power = power_with(
                VoteSimulator(plan.with_design(design), assumptions, 1), people.value, simulations=studies
            ).corrected
            print(
                f"| {systems} | {trials} | {items or ''} | {win_rate:.0%} | {taste:g} | {design.replace('_', ' ')} "
                f"| {people.value} ({people.low} to {people.high}) | {seconds:.0f} | {power.value:.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
