"""From scores to a subset, with the evidence for it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from talkbooth.inference.runtime.embedding import DEFAULT_EMBEDDER
from talkbooth.ranking.scores import ItemScores, is_constant
from talkbooth.ranking.subsets.methods import METHODS, possible
from talkbooth.ranking.subsets.ridge import Skill, fit_ridge, left_out
from talkbooth.ranking.subsets.training import Estimator
from talkbooth.ranking.subsets.validation import (
    ENOUGH_TO_SPLIT,
    FEWEST_SYSTEMS,
    MethodScore,
    SubsetProblem,
    compare,
)
from talkbooth.resources.progress import Progress, no_progress
from talkbooth.study.analysis.benchmarks.subset.features import embed_items
from talkbooth.study.analysis.benchmarks.subset.file import ChosenItem, Predictor, Subset
from talkbooth.study.analysis.importers.scores import Preference
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import listed

_USUAL_SIZES = (10, 20, 50)
_FEW_JUDGED = 20


@dataclass(frozen=True, kw_only=True)
class SubsetRequest:
    """With `compare`, every possible method is tried at `sizes` too. Without, only random is."""

    size: int
    method: str = "factor"
    compare: bool = True
    sizes: Sequence[int] = ()
    splits: int = 20
    seed: int = 0
    item_sets: Sequence[Path] = ()
    embedder: str = DEFAULT_EMBEDDER


@dataclass(frozen=True)
class Predicted:
    name: str
    people: float
    held_out: float


@dataclass(frozen=True)
class Prediction:
    skill: Skill
    models: tuple[Predicted, ...]


@dataclass(frozen=True)
class SubsetOutcome:
    """`splits` is None where each system was left out in turn. `labels` name the subset's items.

    `cautions` are those of the `warnings` that bear on the figures, and not on where the input came from.
    """

    subset: Subset
    labels: tuple[str, ...]
    splits: int | None
    comparison: tuple[MethodScore, ...]
    prediction: Prediction | None
    warnings: tuple[str, ...]
    cautions: tuple[str, ...]


def choose_subset(
    scores: ItemScores,
    request: SubsetRequest,
    people: Preference | None = None,
    progress: Progress = no_progress,
) -> SubsetOutcome:
    scores = _with_every_task(scores)
    _check(scores, request)
    method, size, count = request.method, request.size, len(scores.systems)
    judged = _judged(scores, people) if people else []
    wanted = list(METHODS) if request.compare else [method, "random"]
    embeddings, notes = embed_items(scores, request.item_sets, wanted, method, request.embedder, progress)
    problem = SubsetProblem(scores.values, scores.full(), scores.task_of, embeddings, request.seed)

    usual = [each for each in _USUAL_SIZES if request.compare and each < len(scores.items)]
    sizes = sorted({size, *(request.sizes or usual)})
    methods = [name for name in possible(embeddings) if name in wanted]
    trials = compare(problem, methods, sizes, request.splits, progress) if count >= FEWEST_SYSTEMS else []
    at_size = {trial.method: trial for trial in trials if trial.size == size}
    ours, random = (
        at_size.get(name, MethodScore(name, size, None, None, None)) for name in (method, "random")
    )

    chosen = problem.choose(method, size)
    items = [scores.items[column] for column in chosen.columns]
    predictor, prediction = None, None
    if people:
        predictor, prediction = _predict(scores, problem, request, chosen, people, judged, progress)
    subset = Subset(
        method=method,
        seed=request.seed,
        systems=count,
        chosen_from=len(scores.items),
        held_out_r=ours.r,
        held_out_error=ours.error,
        random_r=random.r,
        base=chosen.base,
        items=tuple(
            ChosenItem(task=item.task, item=item.name, mean=mean, weight=weight)
            for item, mean, weight in zip(items, chosen.means, chosen.weights, strict=True)
        ),
        preference=predictor,
    )
    cautions = (*_cautions(scores, subset), *(_prediction_cautions(prediction) if prediction else ()))
    warnings = (*scores.warnings, *notes, *(people.warnings if people else ()), *cautions)
    splits = request.splits if count >= ENOUGH_TO_SPLIT else None
    return SubsetOutcome(
        subset, tuple(map(scores.label, items)), splits, tuple(trials), prediction, warnings, cautions
    )


def _with_every_task(scores: ItemScores) -> ItemScores:
    whole = ~np.isnan(scores.full())
    if whole.all():
        return scores
    lacking = listed(name for name, has in zip(scores.systems, whole, strict=True) if not has)
    if whole.sum() < 2:
        raise StudyError(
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


def _check(scores: ItemScores, request: SubsetRequest) -> None:
    if request.method not in METHODS:
        raise StudyError(f"There is no method {request.method!r}. The methods are: {', '.join(METHODS)}.")
    if len(scores.systems) < 2:
        raise StudyError(
            f"Only {listed(scores.systems)} has scores. Choosing items takes two systems or more."
        )
    for size in (request.size, *request.sizes):
        if not 1 <= size <= len(scores.items):
            raise StudyError(
                f"The scores have {len(scores.items):,} items, so ask for 1 to that many, not {size:,}."
            )


def _judged(scores: ItemScores, people: Preference) -> list[int]:
    judged = [row for row, name in enumerate(scores.systems) if name in people.values]
    if len(judged) < FEWEST_SYSTEMS:
        words = f"Predicting preference takes {FEWEST_SYSTEMS} systems with both scores and judgements"
        raise StudyError("\n".join([f"{words}, and there are {len(judged)}.", *people.warnings]))
    if is_constant(np.array([people.values[scores.systems[row]] for row in judged])):
        raise StudyError("People judged all these systems the same, so there is no preference to predict.")
    return judged


def _predict(
    scores: ItemScores,
    problem: SubsetProblem,
    request: SubsetRequest,
    chosen: Estimator,
    people: Preference,
    judged: list[int],
    progress: Progress,
) -> tuple[Predictor, Prediction]:
    names = [scores.systems[row] for row in judged]
    liking = np.array([people.values[name] for name in names])
    predicted, skill = left_out(problem, request.method, request.size, np.array(judged), liking, progress)
    ridge = fit_ridge(chosen, scores.values[judged], liking)
    predictor = Predictor(
        scale=people.scale,
        simulated=people.simulated,
        systems=len(judged),
        base=ridge.base,
        weights=tuple(ridge.weights),
        penalty=ridge.penalty,
        held_out_r=skill.held_out_r,
        held_out_error=skill.held_out_error,
        mean_r=skill.mean_r,
    )
    models = sorted(map(Predicted, names, liking.tolist(), predicted.tolist()), key=lambda x: -x.people)
    return predictor, Prediction(skill, tuple(models))


def _cautions(scores: ItemScores, subset: Subset) -> list[str]:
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
    if subset.systems < FEWEST_SYSTEMS:
        said.append(
            f"With fewer than {FEWEST_SYSTEMS} systems none can be held out, so this subset is untested."
        )
    elif subset.systems < ENOUGH_TO_SPLIT:
        said.append(f"There are only {subset.systems} systems, so the held-out figures are rough.")
    ours, random = subset.held_out_r, subset.random_r
    if ours is not None and random is not None and ours < random - 0.005:
        said.append("Random items did better than this method. Consider --method balanced.")
    return said


def _prediction_cautions(prediction: Prediction) -> list[str]:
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
