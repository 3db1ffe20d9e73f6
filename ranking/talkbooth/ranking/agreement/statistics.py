"""Shares, kappa and rank correlations, with intervals that allow for participants and items."""

import itertools
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from scipy.special import stdtrit

from talkbooth.ranking.agreement.results import Band, Cell, Correlation, Match, Share
from talkbooth.ranking.arrays import Ints, numbered
from talkbooth.ranking.estimates import NORMAL_REACH, Estimate, wilson

# Each way says which cluster each case is in, such as its participant. None is a cluster of that case alone.
Ways = Sequence[Sequence[Hashable] | None]

_BANDS = 3
_DIGITS = 9


def share(hits: Sequence[bool], ways: Ways = ()) -> Share | None:
    """Wilson's interval at the effective sample size (Korn and Graubard), from a jackknife over clusters.

    Two ways are combined as by Cameron, Gelbach and Miller, and never give less than either alone.
    """
    if not hits:
        return None
    total, count = len(hits), sum(hits)
    value, size, reach = count / total, float(total), NORMAL_REACH
    codes = [_codes(way) for way in ways if way]
    codes = [each for each in codes if 1 < each.max() + 1 < total]
    if codes:
        variances = [_jackknife(hits, each) for each in codes]
        if len(codes) == 2:
            variances.append(sum(variances) - _jackknife(hits, _codes(list(zip(*codes, strict=True)))))
        # Kish's count, so that one large cluster among many small ones does not pass for many.
        clusters = min(total**2 / float(np.square(np.bincount(each)).sum()) for each in codes)
        # Unanimous cases show no spread, so each cluster then counts as one case.
        size = (
            clusters if count in (0, total) else min(size, value * (1 - value) / (max(variances) or 1e-300))
        )
        reach = float(stdtrit(max(clusters - 1, 1), 0.975))
    return Share(value, *wilson(value, size, reach), count, total)


def among(ways: Ways, rows: Sequence[int]) -> Ways:
    return [[way[row] for row in rows] for way in ways if way]


def match(human: Sequence[str], judge: Sequence[str], ways: Ways = ()) -> Match | None:
    """Cohen's kappa, with the agreement's interval put on its scale, as Cohen did."""
    same = [ours == theirs for ours, theirs in zip(human, judge, strict=True)]
    agreement = share(same, ways)
    if agreement is None:
        return None
    ours, theirs = Counter(human), Counter(judge)
    chance = sum(count * theirs[label] for label, count in ours.items()) / len(same) ** 2
    ends = (agreement.value, agreement.low, agreement.high)
    decided = [row for row, labels in enumerate(zip(human, judge, strict=True)) if "tie" not in labels]
    return Match(
        agreement=agreement,
        chance=chance,
        kappa=Estimate(*(max(-1.0, (end - chance) / (1 - chance)) for end in ends)) if chance < 1 else None,
        without_ties=share([same[row] for row in decided], among(ways, decided))
        if "tie" in ours | theirs
        else None,
        table=tuple(
            Cell(*key, count) for key, count in sorted(Counter(zip(human, judge, strict=True)).items())
        ),
    )


def rank_correlation(one: Mapping[str, float], other: Mapping[str, float]) -> Correlation | None:
    """Over the systems in both. None for fewer than three, or if either puts them all level."""
    from scipy.stats import kendalltau, spearmanr

    names = sorted(one.keys() & other.keys())
    x, y = ([round(scores[name], _DIGITS) for name in names] for scores in (one, other))
    if len(names) < 3 or len(set(x)) == 1 or len(set(y)) == 1:
        return None
    tau = kendalltau(x, y)
    return Correlation(len(names), float(spearmanr(x, y).statistic), float(tau.statistic), float(tau.pvalue))


def systems_by_gap(arena: Mapping[str, float], rubric: Mapping[str, float]) -> tuple[Band, ...]:
    """Pairs that neither puts level. They share systems, so they get no interval."""
    gaps = [
        (round(arena[a] - arena[b], _DIGITS), round(rubric[a] - rubric[b], _DIGITS))
        for a, b in itertools.combinations(sorted(arena.keys() & rubric.keys()), 2)
    ]
    apart = [(x, y) for x, y in gaps if x and y]
    found = bands([abs(y) for _, y in apart], [x * y > 0 for x, y in apart])
    return tuple(Band(each.least, each.most, each.agreed, each.total) for each in found)


def bands(gaps: Sequence[float], agreed: Sequence[bool], ways: Ways = ()) -> tuple[Band, ...]:
    """The smallest, middle and largest third of the gaps. Equal gaps stay together."""
    sizes = np.round(gaps, _DIGITS)
    thirds = np.searchsorted(np.sort(sizes), sizes) * _BANDS // max(len(sizes), 1)
    found = []
    for third in range(_BANDS):
        rows = np.flatnonzero(thirds == third).tolist()
        if part := share([agreed[row] for row in rows], among(ways, rows)):
            least, most = float(sizes[rows].min()), float(sizes[rows].max())
            found.append(Band(least, most, part.count, part.total, part.low, part.high))
    return tuple(found)


def _codes(way: Sequence[Hashable]) -> Ints:
    return numbered(object() if name is None else name for name in way)


def _jackknife(hits: Sequence[bool], codes: Ints) -> float:
    sums, sizes = np.bincount(codes, np.array(hits, float)), np.bincount(codes)
    without = (sums.sum() - sums) / (sizes.sum() - sizes)
    return float((len(sizes) - 1) * np.mean(np.square(without - sums.sum() / sizes.sum())))
