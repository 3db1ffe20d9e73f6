"""How often the checks on a ranking find a cycle or an effect that is not there, in simulated studies.

Run from the repository's root: python -m tests.benchmarks.false_findings [--studies N]
"""

import argparse
import functools

import numpy as np
from scipy import special

from talkbooth.ranking import rank, transitivity
from tests.benchmarks.coverage import Design, simulate


def false_cycles(people, votes, taste, studies, ring=0.0):
    """The share of studies of four equal models with a significant cycle, with ids and without.

    Each person also has a taste for each pair, so that their own preferences need not fit one order. `ring`
    is the log-odds by which people do prefer model 0 to 1, 1 to 2 and 2 to 0.
    """
    random, found = np.random.default_rng(0), []
    for _ in range(studies):
        a, b, _, who = simulate(Design(people, votes, 0, models=4), random)
        gap = random.normal(0, taste, (people, 4, 4))[who, a, b] + ring * np.select(
            [b > 2, b - a == 1], [0, 1], -1
        )
        winner = np.where(random.random(len(who)) < special.expit(gap), "model_a", "model_b")
        found.append([transitivity(a, b, winner, participant=ids).p_value < 0.05 for ids in (who, None)])
    return np.mean(found, axis=0)


def false_effects(people, votes, taste, studies):
    """The share of intervals for position and length that miss zero, with ids and without.

    Each person leans to a side and to a length, but people in general do not.
    """
    random, found = np.random.default_rng(0), []
    design = Design(people, votes, 0)
    for _ in range(studies):
        a, b, _, who = simulate(design, random)
        a, b = np.where(random.random(len(who)) < 0.5, (a, b), (b, a))
        controls = {"position": np.ones(len(who)), "length": random.normal(size=len(who))}
        gap = design.scores()[a] - design.scores()[b]
        gap += sum(random.normal(0, taste, people)[who] * values for values in controls.values())
        winner = np.where(random.random(len(who)) < special.expit(gap), "model_a", "model_b")
        rankings = (rank(a, b, winner, participant=ids, controls=controls) for ids in (who, None))
        found.append([np.mean([not x.low <= 0 <= x.high for x in each.effects]) for each in rankings])
    return np.mean(found, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=2000, help="simulated studies for each design")
    studies = parser.parse_args().studies
    print(f"Findings in %, from {studies:,} simulated studies a row.\n")
    print("| Finding | People | Votes each | Taste sd | With ids | Without |")
    print("|---|--:|--:|--:|--:|--:|")
    for what, measure, *design in (
        ("A cycle", false_cycles, 12, 40, 2),
        ("A cycle", false_cycles, 8, 150, 2),
        ("A real cycle, of log-odds 1", functools.partial(false_cycles, ring=1), 12, 20, 0.5),
        ("A real cycle, of log-odds 1", functools.partial(false_cycles, ring=1), 30, 20, 0.5),
        ("An effect", false_effects, 12, 20, 0.5),
        ("An effect", false_effects, 30, 40, 1),
    ):
        figures = [*map(str, design), *(f"{100 * share:.1f}" for share in measure(*design, studies))]
        print(f"| {what} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
