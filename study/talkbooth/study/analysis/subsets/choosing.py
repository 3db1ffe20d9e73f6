"""From scores to a subset, with the evidence for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from talkbooth.inference.runtime.embedding import DEFAULT_EMBEDDER
from talkbooth.ranking.arrays import is_constant
from talkbooth.ranking.scores import ItemScores
from talkbooth.ranking.subsets.checks import (
    check_request,
    prediction_cautions,
    subset_cautions,
    why_unsupported,
    with_every_task,
)
from talkbooth.ranking.subsets.methods import METHODS, possible
from talkbooth.ranking.subsets.ridge import Predicted, Prediction, fit_ridge, left_out
from talkbooth.ranking.subsets.training import Estimator
from talkbooth.ranking.subsets.validation import (
    ENOUGH_TO_SPLIT,
    FEWEST_SYSTEMS,
    MethodScore,
    SubsetProblem,
    compare,
)
from talkbooth.resources.progress import Progress, no_progress
from talkbooth.study.analysis.importers.scores.people import Preference
from talkbooth.study.analysis.subsets.features import embed_items
from talkbooth.study.analysis.subsets.file import ChosenItem, Predictor, Subset
from talkbooth.study.base.errors import StudyError

_USUAL_SIZES = (10, 20, 50)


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
class SubsetOutcome:
    """`splits` is None where each system was left out in turn. `labels` name the subset's items.

    `cautions` are those of the `warnings` that bear on the figures, and not on where the input came from.
    `unsupported` says why the subset is of no use, and must not be saved.
    """

    subset: Subset
    labels: tuple[str, ...]
    splits: int | None
    comparison: tuple[MethodScore, ...]
    prediction: Prediction | None
    warnings: tuple[str, ...]
    cautions: tuple[str, ...]
    unsupported: str | None


def choose_subset(
    scores: ItemScores,
    request: SubsetRequest,
    people: Preference | None = None,
    progress: Progress = no_progress,
) -> SubsetOutcome:
    scores = with_every_task(scores)
    check_request(scores, request.method, (request.size, *request.sizes))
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
    cautions = (
        *subset_cautions(scores, ours.r, random.r),
        *(prediction_cautions(prediction) if prediction else ()),
    )
    warnings = (*scores.warnings, *notes, *(people.warnings if people else ()), *cautions)
    splits = request.splits if count >= ENOUGH_TO_SPLIT else None
    return SubsetOutcome(
        subset,
        tuple(map(scores.label, items)),
        splits,
        tuple(trials),
        prediction,
        warnings,
        cautions,
        why_unsupported(scores, size, ours.r),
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
