"""Other views of the same votes: biases held equal, parts of the data and other counting rules."""

import dataclasses

from talkbooth.ranking import Ranking
from talkbooth.ranking.pairwise.controls import held_equal
from talkbooth.study.analysis.failures import leads_of
from talkbooth.study.analysis.findings import RankedPart, Sensitivity, Split, WeighedRanking
from talkbooth.study.analysis.votes import Votes
from talkbooth.study.base.wording import some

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


def controlled(votes: Votes) -> WeighedRanking:
    """The ranking with position, length and latency held equal, as far as they are known."""
    ranking, warnings = held_equal(votes, votes.measures, sided=votes.sided)
    return dataclasses.replace(votes.weigh(ranking), warnings=(*warnings, *ranking.warnings))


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
    trials = f" ({some(variant.trials, 'trial')})" if variant.trials else ""
    return Sensitivity(
        name=name,
        description=RULES[name],
        trials=variant.trials,
        ranking=votes.weigh(ranking),
        order_changed=bool(swapped) or before != after,
        findings_changed=findings_changed,
        summary=f"If {RULES[name]}{trials}, {outcome}.",
    )
