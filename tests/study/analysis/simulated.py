"""Simulated scores and votes whose truth is known."""

from pathlib import Path

import numpy as np
from scipy.special import expit

from talkbooth.ranking.scores import Benchmarks, ItemScores, ScoredItem
from talkbooth.study.analysis.votes import Votes


def names(count):
    return tuple(f"s{number}" for number in range(count))


def item_scores(systems=30, sizes=(80, 40), *, seed=0, gaps=0.0, slope=3.0, every=3):
    """Right or wrong answers, and the abilities behind them. Every third item follows ability, and the rest luck."""
    random = np.random.default_rng(seed)
    items = tuple(
        ScoredItem(f"t{task}", f"q{item}") for task, size in enumerate(sizes) for item in range(size)
    )
    ability, slope = random.normal(size=systems), slope * (np.arange(len(items)) % every == 0)
    chance = expit(slope * (ability[:, None] - random.normal(0, 0.7, len(items))))
    values = (random.random(chance.shape) < chance).astype(float)
    values[random.random(values.shape) < gaps] = np.nan
    return ItemScores(names(systems), items, values), ability


def benchmarks(**columns):
    values = np.column_stack(list(columns.values())).astype(float)
    return Benchmarks(names(len(values)), tuple(columns), values)


def votes(strength, random, *, people=40, each=20, lean=0.08, popularity=None):
    """A lead of 0.1 in `strength` wins 60% of votes. `lean` is the spread of people's own liking for side A."""
    size, systems = people * each, names(len(strength))
    lots = random.exponential(size=(size, len(strength))) / (1 if popularity is None else popularity)
    first, second = random.permuted(lots.argsort(axis=1)[:, :2], axis=1).T
    who = np.repeat(np.arange(people), each)
    chance = 0.53 + strength[first] - strength[second] + random.normal(0, lean, people)[who]
    return Votes(
        model_a=[systems[x] for x in first],
        model_b=[systems[x] for x in second],
        winner=np.where(random.random(size) < chance, "model_a", "model_b").tolist(),
        participant=[f"p{x}" for x in who],
        path=Path("simulated"),
        simulated=True,
        warnings=(),
    )


def standard(values):
    return (values - values.mean()) / values.std(ddof=1)


def write_tables(scores, folder):
    """A wide table for each task."""
    for place, task in enumerate(scores.tasks):
        header = ["model", *(item.name for item in scores.items if item.task == task)]
        rows = zip(scores.systems, scores.values[:, scores.task_of == place], strict=True)
        lines = [header, *([name, *(f"{value:g}" for value in row)] for name, row in rows)]
        (folder / f"{task}.csv").write_text(
            "".join(",".join(line) + "\n" for line in lines), encoding="utf-8"
        )
    return [folder / f"{task}.csv" for task in scores.tasks]


def write_votes(cast, path):
    rows = zip(cast.model_a, cast.model_b, cast.winner, cast.participant, strict=True)
    path.write_text("model_a,model_b,winner,participant\n" + "".join(",".join(row) + "\n" for row in rows))
    return path
