"""Scores from ratings, on plain columns: the answers may be people's or a model's."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from talkbooth.ranking.errors import RankingError
from talkbooth.ranking.ratings.means import Measure, RatedValue, score_together
from talkbooth.ranking.ratings.results import RatingScores, RubricScores

_LEVELS = {"general": "General criteria", "dimension": "Dimension criteria", "item": "Item criteria"}
_DIMENSIONS = ("semantic", "paralinguistic", "ambient")

Labels = Sequence[Hashable]


def scale_scores(
    system: Sequence[str],
    scale: Sequence[str],
    value: Sequence[float],
    top: Sequence[float],
    *,
    rater: Labels,
    item: Labels | None = None,
    response: Labels | None = None,
    text: Sequence[str] | None = None,
    bottom: Sequence[float] | None = None,
) -> tuple[RatingScores, ...]:
    """Each scale's means, in the order of first appearance. A row is one answer, from `bottom`, or 1, to `top`.

    `item` and `response` are as in `rubric_scores`. A scale whose range changed is scored apart for each, and
    takes the `text` of its last row.
    """
    answers = _answers(system, rater, item, range(len(system)), response, scale, value)
    groups: dict[tuple[str, float, float], list[RatedValue]] = defaultdict(list)
    words = {}
    columns = (answers, scale, bottom or [1] * len(top), top, text or scale)
    for answer, name, low, high, prompt in zip(*columns, strict=True):
        if low >= high or not low <= answer.value <= high:
            raise RankingError(
                f"{answer.value} is not a point of {name!r}, which runs from {low:g} to {high:g}"
            )
        groups[name, low, high].append(answer)
        words[name, low, high] = prompt
    names = [name for name, *_ in groups]

    def named(name: str, low: float, high: float) -> str:
        which = f"{high:g} points" if low == 1 else f"{low:g} to {high:g}"
        return f"{name} ({which})" if names.count(name) > 1 else name

    return score_together([Measure(named(*key), words[key], key[1:], own) for key, own in groups.items()])


def rubric_scores(
    system: Sequence[str],
    criterion: Labels,
    met: Sequence[int],
    *,
    rater: Labels,
    item: Labels | None = None,
    level: Sequence[str] | None = None,
    dimension: Sequence[str | None] | None = None,
    trial: Labels | None = None,
    response: Labels | None = None,
) -> RubricScores | None:
    """The share of criteria met, or None with no rows. A row is one yes (1) or no (0).

    An `item` of None is a question of the rater's own. `trial` tells a rater's sittings apart, and is by default
    the system and item. `response` says which rows are about the same response, and is by default also those.
    """
    if wrong := set(met) - {0, 1}:
        raise RankingError(f"A criterion is met (1) or not (0), and never {wrong.pop()!r}")
    answers = _answers(system, rater, item, trial, response, criterion, met)
    if not answers:
        return None

    def parts(labels: Sequence[str | None] | None, order: Sequence[str]) -> dict[str, list[RatedValue]]:
        found: dict[str, list[RatedValue]] = {name: [] for name in order}
        for answer, label in zip(answers, labels or [None] * len(answers), strict=True):
            if label:
                found.setdefault(label, []).append(answer)
        return {name: own for name, own in found.items() if own}

    levels = [Measure(x, _LEVELS.get(x, x), None, own) for x, own in parts(level, list(_LEVELS)).items()]
    kinds = [
        Measure(x, f"{x.capitalize()} items", None, own) for x, own in parts(dimension, _DIMENSIONS).items()
    ]
    (overall,) = score_together([Measure("overall", "All criteria", None, answers)])
    scored = score_together([*levels, *kinds])
    return RubricScores(overall=overall, levels=scored[: len(levels)], dimensions=scored[len(levels) :])


def _answers(
    system: Sequence[str],
    rater: Labels,
    item: Labels | None,
    trial: Labels | None,
    response: Labels | None,
    question: Labels,
    value: Sequence[float],
) -> list[RatedValue]:
    items, trials, responses = (column or [None] * len(system) for column in (item, trial, response))
    answers = []
    for name, who, what, when, which, asked, given in zip(
        system, rater, items, trials, responses, question, value, strict=True
    ):
        sitting = (name, who, what, when)
        heard = sitting if what is None and which is None else (name, what, which)
        answers.append(RatedValue(name, who, what, sitting, heard, asked, given))
    return answers
