"""From columns of votes to a Ranking."""

from collections.abc import Iterable

import numpy as np
from scipy.special import ndtri, stdtrit

from talkbooth.ranking import _variance, _wording
from talkbooth.ranking._fit import Fit, fit, groups
from talkbooth.ranking._results import Difference, ModelScore, Ranking, RankingError
from talkbooth.ranking._tally import Floats, Tally, count_votes

_ALPHA = 0.05
# With fewer participants than this, how much people differ cannot usefully be estimated.
_ENOUGH_PEOPLE = 5
# Below this the t multiplier passes 3, and the reader is told why an interval is so wide.
_FEW_DF = 3.0


def rank(
    model_a: Iterable[object],
    model_b: Iterable[object],
    winner: Iterable[object],
    *,
    participant: Iterable[object] | None = None,
    count: Iterable[object] | None = None,
) -> Ranking:
    """Rank models by Bradley-Terry maximum likelihood, a tie being half a win for each.

    The arguments are columns of equal length (lists, arrays or Series), matched by position. `winner` holds
    "model_a", "model_b", "tie" or "both_bad". `participant` says who voted, so that intervals allow for
    people's tastes. `count` says how many identical votes a row stands for.

    Raises RankingError for columns that are not like that. Votes that are merely few or one-sided give a
    Ranking whose verdict and warnings say so.
    """
    counted = count_votes(model_a, model_b, winner, participant, count)
    tally = counted.tally
    parts = [tally.among(members) for members in groups(tally)] if tally.names else []
    comparisons = sum(len(part.names) * (len(part.names) - 1) // 2 for part in parts)

    models: list[ModelScore] = []
    differences: list[Difference] = []
    warnings = _wording.left_out(counted.self_votes, counted.unranked)
    if len(parts) > 1:
        warnings.append(_wording.never_met([part.names for part in parts]))
    if parts and not counted.identified:
        warnings.append(_wording.NO_PARTICIPANTS)
    too_few = [part for part in parts if counted.identified and part.people < _ENOUGH_PEOPLE]
    if too_few and tally.people < _ENOUGH_PEOPLE:
        warnings.append(_wording.few_participants(tally.people, _ENOUGH_PEOPLE))
    else:
        warnings += [_wording.few_participants(part.people, _ENOUGH_PEOPLE, part.names) for part in too_few]

    for group, part in enumerate(parts, 1):
        fitted, errors = _estimate(part)
        scored = _scores(part, fitted, errors, group)
        models += scored
        differences += _differences(part, fitted, errors, comparisons)
        if fitted.provisional.any():
            warnings.append(_wording.no_maximum(scored))
        if thin := [name for name, df in zip(part.names, errors.df, strict=False) if df < _FEW_DF]:
            warnings.append(_wording.rests_on_few(thin))

    votes = int(tally.votes.sum())
    participants = tally.people if counted.identified else None
    return Ranking(
        votes=votes,
        participants=participants,
        models=tuple(models),
        differences=tuple(differences),
        verdict=_wording.verdict(models, differences, votes, participants, these_people_only=bool(too_few)),
        warnings=tuple(warnings),
    )


def _estimate(part: Tally) -> tuple[Fit, _variance.Errors]:
    method = _variance.clustered if part.people >= _ENOUGH_PEOPLE else _variance.independent
    try:
        fitted = fit(part)
        return fitted, method(part, fitted)
    except np.linalg.LinAlgError as error:
        raise RankingError(
            "The votes are too lopsided for the scores to be computed. "
            "Check the counts for values that are far too large."
        ) from error


def _multiplier(df: Floats, alpha: float) -> Floats:
    finite = np.isfinite(df)
    multiplier = np.full(len(df), -ndtri(alpha / 2))
    multiplier[finite] = -stdtrit(df[finite], alpha / 2)
    return multiplier


def _best_first(fitted: Fit) -> list[int]:
    # Scores equal but for rounding keep the order of their names.
    return [int(model) for model in np.argsort(-fitted.scores.round(9), kind="stable")]


def _scores(part: Tally, fitted: Fit, errors: _variance.Errors, group: int) -> list[ModelScore]:
    size = len(part.names)
    reach = errors.se[:size] * _multiplier(errors.df[:size], _ALPHA)
    wins, losses = part.by_model(part.wins, part.losses), part.by_model(part.losses, part.wins)
    ties = part.by_model(part.ties, part.ties)
    return [
        ModelScore(
            name=part.names[i],
            score=float(fitted.scores[i]),
            se=float(errors.se[i]),
            low=float(fitted.scores[i] - reach[i]),
            high=float(fitted.scores[i] + reach[i]),
            group=group,
            provisional=bool(fitted.provisional[i]),
            wins=int(wins[i]),
            ties=int(ties[i]),
            losses=int(losses[i]),
        )
        for i in _best_first(fitted)
    ]


def _differences(part: Tally, fitted: Fit, errors: _variance.Errors, comparisons: int) -> list[Difference]:
    """Every pair's difference, with Bonferroni intervals over all the ranking's `comparisons`."""
    size = len(part.names)
    above, below = np.triu_indices(size, 1)
    contrast = np.zeros((size, size), np.intp)
    contrast[above, below] = contrast[below, above] = size + np.arange(len(above))
    order = np.array(_best_first(fitted))
    first, second = order[above], order[below]
    se, df = errors.se[contrast[first, second]], errors.df[contrast[first, second]]
    gap = fitted.scores[first] - fitted.scores[second]
    reach = se * _multiplier(df, _ALPHA / comparisons)
    columns = (column.tolist() for column in (first, second, gap, se, df, reach))
    return [
        Difference(
            first=part.names[i],
            second=part.names[j],
            estimate=estimate,
            se=error,
            df=None if freedom == np.inf else freedom,
            low=estimate - margin,
            high=estimate + margin,
            separated=estimate > margin,
        )
        for i, j, estimate, error, freedom, margin in zip(*columns, strict=True)
    ]
