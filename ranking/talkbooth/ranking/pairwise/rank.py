"""From columns of votes to a Ranking."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from scipy.special import ndtri, softmax, stdtrit

from talkbooth.ranking.arrays import Flags, Floats, Ints
from talkbooth.ranking.errors import RankingError
from talkbooth.ranking.estimates import ALPHA
from talkbooth.ranking.pairwise import wording
from talkbooth.ranking.pairwise.columns import Column, count_votes
from talkbooth.ranking.pairwise.model.bootstrap import resampled
from talkbooth.ranking.pairwise.model.fit import Fit, distinct_controls, fit
from talkbooth.ranking.pairwise.model.variance import Errors, errors
from talkbooth.ranking.pairwise.results import Bootstrap, Difference, Effect, ModelScore, Pair, Ranking
from talkbooth.ranking.pairwise.vote_counts import ENOUGH, VoteCounts, how_many

# Below this the t multiplier passes 3, and the reader is told why an interval is so wide.
_FEW_DF = 3.0
_FEWEST_ROUNDS, _MOST_ROUNDS = 100, 100_000
_POINTS = 400 / math.log(10)
# The largest score whose e^score a float holds.
_LARGEST = 709.0


@dataclass(frozen=True)
class _Group:
    number: int
    tally: VoteCounts
    fit: Fit
    errors: Errors
    degenerate: Flags

    @property
    def best_first(self) -> Ints:
        # Scores equal but for rounding keep the order of their names.
        return np.argsort(-self.fit.parameters[: len(self.tally.names)].round(9), kind="stable")

    @property
    def reach(self) -> Floats:
        """Half the width of each parameter's 95% interval."""
        size = len(self.fit.parameters)
        return self.errors.se[:size] * _multiplier(self.errors.df[:size], ALPHA)


def rank(
    model_a: Column,
    model_b: Column,
    winner: Column,
    *,
    participant: Column | None = None,
    item: Column | None = None,
    count: Column | None = None,
    controls: Mapping[str, Column] | None = None,
    bootstrap: int = 0,
    seed: int = 0,
) -> Ranking:
    """Rank models by Bradley-Terry maximum likelihood, a tie being half a win for each.

    The arguments are columns of equal length (lists, arrays or Series), matched by position. `winner` holds
    "model_a", "model_b", "tie" or "both_bad". `participant` says who voted, so that intervals allow for
    people's tastes. `item` names the question where several people got the same one, and is None elsewhere.
    `count` says how many identical votes a row stands for.

    `controls` are named columns that say how much more of something side A had than side B, such as the log
    of the ratio of lengths; a column of ones stands for the side itself. Scores are then those at zero of
    each, and `effects` says what each is worth. `bootstrap` is a number of rounds in which to resample
    participants, from `seed`, in place of the sandwich.

    Raises RankingError for columns that are not like that. Votes that are merely few or one-sided give a
    Ranking whose verdict and warnings say so.
    """
    _check_bootstrap(bootstrap, seed, controls)
    counted = count_votes(
        model_a, model_b, winner, participant, item, count, controls, in_name_order=bool(bootstrap)
    )
    tally = counted.tally
    random = np.random.default_rng(seed)
    groups = [
        _estimate(number, tally.among(members), bootstrap, random)
        for number, members in enumerate(tally.groups(), 1)
    ]
    parts = [group.tally for group in groups]
    comparisons = sum(math.comb(len(part.names), 2) for part in parts)

    models: list[ModelScore] = []
    differences: list[Difference] = []
    warnings = wording.left_out(counted.self_votes, counted.unranked)
    if len(parts) > 1:
        warnings.append(wording.never_met([part.names for part in parts]))
    warnings += wording.fallbacks(tally, parts)
    for group in groups:
        compared = _differences(group, comparisons)
        scored = _scores(group, compared)
        models += scored
        differences += compared
        warnings += _cautions(
            group, scored, [name for name in tally.controls if name not in group.tally.controls]
        )
    degenerate = int(np.any([group.degenerate for group in groups], axis=0).sum())
    if degenerate:
        warnings.append(wording.degenerate(degenerate, bootstrap))

    votes = int(tally.pooled.votes.sum())
    participants = None if tally.participant is None else how_many(tally.participant)
    few = any(part.participant is not None and how_many(part.participant) < ENOUGH for part in parts)
    return Ranking(
        votes=votes,
        participants=participants,
        items=None if tally.item is None else how_many(tally.item),
        clustered_by=tuple(way for way in tally.clusters if all(way in part.clusters for part in parts)),
        bootstrap=Bootstrap(rounds=int(bootstrap), degenerate=degenerate, seed=int(seed))
        if bootstrap
        else None,
        models=tuple(models),
        differences=tuple(differences),
        pairs=tuple(pair for group in groups for pair in _pairs(group)),
        effects=tuple(effect for group in groups for effect in _effects(group)),
        verdict=wording.verdict(models, differences, votes, participants, these_people_only=few),
        warnings=tuple(warnings),
    )


def _check_bootstrap(rounds: object, seed: object, controls: object) -> None:
    if not isinstance(rounds, Integral) or (rounds and not _FEWEST_ROUNDS <= int(rounds) <= _MOST_ROUNDS):
        raise RankingError(
            f"The bootstrap takes from {_FEWEST_ROUNDS} to {_MOST_ROUNDS:,} rounds, not {rounds!r}. "
            "1,000 is usual."
        )
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise RankingError(f"The seed is a whole number from 0 up, not {seed!r}.")
    if rounds and controls is not None:
        raise RankingError("The bootstrap is not offered together with controls. Leave out one of them.")


