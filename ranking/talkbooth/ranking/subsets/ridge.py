"""Predicting what people prefer from a subset's scores."""

from dataclasses import dataclass

import numpy as np

from talkbooth.ranking.arrays import Floats, Ints, correlation
from talkbooth.ranking.progress import Progress
from talkbooth.ranking.subsets.training import Estimator
from talkbooth.ranking.subsets.validation import SubsetProblem

# Times a system's mean squared distance from the others, so that the scores' unit does not matter.
_PENALTIES = np.logspace(-3, 3, 13)


@dataclass(frozen=True)
class Ridge:
    """The prediction is `base` plus the weighted sum of an Estimator's deviations."""

    base: float
    weights: Floats
    penalty: float


@dataclass(frozen=True)
class Skill:
    """Figures with each system left out, of the choice of items too. Errors are root mean squares.

    The plain means fit nothing, so their r needs nothing left out: `mean_r` is that of the full score, and
    `subset_mean_r` that of the chosen items. `mean_error` is a straight line's through the full score, and
    `guess_error` that of always guessing the other systems' average.
    """

    held_out_r: float | None
    mean_r: float | None
    subset_mean_r: float | None
    held_out_error: float
    mean_error: float
    guess_error: float


@dataclass(frozen=True)
class Predicted:
    name: str
    people: float
    held_out: float


@dataclass(frozen=True)
class Prediction:
    skill: Skill
    models: tuple[Predicted, ...]


def fit_ridge(chosen: Estimator, values: Floats, liking: Floats) -> Ridge:
    """The penalty is the one that does best with each of these systems left out."""
    from sklearn.linear_model import RidgeCV

    features = np.nan_to_num(chosen.deviations(values))
    model = RidgeCV(alphas=_PENALTIES * (features.var(axis=0).sum() or 1)).fit(features, liking)
    return Ridge(float(model.intercept_), model.coef_, float(model.alpha_))


def left_out(
    problem: SubsetProblem, method: str, size: int, judged: Ints, liking: Floats, progress: Progress
) -> tuple[Floats, Skill]:
    """Each of the `judged` systems' predicted liking, from items and a ridge that never saw it."""
    ridge, plain, line, guess = np.zeros((4, len(judged)))
    values, full = problem.values[judged], problem.full[judged]
    for at, system in enumerate(judged):
        others = np.arange(len(judged)) != at
        chosen = problem.choose(method, size, [int(system)])
        fitted = fit_ridge(chosen, values[others], liking[others])
        deviations = np.nan_to_num(chosen.deviations(values[[at]])[0])
        ridge[at], plain[at] = fitted.base + deviations @ fitted.weights, (deviations + chosen.means).mean()
        guess[at], centred = liking[others].mean(), full - full[others].mean()
        slope = centred[others] @ (liking[others] - guess[at]) / (centred[others] @ centred[others] or 1)
        line[at] = guess[at] + slope * centred[at]
        progress("Systems left out", at + 1, len(judged))
    rs = [correlation(x, liking) for x in (ridge, full, plain)]
    errors = [float(np.sqrt(np.mean((x - liking) ** 2))) for x in (ridge, line, guess)]
    return ridge, Skill(rs[0], rs[1], rs[2], errors[0], errors[1], errors[2])
