"""How often the ranking's 95% intervals hold the truth, in simulated studies.

Run from the repository's root: python -m tests.benchmarks.coverage [--studies N] [--rows N ...]

Each simulated participant adds a normal taste of their own to every model's score, and so does each shared
item. The truth is what the same design would give with endless participants and items, and is worked out here
without the code under test.
"""

import argparse
import itertools
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

from talkbooth.ranking import rank


@dataclass(frozen=True)
class Design:
    people: int
    votes: int
    taste: float
    models: int = 6
    # First less last, for a participant with no tastes.
    span: float = 1.5
    # The chance of a tie between two equal models.
    ties: float = 0.2
    one_pair_each: bool = False
    uneven: bool = False
    # If set, everyone gets the same items, one for each vote, whose tastes have this standard deviation.
    item_sd: float | None = None
    one_pair_an_item: bool = False
    bootstrap: int = 0

    def items(self):
        return None if self.item_sd is None else np.tile(np.arange(self.votes), self.people)

    def scores(self):
        return np.linspace(self.span / 2, -self.span / 2, self.models)

    def note(self):
        usual = Design(self.people, self.votes, self.taste)
        notes = {
            "models": f"{self.models} models",
            "span": f"span {self.span:g}" if self.span else "equal models",
            "ties": f"{self.ties:.0%} ties",
            "one_pair_each": "one pair each",
            "uneven": "uneven effort",
            "item_sd": f"shared items, sd {self.item_sd}",
            "one_pair_an_item": "one pair an item",
            "bootstrap": "bootstrap",
        }
        return ", ".join(note for key, note in notes.items() if getattr(self, key) != getattr(usual, key))


DESIGNS = [
    *(Design(*cell) for cell in itertools.product((12, 30), (20, 40), (0, 0.5, 1))),
    *(Design(n, 10, taste, one_pair_each=True) for n in (30, 150) for taste in (0, 0.5, 1)),
    *(Design(30, 27, 0.5, item_sd=sd) for sd in (0, 0.5, 1)),
    Design(30, 27, 0.5, item_sd=0.5, one_pair_an_item=True),
    Design(12, 20, 1, bootstrap=500),
    Design(30, 27, 0.5, item_sd=0.5, bootstrap=500),
    Design(12, 20, 1, uneven=True),
    Design(400, 5, 1, uneven=True),
    Design(5, 20, 1),
    Design(12, 20, 0.5, ties=0.7),
    Design(12, 20, 1, span=0),
    Design(12, 20, 1, models=2, span=3),
    Design(12, 20, 2, models=2, span=5),
    Design(1, 10, 0, models=2, span=0),
    Design(1, 30, 0),
]


def truth(design):
    first, second = np.triu_indices(design.models, 1)
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    gaps = design.scores()[first] - design.scores()[second]
    spread = np.sqrt(2) * np.hypot(design.taste, design.item_sd or 0)
    share = special.expit(gaps[:, None] + spread * nodes) @ weights / weights.sum()
    contrast = np.eye(design.models)[first] - np.eye(design.models)[second]

    def balance(scores):
        return contrast.T @ (share - special.expit(contrast @ scores)) - scores.sum()

    return optimize.root(balance, np.zeros(design.models)).x


def simulate(design, random):
    """The columns of one study. Models are named by their index."""
    pairs = np.transpose(np.triu_indices(design.models, 1))
    effort = np.full(design.people, design.votes)
    if design.uneven:
        effort = np.ceil(design.votes * random.lognormal(-0.5, 1, design.people)).astype(int)
    who = np.repeat(np.arange(design.people), effort)
    chosen = who % len(pairs) if design.one_pair_each else random.integers(len(pairs), size=len(who))
    if design.one_pair_an_item:
        chosen = design.items() % len(pairs)
    a, b = pairs[chosen].T
    liking = design.scores() + random.normal(0, design.taste, (design.people, design.models))
    gap = liking[who, a] - liking[who, b]
    if design.item_sd:
        suits = random.normal(0, design.item_sd, (design.votes, design.models))
        gap += suits[design.items(), a] - suits[design.items(), b]
    p = special.expit(gap)
    # Ties take equally from both sides, so a model's expected share of the vote stays p.
    half_tie = design.ties * np.minimum(p, 1 - p)
    draw = random.random(len(who))
    winner = np.select([draw < p - half_tie, draw < p + half_tie], ["model_a", "tie"], "model_b")
    return a, b, winner, who


def held(ranking, true):
    """The share of differences and of scores inside their 95% intervals, and if all corrected ones are."""
    pairs = ranking.differences
    gaps = np.array([true[int(pair.first)] - true[int(pair.second)] for pair in pairs])
    estimate, se, df, low, high = np.transpose(
        [(pair.estimate, pair.se, pair.df or np.inf, pair.low, pair.high) for pair in pairs]
    )
    return (
        np.mean(np.abs(estimate - gaps) <= se * stats.t.ppf(0.975, df)),
        np.mean([model.low <= true[int(model.name)] <= model.high for model in ranking.models]),
        np.all((low <= gaps) & (gaps <= high)),
    )


def coverage(design, studies, seed=0):
    """`held`, averaged over studies, and then the first figure again with items, or else participants, ignored."""
    random, true = np.random.default_rng(seed), truth(design)
    results = []
    for _ in range(studies):
        a, b, winner, who = simulate(design, random)
        item = design.items()
        ranking = rank(a, b, winner, participant=who, item=item, bootstrap=design.bootstrap)
        simpler = rank(a, b, winner, participant=None if item is None else who)
        results.append((*held(ranking, true), held(simpler, true)[0]))
    return np.mean(results, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=2000, help="simulated studies for each design")
    parser.add_argument("--rows", type=int, nargs="+", default=range(len(DESIGNS)), help="only these, from 0")
    options = parser.parse_args()
    studies = options.studies
    print(f"Coverage in %, from {studies:,} simulated studies a row.\n")
    print("| People | Votes each | Taste sd | Design | Differences | Scores | All pairs at once | Simpler |")
    print("|--:|--:|--:|---|--:|--:|--:|--:|")
    for seed in options.rows:
        design = DESIGNS[seed]
        figures = " | ".join(f"{100 * share:.1f}" for share in coverage(design, studies, seed))
        print(
            f"| {design.people} | {design.votes} | {design.taste:g} | {design.note()} | {figures} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
