"""How often the intervals for scales, subscales and rubrics hold the truth, in simulated studies.

    python tests/benchmarks/rating_coverage.py [RUNS]

Answers come from a latent normal model, so each system's true mean is known exactly.
"""

import sys
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from talkbooth.ranking.ratings.scores import rubric_scores, scale_scores

CUTS = np.array([-1.8, -0.6, 0.6, 1.8])


@dataclass(frozen=True)
class Design:
    """Spreads are standard deviations on the latent scale, where an answer's own noise has 1."""

    name: str
    raters: int
    levels: tuple[float, ...]
    trials: int = 3
    items: int = 0
    criteria: int = 0
    statements: int = 0
    uneven: bool = False
    leniency: float = 0.8
    taste: float = 0.5


APART, HIGH, SAME = (0.8, 0.4, 0.0), (3.4, 2.8, 2.2), (0.5, 0.5, 0.5)
DESIGNS = [
    *(Design(f"Scale, {n} people", n, APART) for n in (2, 3, 5, 10, 30)),
    Design("Scale, 10 people, equal systems", 10, SAME),
    Design("Scale, 10 people, near the top", 10, HIGH),
    Design("Scale, 30 people, near the top", 30, HIGH),
    Design("Scale, 20 people, near the top", 20, HIGH),
    Design("Scale, 60 people, near the top", 60, HIGH),
    Design("Scale, 30 people, near the top, 10 trials of each", 30, HIGH, 30),
    *(Design(f"Scale, {n} listeners, 12 sentences", n, APART, 12, 12) for n in (10, 30)),
    Design("Scale, 30 listeners, 30 sentences, near the top", 30, HIGH, 30, 30),
    *(Design(f"Subscale of 10, {n} people", n, APART, statements=10) for n in (10, 30)),
    *(Design(f"Subscale of 10, {n} people, near the top", n, HIGH, statements=10) for n in (10, 30, 60)),
    Design("Subscale of 4, 30 people, near the top", 30, HIGH, statements=4),
    Design("Scale, 12 people, 2 systems each", 12, APART, trials=2),
    Design("Scale, 18 people, 1 system each", 18, APART, trials=1),
    Design("Scale, 10 people, 3 to 48 trials each", 10, APART, uneven=True),
    *(
        Design(f"Rubric, {n} raters, 27 items", n, APART, 18, 27, 8, leniency=0.4, taste=0.2)
        for n in (2, 5, 20)
    ),
    Design("Rubric, 10 raters, 6 items", 10, APART, 18, 6, 8, leniency=0.4, taste=0.2),
    Design("Rubric, 10 raters, equal systems", 10, SAME, 18, 27, 8, leniency=0.4, taste=0.2),
    Design("Rubric, 5 raters, nearly all yes", 5, HIGH, 18, 27, 8, leniency=0.4, taste=0.2),
    Design("Rubric, 20 raters, nearly all yes", 20, HIGH, 18, 27, 8, leniency=0.4, taste=0.2),
    Design("Rubric, one judge, 27 items", 1, APART, 81, 27, 8, leniency=0, taste=0),
]


def simulate(design, rng):
    """The scores of one study, and the true means."""
    systems, spread = len(design.levels), 0.6 * bool(design.items)
    counts = np.full(design.raters, design.trials)
    if design.uneven:
        counts = np.geomspace(3, 48, design.raters).astype(int)
    rater = np.repeat(np.arange(design.raters), counts)
    place = np.arange(len(rater))
    system, items = place % systems, design.items or 1
    item = place // systems % items
    if design.items and design.trials <= items and design.raters > 1:
        item = np.concatenate([rng.permutation(items)[:n] for n in counts])
    latent = (
        np.array(design.levels)[system]
        + rng.normal(0, design.leniency, design.raters)[rater]
        + rng.normal(0, design.taste, (design.raters, systems))[rater, system]
        + rng.normal(0, spread, items)[item]
        + rng.normal(0, spread, (items, systems))[item, system]
    )
    whole = np.sqrt(1 + design.leniency**2 + design.taste**2 + 2 * spread**2)
    if design.criteria:
        row = np.repeat(place, design.criteria)
        met = latent[row] + rng.normal(size=len(row)) > 0
        scores = rubric_scores(
            [str(each) for each in system[row]],
            list(range(design.criteria)) * len(place),
            met.tolist(),
            rater=rater[row].tolist(),
            item=item[row].tolist(),
        )
        return scores.overall, 100 * ndtr(np.array(design.levels) / whole)
    answers = latent[:, None] + rng.normal(size=(len(place), design.statements or 1))
    value = 1 + np.searchsorted(CUTS, answers).mean(axis=1)
    (scores,) = scale_scores(
        [str(each) for each in system],
        ["q"] * len(place),
        value.tolist(),
        [5] * len(place),
        rater=rater.tolist(),
        item=item.tolist() if design.items else None,
    )
    return scores, 1 + ndtr((np.array(design.levels)[:, None] - CUTS) / whole).sum(axis=1)


def measure(design, runs, seed=0):
    """The worst-covered system's coverage, that of all the differences at once, and the median width."""
    rng = np.random.default_rng(seed)
    held, together, widths = [[] for _ in design.levels], [], []
    for _ in range(runs):
        scores, truth = simulate(design, rng)
        for mean in scores.systems:
            if mean.low is not None:
                held[int(mean.name)].append(mean.low <= truth[int(mean.name)] <= mean.high)
                widths.append(mean.high - mean.low)
        gaps = [gap for gap in scores.differences if gap.low is not None]
        together.append(all(x.low <= truth[int(x.first)] - truth[int(x.second)] <= x.high for x in gaps))
    return min(map(np.mean, held)), np.mean(together), np.median(widths)


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 2000
    print("| Design | Worst mean | All differences | Median width |\n|---|---|---|---|")
    for design in DESIGNS:
        worst, together, width = measure(design, runs)
        print(
            f"| {design.name} | {worst:.1%} | {together:.1%} | {width:.{0 if design.criteria else 1}f} |",
            flush=True,
        )
