"""Other views of the same votes: Elo, biases, cycles, parts of the data and other counting rules."""

import dataclasses
import math

from talkbooth.ranking import EloRating, Ranking, Transitivity, elo, transitivity
from talkbooth.study.analysis.failures import leads_of
from talkbooth.study.analysis.findings import RankedPart, Sensitivity, Split, WeighedRanking
from talkbooth.study.analysis.votes import Votes

ELO_NOTE = (
    "Elo (K = 4, start 1000) depends on the order of the votes and has no interval. "
    "Use it only to compare with work that reports it."
)
EFFECT_UNITS = {
    "position": "being response A",
    "length": "being twice as long",
    "latency": "being ready one second later",
}
RULES = {
    "failures_as_losses": "failed and stopped replies count as losses",
    "flagged_put_back": "flagged trials are put back",
    "inattentive_left_out": "people who failed an attention check are left out",
}
_ROUNDING = 1e-9


def elo_ratings(votes: Votes) -> tuple[EloRating, ...]:
    """Empty if the votes come as counts, which have no order."""
    if votes.count and max(votes.count) > 1:
        return ()
    cast = votes.rows([row for row, count in enumerate(votes.count) if count]) if votes.count else votes
    return elo(cast.model_a, cast.model_b, cast.winner)


def cycles(votes: Votes) -> Transitivity:
    return transitivity(
        votes.model_a,
        votes.model_b,
        votes.winner,
        participant=votes.participant,
        item=votes.item,
        count=votes.count,
    )


def controlled(votes: Votes) -> WeighedRanking:
    """The ranking with position, length and latency held equal, as far as they are known."""
    size, warnings = len(votes.winner), []
    # A file that lists each pair one way round says nothing of the order in which they were heard.
    met = set(zip(votes.model_a, votes.model_b, strict=True))
    sided = votes.sided and any(a != b and (b, a) in met for a, b in met)
    gaps: dict[str, list[float]] = {"position": [1.0] * size} if sided else {}
    if size and not sided:
        warnings.append("No pair is known to have come in both orders, so position is not controlled for.")
    for name, gap in (("length", _doublings), ("latency", _seconds)):
        sides = zip(*votes.measures.get(name, ((), ())), strict=True)
        found = [math.nan if a is None or b is None else gap(a, b) for a, b in sides]
        if known := sum(not math.isnan(value) for value in found):
            if 2 * known > size:
                gaps[name] = found
                continue
            warnings.append(
                f"The {name} is known for only {known:,} of {size:,} rows, so it is not controlled for."
            )
        elif size:
            warnings.append(f"The votes do not give each response's {name}, so it is not controlled for.")
    whole = [row for row in range(size) if not any(math.isnan(values[row]) for values in gaps.values())]
    if len(whole) < size:
        warnings.append(
            f"Left out here, as a length or latency is missing: {size - len(whole):,} of {size:,} rows."
        )
    controls = {name: [values[row] for row in whole] for name, values in gaps.items()}
    ranking = votes.weigh(votes.rows(whole).ranking(controls=controls))
    return dataclasses.replace(ranking, warnings=(*warnings, *ranking.warnings))


def split(votes: Votes, by: str) -> Split:
    return Split(by, tuple(RankedPart(value, own.rank()) for value, own in votes.parts(by)))


def sensitivity(votes: Votes) -> tuple[Sensitivity, ...]:
    """Each rule against the usual one. Both sides use the default intervals, so that only the rule differs."""
    usual = votes.ranking() if votes.variants else None
    return tuple(_compared(votes, name, usual) for name in RULES if usual and name in votes.variants)


def _compared(votes: Votes, name: str, usual: Ranking) -> Sensitivity:
    variant = votes.variants[name]
    ranking = variant.columns.ranking() if variant.trials else usual
    above = {(pair.first, pair.second) for pair in usual.differences if pair.estimate > _ROUNDING}
    swapped = [x for x in ranking.differences if x.estimate > _ROUNDING and (x.second, x.first) in above]
    before, after = ({model.name for model in each.models} for each in (usual, ranking))
    findings_changed = set(leads_of(usual.differences)) != set(leads_of(ranking.differences))
    if not variant.trials:
        outcome = "nothing changes, as there are none"
    elif swapped:
        more = f", and {len(swapped) - 1} more of the pairs swap" if len(swapped) > 1 else ""
        outcome = f"the order changes: {swapped[0].first} passes {swapped[0].second}{more}"
    elif before != after:
        names = ", ".join(sorted(after - before or before - after))
        outcome = f"the ranking {'gains' if after - before else 'loses'} {names}"
    elif findings_changed:
        outcome = "no two models swap places, but the pairs that can be told apart are not the same"
    else:
        outcome = "no two models swap places"
    trials = f" ({variant.trials:,} trial{'s' * (variant.trials > 1)})" if variant.trials else ""
    return Sensitivity(
        name=name,
        description=RULES[name],
        trials=variant.trials,
        ranking=votes.weigh(ranking),
        order_changed=bool(swapped) or before != after,
        findings_changed=findings_changed,
        summary=f"If {RULES[name]}{trials}, {outcome}.",
    )


def _doublings(a: float, b: float) -> float:
    # An empty reply counts as one unit long, so that its ratio exists.
    return math.log2((a or 1) / (b or 1))


def _seconds(a: float, b: float) -> float:
    return a - b
