"""How well subsets of HELM Lite estimate held-out models' scores, and that shuffled targets show no skill.

Run from the repository's root: python -m tests.benchmarks.subsets DATA PART
DATA holds scores/helm_lite, scores/speakbench_items.csv and reference/speakbench_win_rates.csv.
"""

import argparse
import dataclasses
from pathlib import Path

import numpy as np

from talkbooth.ranking.arrays import correlation
from talkbooth.ranking.subsets.methods import METHODS, possible
from talkbooth.ranking.subsets.ridge import left_out
from talkbooth.ranking.subsets.training import estimator
from talkbooth.ranking.subsets.validation import SubsetProblem, compare
from talkbooth.study.analysis.importers.scores.people import from_ratings
from talkbooth.study.analysis.importers.scores.score_tables import read_scores
from tests.ranking.subsets.error_rates import error_rates

SIZES = [10, 20, 50, 100]
FEW, DRAWS = (5, 10, 20, 55), 200


def quiet(*_):
    pass


def problem_of(scores):
    return SubsetProblem(scores.values, scores.full(), scores.task_of, {}, 0)


def show(label, trials):
    for method in dict.fromkeys(trial.method for trial in trials):
        print(
            f"| {label}{method} | {' | '.join(f'{x.r:.3f}' for x in trials if x.method == method)} |",
            flush=True,
        )


def methods(helm, _):
    show("", compare(helm, possible(helm.embeddings), SIZES, 20, quiet))


def seeds(helm, _):
    for seed in range(1, 6):
        show(
            f"seed {seed}, ",
            compare(dataclasses.replace(helm, seed=seed), ["factor", "random"], [20, 50], 20, quiet),
        )


def few(helm, _):
    """Choose from a few systems, and test on all the others. The error is that of the difference."""

    def simulated(seed):
        values = error_rates(np.random.default_rng(seed), 83)
        return SubsetProblem(values, values.mean(axis=1), np.zeros(values.shape[1], int), {}, 0)

    def rs(problem, systems, seed, method):
        new = np.random.default_rng(seed).permutation(len(problem.full))[systems:]
        training = problem.without(new, 50)
        chosen = METHODS[method](training, [20, 50], np.random.default_rng(seed))
        return [
            correlation(estimator(training, x).estimate(problem.values[new]), problem.full[new]) or 0
            for x in chosen
        ]

    for name, problem in (("HELM Lite", lambda _: helm), ("Error rates", simulated)):
        found = np.array(
            [
                [[rs(each, n, seed, method) for method in ("factor", "balanced")] for n in FEW]
                for seed in range(DRAWS)
                for each in [problem(seed)]
            ]
        )
        error = (found[:, :, 0] - found[:, :, 1]).std(axis=0) / DRAWS**0.5
        for systems, (ours, drawn), own in zip(FEW, found.mean(axis=0), error, strict=True):
            cells = (f"{a:.3f} | {b:.3f} (± {e:.3f})" for a, b, e in zip(ours, drawn, own, strict=True))
            print(f"| {name} | {systems} | {' | '.join(cells)} |", flush=True)


def left_out_in_turn(*_):
    """What the command itself reports, on simulated error rates."""
    for systems in (5, 10):
        sets = (error_rates(np.random.default_rng(seed), systems) for seed in range(20))
        problems = (SubsetProblem(x, x.mean(axis=1), np.zeros(x.shape[1], int), {}, 0) for x in sets)
        rs = [
            [x.r or 0 for x in compare(each, ["factor", "balanced"], [20, 50], 1, quiet)] for each in problems
        ]
        print(systems, "systems. factor and balanced, at 20 and 50 items:", np.mean(rs, axis=0).round(2))


def gaps(helm, _):
    values = np.where(np.random.default_rng(0).random(helm.values.shape) < 0.2, np.nan, helm.values)
    show(
        "a fifth missing, ",
        compare(dataclasses.replace(helm, values=values), ["factor", "random"], [20, 50], 20, quiet),
    )


def shuffled(helm, data):
    random = np.random.default_rng(0)
    problems = [
        dataclasses.replace(helm, full=random.permutation(helm.full), seed=seed) for seed in range(50)
    ]
    rs = [compare(each, ["factor"], [50], 2, quiet)[0].r for each in problems]
    print(
        f"HELM Lite, 50 items, 50 shuffles: mean r {np.mean(rs):.3f}, standard error {np.std(rs) / 50**0.5:.3f}"
    )
    scores = read_scores([data / "scores" / "speakbench_items.csv"])
    people = from_ratings(data / "reference" / "speakbench_win_rates.csv", scores.systems)
    liking, everyone = [people.values[name] for name in scores.systems], np.arange(len(scores.systems))
    skills = [
        left_out(problem_of(scores), "factor", 50, everyone, random.permutation(liking), quiet)[1]
        for _ in range(50)
    ]
    rs = [each.held_out_r for each in skills]
    print(f"SpeakBench ridge, 50 items, 50 shuffles: mean r {np.mean(rs):.3f}, highest {max(rs):.3f}")


def main():
    parts = {part.__name__: part for part in (methods, seeds, few, left_out_in_turn, gaps, shuffled)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    arguments = parser.parse_args()
    parts[arguments.part](problem_of(read_scores([arguments.data / "scores" / "helm_lite"])), arguments.data)


if __name__ == "__main__":
    main()