def _estimate(number: int, part: VoteCounts, rounds: int, random: np.random.Generator) -> _Group:
    try:
        if part.controls:
            part = dataclasses.replace(part, controls=distinct_controls(part))
        fitted = fit(part)
        found, degenerate = errors(part, fitted), np.zeros(0, bool)
        if rounds:
            found, degenerate = resampled(part, fitted, found, rounds, random)
    except np.linalg.LinAlgError as error:
        raise RankingError(
            "The votes are too lopsided for the scores to be computed. "
            "Check the counts for values that are far too large."
        ) from error
    return _Group(number, part, fitted, found, degenerate)


def _cautions(group: _Group, scored: list[ModelScore], dropped: list[str]) -> list[str]:
    part, warnings = group.tally, []
    if dropped:
        warnings.append(wording.confounded(dropped, part.names))
    if group.fit.provisional.any():
        warnings.append(wording.no_maximum(scored, controlled=bool(part.controls)))
    if thin := [name for name, df in zip(part.names, group.errors.df, strict=False) if df < _FEW_DF]:
        warnings.append(wording.rests_on_few(thin, list(part.clusters)))
    return warnings


def _multiplier(df: Floats, alpha: float) -> Floats:
    finite = np.isfinite(df)
    multiplier = np.full(len(df), -ndtri(alpha / 2))
    multiplier[finite] = -stdtrit(df[finite], alpha / 2)
    return multiplier


def _scores(group: _Group, differences: list[Difference]) -> list[ModelScore]:
    pairs, found = group.tally.pooled, group.errors
    size = len(pairs.names)
    scores, reach = group.fit.parameters[:size], group.reach[:size]
    low, high, shares = scores - reach, scores + reach, softmax(scores)
    wins, losses = pairs.by_model(pairs.wins, pairs.losses), pairs.by_model(pairs.losses, pairs.wins)
    ties = pairs.by_model(pairs.ties, pairs.ties)
    best, worst = dict.fromkeys(pairs.names, 1), dict.fromkeys(pairs.names, size)
    for difference in differences:
        worst[difference.first] -= difference.separated
        best[difference.second] += difference.separated
    return [
        ModelScore(
            name=pairs.names[i],
            score=float(scores[i]),
            se=float(found.se[i]),
            low=float(low[i]),
            high=float(high[i]),
            group=group.number,
            provisional=bool(group.fit.provisional[i]),
            wins=int(wins[i]),
            ties=int(ties[i]),
            losses=int(losses[i]),
            strength=math.exp(min(scores[i], _LARGEST)),
            share=float(shares[i]),
            rating=float(1000 + _POINTS * scores[i]),
            rating_low=float(1000 + _POINTS * low[i]),
            rating_high=float(1000 + _POINTS * high[i]),
            best_rank=best[pairs.names[i]],
            worst_rank=worst[pairs.names[i]],
            se_cr1=None if found.cr1 is None else float(found.cr1[i]),
        )
        for i in group.best_first.tolist()
    ]


def _differences(group: _Group, comparisons: int) -> list[Difference]:
    """Every pair's difference, with Bonferroni intervals over all the ranking's `comparisons`."""
    names, parameters, order = group.tally.names, group.fit.parameters, group.best_first
    size = len(parameters)
    contrast = np.zeros((size, size), np.intp)
    contrast[np.triu_indices(size, 1)] = size + np.arange(math.comb(size, 2))
    first, second = (order[places] for places in np.triu_indices(len(names), 1))
    chosen = (contrast + contrast.T)[first, second]
    se, df = group.errors.se[chosen], group.errors.df[chosen]
    gap = parameters[first] - parameters[second]
    reach = se * _multiplier(df, ALPHA / comparisons)
    columns = (column.tolist() for column in (first, second, gap, se, df, reach))
    return [
        Difference(
            first=names[i],
            second=names[j],
            estimate=estimate,
            se=error,
            df=None if freedom == math.inf else freedom,
            low=estimate - margin,
            high=estimate + margin,
            separated=estimate > margin,
        )
        for i, j, estimate, error, freedom, margin in zip(*columns, strict=True)
    ]


def _pairs(group: _Group) -> list[Pair]:
    pairs, order = group.tally.pooled, group.best_first
    wins, ties = np.zeros((2, len(order), len(order)), np.int64)
    wins[pairs.first, pairs.second], wins[pairs.second, pairs.first] = pairs.wins, pairs.losses
    ties[pairs.first, pairs.second] = ties[pairs.second, pairs.first] = pairs.ties
    first, second = (order[places] for places in np.triu_indices(len(order), 1))
    columns = (
        x.tolist() for x in (first, second, wins[first, second], ties[first, second], wins[second, first])
    )
    return [
        Pair(first=pairs.names[i], second=pairs.names[j], wins=won, ties=tied, losses=lost)
        for i, j, won, tied, lost in zip(*columns, strict=True)
        if won or tied or lost
    ]


def _effects(group: _Group) -> list[Effect]:
    part, found, effects = group.tally, group.errors, []
    for place, (name, values) in enumerate(part.controls.items(), len(part.names)):
        estimate, reach = float(group.fit.parameters[place]), float(group.reach[place])
        effects.append(
            Effect(
                name=name,
                group=group.number,
                estimate=estimate,
                se=float(found.se[place]),
                df=float(found.df[place]) if np.isfinite(found.df[place]) else None,
                low=estimate - reach,
                high=estimate + reach,
                provisional=bool(group.fit.provisional[place]),
                wins=int(part.wins[values > 0].sum() + part.losses[values < 0].sum()),
                losses=int(part.losses[values > 0].sum() + part.wins[values < 0].sum()),
            )
        )
    return effects
