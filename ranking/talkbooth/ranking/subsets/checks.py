"""Which scores a subset can be chosen from, and what its reader must be told."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from talkbooth.ranking.errors import RankingError
from talkbooth.ranking.scores import ItemScores
from talkbooth.ranking.subsets.methods import METHODS
from talkbooth.ranking.subsets.ridge import Prediction
from talkbooth.ranking.subsets.validation import ENOUGH_TO_SPLIT, FEWEST_SYSTEMS
from talkbooth.ranking.wording import quoted

_FEW_JUDGED = 20
# Below this, the estimates explain under a quarter of how the systems differ.
LEAST_R = 0.5


def with_every_task(scores: ItemScores) -> ItemScores:
    whole = ~np.isnan(scores.full())
    if whole.all():
        return scores
    lacking = quoted(name for name, has in zip(scores.systems, whole, strict=True) if not has)
    if whole.sum() < 2:
        raise RankingError(
            f"Fewer than two systems have scores in every task. These lack one: {lacking}.\n"
            "Check that the tables spell the names alike, or leave a task out."
        )
    columns = np.flatnonzero(~np.isnan(scores.values[whole]).all(axis=0))
    return dataclasses.replace(
        scores,
        systems=tuple(scores.systems[row] for row in np.flatnonzero(whole)),
        items=tuple(scores.items[column] for column in columns),
        values=scores.values[whole][:, columns],
        warnings=(
            *scores.warnings,
            f"Left out, since they lack a whole task and so a full score: {lacking}.",
        ),
    )


def check_request(scores: ItemScores, method: str, sizes: Sequence[int]) -> None:
    if method not in METHODS:
        raise RankingError(f"There is no method {method!r}. The methods are: {', '.join(METHODS)}.")
    if len(scores.systems) < 2:
        raise RankingError(
            f"Only {quoted(scores.systems)} has scores. Choosing items takes two systems or more."
        )
    for size in sizes:
        if not 1 <= size <= len(scores.items):
            raise RankingError(
                f"The scores have {len(scores.items):,} items, so ask for 1 to that many, not {size:,}."
            )


def subset_cautions(scores: ItemScores, ours: float | None, random: float | None) -> list[str]:
    """`ours` and `random` are the held-out correlations of the chosen method and of random items."""
    said = []
    if gaps := int(np.isnan(scores.values).sum()):
        said.append(
            f"Scores missing: {gaps:,} of {scores.values.size:,}. Each task's mean is of those that are there."
        )
    spans = [
        float(np.nanmax(np.abs(scores.values[:, scores.task_of == x]))) for x in range(len(scores.tasks))
    ]
    if max(spans) > 4 * (least := min(filter(None, spans), default=0)):
        large, small = (scores.tasks[spans.index(span)] for span in (max(spans), least))
        said.append(
            f"Scores reach {max(spans):g} in {large!r} but {least:g} in {small!r}, so the first rules the full "
            "score. Put the tasks on one scale."
        )
    if len(scores.systems) < FEWEST_SYSTEMS:
        said.append(
            f"With fewer than {FEWEST_SYSTEMS} systems none can be held out, so this subset is untested."
        )
    elif len(scores.systems) < ENOUGH_TO_SPLIT:
        said.append(f"There are only {len(scores.systems)} systems, so the held-out figures are rough.")
    if ours is not None and random is not None and ours < random - max(0.005, (1 - random) / 5):
        said.append("Random items did better than this method. Consider --method balanced.")
    return said


def why_unsupported(scores: ItemScores, size: int, r: float | None) -> str | None:
    """If the subset was tested and failed."""
    if len(scores.systems) < FEWEST_SYSTEMS or (r or 0) >= LEAST_R:
        return None
    found = (
        "do not differ"
        if r is None
        else f"follow the full scores with r = {r:.2f}, and {LEAST_R} is the least"
    )
    return (
        f"These scores cannot support a subset of {size:,} items: for held-out systems, its estimates {found}. "
        "The systems may be too alike, or a few extreme items may decide their scores. Try more items, or run them all."
    )


def prediction_cautions(prediction: Prediction) -> list[str]:
    said, skill = [], prediction.skill
    if len(prediction.models) < _FEW_JUDGED:
        said.append(
            f"People judged only {len(prediction.models)} of the systems. A ridge fits so few perfectly whatever "
            "the truth, so only left-out figures are given, and they are rough."
        )
    if skill.held_out_error >= 0.9 * skill.guess_error:
        said.append("The ridge shows little or no skill: guessing the average does about as well.")
    elif skill.held_out_error >= skill.mean_error:
        said.append("The ridge predicts no better than a straight line through the plain mean.")
    return said
