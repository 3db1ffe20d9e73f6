"""How often `talkbooth benchmark gap` finds a planted effect, and how often it finds one in noise.

Run from the repository's root: python -m tests.benchmarks.gap [--runs N] [--case NUMBER]
"""

import argparse

import numpy as np

from talkbooth.study.analysis.gap import measure_gap
from tests.study.analysis.simulated import benchmarks, standard, votes

EFFECT, UNEXPLAINED = 0.06, 0.04
# Systems, and how many times more often the most heard is offered than the least.
CASES = [(4, 1), (6, 1), (6, 10), (12, 1)]


def one_study(systems, imbalance, random):
    skill, noise, other = (standard(random.normal(size=systems)) for _ in range(3))
    popularity = np.geomspace(1, imbalance, systems)
    cast = votes(
        EFFECT * skill + random.normal(0, UNEXPLAINED, systems), random, people=50, popularity=popularity
    )
    real = measure_gap(benchmarks(skill=skill), cast).benchmarks[0].test
    null = measure_gap(benchmarks(noise=noise, other=other), cast)
    return (
        real.effect,
        real.low <= EFFECT <= real.high,
        real.significant,
        null.benchmarks[0].test.p_value <= 0.05,
        any(each.test.significant for each in null.benchmarks),
        any(each.test.significant for each in null.components if each.test),
        null.regression.p_value <= 0.05,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--case", type=int, choices=range(len(CASES)))
    arguments = parser.parse_args()
    print(
        "| Systems | Imbalance | Effect | Covered | Found | Noise | Either of two | Any component | Together |"
    )
    for systems, imbalance in CASES if arguments.case is None else [CASES[arguments.case]]:
        random = np.random.default_rng(0)
        effect, *rates = np.mean(
            [one_study(systems, imbalance, random) for _ in range(arguments.runs)], axis=0
        )
        print(
            f"| {systems} | {imbalance} | {effect:.3f} | {' | '.join(f'{x:.1%}' for x in rates)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
