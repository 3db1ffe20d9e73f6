"""How well each method does on systems that it has not seen."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from talkbooth.ranking.arrays import Floats, Ints, correlation
from talkbooth.ranking.progress import Progress
from talkbooth.ranking.subsets.methods import BY_LOT, METHODS
from talkbooth.ranking.subsets.training import Embeddings, Estimator, Training, estimator, prepare

FEWEST_SYSTEMS = 4
# From here on, a third of the systems is enough for a correlation of its own.
ENOUGH_TO_SPLIT = 24
_DRAWS = 20


@dataclass(frozen=True)
class SubsetProblem:
    """Systems by items, the `full` scores to be estimated, and each item's task."""

    values: Floats
    full: Floats
    task: Ints
    embeddings: Embeddings
    seed: int

    def without(self, held_out: Ints, size: int) -> Training:
        values, full = (np.delete(x, held_out, axis=0) for x in (self.values, self.full))
        return prepare(values, full, self.task, self.embeddings, size)

    def choose(self, method: str, size: int, held_out: Sequence[int] = ()) -> Estimator:
        training = self.without(np.array(held_out, np.intp), size)
        (choice,) = METHODS[method](training, [size], np.random.default_rng(self.seed))
        return estimator(training, choice)


@dataclass(frozen=True)
class MethodScore:
    """One method at one size. `r` is the mean over splits and draws, and `r_sd` its spread between them.

    `error` is the root mean square error of the estimated full score.
    """

    method: str
    size: int
    r: float | None
    r_sd: float | None
    error: float | None


def compare(
    problem: SubsetProblem, methods: Sequence[str], sizes: Sequence[int], splits: int, progress: Progress
) -> list[MethodScore]:
    """Every method on the same splits. Gaps are filled and items chosen from the training systems alone.

    With many systems each split holds out a third. With few, each is left out in turn and the estimates pooled.
    """
    count = len(problem.full)
    random = np.random.default_rng(problem.seed)
    draws = dict.fromkeys(BY_LOT, _DRAWS)
    if count >= ENOUGH_TO_SPLIT:
        folds = [(split, random.permutation(count)[: round(count / 3)]) for split in range(splits)]
    else:
        folds = [(0, np.array([system])) for system in range(count)]
        # With few systems it draws lots too, and the fewer they are, the more its draws differ.
        draws["factor"] = min(_DRAWS, 120 // count)
    # By method and size, then by split and draw. NaN for the systems that were not held out.
    estimates: dict[tuple[str, int], defaultdict[tuple[int, int], Floats]] = {
        (method, size): defaultdict(lambda: np.full(count, np.nan)) for method in methods for size in sizes
    }
    for done, (split, held_out) in enumerate(folds, 1):
        training, unseen = problem.without(held_out, max(sizes)), problem.values[held_out]
        for method in methods:
            for draw in range(draws.get(method, 1)):
                choices = METHODS[method](training, sizes, np.random.default_rng([problem.seed, split, draw]))
                for size, choice in zip(sizes, choices, strict=True):
                    estimates[method, size][split, draw][held_out] = estimator(training, choice).estimate(
                        unseen
                    )
        progress("Held-out splits", done, len(folds))
    return [_trial(*key, np.array(list(rounds.values())), problem.full) for key, rounds in estimates.items()]


def _trial(method: str, size: int, rounds: Floats, full: Floats) -> MethodScore:
    found = [correlation(estimates, full) for estimates in rounds]
    # A round that tells no systems apart has no skill. Leaving it out would flatter the method.
    rs = [r or 0.0 for r in found] if any(r is not None for r in found) else []
    misses = (rounds - full)[~np.isnan(rounds)]
    return MethodScore(
        method,
        size,
        float(np.mean(rs)) if rs else None,
        float(np.std(rs, ddof=1)) if len(rs) > 1 else None,
        float(np.sqrt(np.mean(misses**2))) if len(misses) else None,
    )
