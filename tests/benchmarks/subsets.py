"""How well subsets of HELM Lite estimate held-out models' scores, and that shuffled targets show no skill.

Run from the repository's root: python -m tests.benchmarks.subsets DATA {methods,seeds,few,gaps,shuffled}
DATA holds scores/helm_lite, scores/speakbench_items.csv and reference/speakbench_win_rates.csv.
"""

import argparse
import dataclasses
from pathlib import Path

import numpy as np

from talkbooth.ranking.arrays import correlation
from talkbooth.ranking.subsets.methods import possible
from talkbooth.ranking.subsets.ridge import left_out
from talkbooth.ranking.subsets.validation import SubsetProblem, compare
from talkbooth.study.analysis.importers.scores.people import from_ratings
from talkbooth.study.analysis.importers.scores.score_tables import read_scores

SIZES = [10, 20, 50, 100]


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
    """Choose from a few systems, and test on all the others."""
    for systems in (5, 12, 24):
        found = {"factor": [], "balanced": []}
        for seed in range(40):
            new = np.random.default_rng(seed).permutation(len(helm.full))[systems:]
            for method, rs in found.items():
                chosen = [dataclasses.replace(helm, seed=seed).choose(method, size, new) for size in (20, 50)]
                rs.append([correlation(x.estimate(helm.values[new]), helm.full[new]) for x in chosen])
        print(
            systems,
            "systems, 20 and 50 items:",
            {x: np.mean(rs, axis=0).round(3).tolist() for x, rs in found.items()},
        )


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
    parts = {part.__name__: part for part in (methods, seeds, few, gaps, shuffled)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    arguments = parser.parse_args()
    parts[arguments.part](problem_of(read_scores([arguments.data / "scores" / "helm_lite"])), arguments.data)


if __name__ == "__main__":
    main()
