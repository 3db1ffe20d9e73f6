"""Krippendorff's alpha: how far raters agree beyond chance."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

from talkbooth.ranking.ratings.results import Reliability
from talkbooth.ranking.wording import some


def reliability(answers: Iterable[tuple[Hashable, Hashable, float]]) -> Reliability:
    """From each answer's unit, rater and value. Only a rater's first answer to a unit is used.

    The distance is the squared difference, which for yes and no is the same as the nominal one.
    """
    given: dict[Hashable, dict[Hashable, float]] = defaultdict(dict)
    for unit, rater, value in answers:
        given[unit].setdefault(rater, value)
    shared = [unit for unit in given.values() if len(unit) > 1]
    if not shared:
        summary = "No response was rated by two raters, so their agreement cannot be measured."
        return Reliability(alpha=None, agreement=None, units=0, raters=0, summary=summary)
    units = [Counter(unit.values()) for unit in shared]
    pooled = Counter(value for unit in shared for value in unit.values())
    same = sum(n * (n - 1) / (unit.total() - 1) for unit in units for n in unit.values()) / pooled.total()
    raters = len({rater for unit in shared for rater in unit})
    basis = f"{some(len(units), 'question')} about a response that two or more answered"
    alpha, summary = None, f"Every answer was the same on the {basis}, so Krippendorff's alpha is undefined."
    if len(pooled) > 1:
        alpha = 1 - sum(map(_disagreement, units)) / _disagreement(pooled)
        summary = (
            f"Krippendorff's alpha is {alpha:z.2f}, where 0 is chance and 1 is full agreement. Raters gave the "
            f"same answer {same:.0%} of the time, on {basis}."
        )
    return Reliability(alpha=alpha, agreement=same, units=len(units), raters=raters, summary=summary)


def _disagreement(values: Counter[float]) -> float:
    distances = (m * n * (a - b) ** 2 for a, m in values.items() for b, n in values.items())
    return sum(distances) / (values.total() - 1)
