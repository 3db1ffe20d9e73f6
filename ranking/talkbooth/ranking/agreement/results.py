"""The results. `talkbooth agreement --json` prints these fields: add, never rename."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal

from talkbooth.ranking import Effect, ModelScore
from talkbooth.ranking.estimates import Estimate


@dataclass(frozen=True)
class Share(Estimate):
    count: int
    total: int


@dataclass(frozen=True, kw_only=True)
class Orders:
    """Pairs with a verdict in both orders. The five counts add up to `pairs`.

    It is `consistent` to choose the same response both times, or a tie both times.
    """

    pairs: int
    first_both_times: int
    second_both_times: int
    same_both_times: int
    tie_both_times: int
    tie_once: int
    consistent: Share


@dataclass(frozen=True, kw_only=True)
class Bias:
    """`first` and `longer` are plain shares of the decided verdicts. `effects` hold the systems equal."""

    first: Share | None
    longer: Share | None
    effects: tuple[Effect, ...]


@dataclass(frozen=True)
class Cell:
    human: str
    judge: str
    count: int


@dataclass(frozen=True, kw_only=True)
class Match:
    """Two sets of labels for the same cases. `kappa` is None if both gave one and the same label throughout."""

    agreement: Share
    chance: float
    kappa: Estimate | None
    without_ties: Share | None
    table: tuple[Cell, ...]


@dataclass(frozen=True)
class Correlation:
    """`kendall` is tau-b, and `p_value` its two-sided test."""

    systems: int
    spearman: float
    kendall: float
    p_value: float


@dataclass(frozen=True)
class RubricScore:
    """Out of 100. The interval is None if too few were rated."""

    system: str
    value: float
    low: float | None
    high: float | None


@dataclass(frozen=True, kw_only=True)
class Rater:
    """A judge, or the people taken together. `votes` and `criteria` compare a judge with the people."""

    name: str
    labelled_by: Literal["model", "human", "simulation", "unknown"]
    labels: int
    missing: int = 0
    orders: Orders | None = None
    bias: Bias | None = None
    votes: Match | None = None
    criteria: Match | None = None
    scores: tuple[ModelScore, ...] = ()
    rubric_scores: tuple[RubricScore, ...] = ()


@dataclass(frozen=True)
class Likeness:
    """How alike a judge's order of the systems is to the people's, by one protocol and one score."""

    judge: str
    protocol: str
    score: str
    correlation: Correlation


@dataclass(frozen=True)
class Band:
    """Of `total` cases whose rubric gap is from `least` to `most`, the arena `agreed` on so many."""

    least: float
    most: float
    agreed: int
    total: int
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, kw_only=True)
class Protocols:
    """One evaluator's arena against their rubric. A case is a pair of systems, or in `by_vote` a vote."""

    evaluator: str
    score: str
    correlation: Correlation | None
    by_gap: tuple[Band, ...]
    by_vote: tuple[Band, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """`people` is None where a source has no labels of theirs. In `protocols` they come first."""

    simulated: bool = False
    people: Rater | None = None
    judges: tuple[Rater, ...] = ()
    rank_correlations: tuple[Likeness, ...] = ()
    protocols: tuple[Protocols, ...] = ()
    warnings: tuple[str, ...] = ()


def as_document(found: Agreement) -> dict[str, Any]:
    """With the first judge's main figures at the top. What cannot be told is null."""
    judge = found.judges[0] if found.judges else None
    orders, match = (judge.orders, judge.votes or judge.criteria) if judge else (None, None)
    correlation = found.protocols[0].correlation if found.protocols else None
    return {
        "judge": judge.name if judge else None,
        **{key: getattr(orders, key, None) for key in ("pairs", "first_both_times", "second_both_times")},
        "agreement": match.agreement.value if match else None,
        "kappa": match.kappa.value if match and match.kappa else None,
        "arena_rubric_spearman": correlation.spearman if correlation else None,
        **dataclasses.asdict(found),
    }
