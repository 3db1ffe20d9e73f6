"""What the public functions return and raise."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ModelScore:
    """One model's Bradley-Terry coefficient in natural-log units, with its 95% interval.

    Scores sum to zero within a `group`, and say nothing across groups, which never met. A `provisional`
    score has no finite maximum-likelihood value and is bias-reduced. `ties` includes "both bad".

    `strength` is e^score, `share` its part of the group's total, and `rating` the score on the scale where
    1000 is average and 400 points are tenfold odds. Every model's place in its group lies from `best_rank` to
    `worst_rank`, all at once with 95% confidence. `se_cr1` is the plain sandwich by participant that other
    tools report, or None with fewer than two; no interval uses it.
    """

    name: str
    score: float
    se: float
    low: float
    high: float
    group: int
    provisional: bool
    wins: int
    ties: int
    losses: int
    strength: float
    share: float
    rating: float
    rating_low: float
    rating_high: float
    best_rank: int
    worst_rank: int
    se_cr1: float | None


@dataclass(frozen=True, kw_only=True)
class Difference:
    """The score of `first` less that of `second`, which is listed below it in the same group.

    The intervals of all the differences in a ranking hold together with 95% confidence. `df` is the
    degrees of freedom of `se`, or None where votes were taken as independent. `separated` means that
    the interval excludes zero.
    """

    first: str
    second: str
    estimate: float
    se: float
    df: float | None
    low: float
    high: float
    separated: bool


@dataclass(frozen=True, kw_only=True)
class Pair:
    """How `first` did against `second`, which is listed below it."""

    first: str
    second: str
    wins: int
    ties: int
    losses: int


@dataclass(frozen=True, kw_only=True)
class Effect:
    """What one unit of a control adds to the log-odds that model A wins, with its own 95% interval.

    `wins` and `losses` are plain counts for the side that had more of it, whichever model that was.
    """

    name: str
    group: int
    estimate: float
    se: float
    df: float | None
    low: float
    high: float
    provisional: bool
    wins: int
    losses: int


@dataclass(frozen=True, kw_only=True)
class Bootstrap:
    """`degenerate` rounds had no finite maximum, or lacked a model. They are bias-reduced, not dropped."""

    rounds: int
    degenerate: int
    seed: int


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Models group by group, best first, with what can and cannot be told from the votes.

    `votes`, `participants` and `items` count those in the fit; the last two are None if unknown.
    `clustered_by` holds "participant", "item", both or neither: what every interval allows for. `pairs` are
    those that met. `verdict` and `warnings` are for people, and their wording may change.
    """

    votes: int
    participants: int | None
    items: int | None
    clustered_by: tuple[str, ...]
    bootstrap: Bootstrap | None
    models: tuple[ModelScore, ...]
    differences: tuple[Difference, ...]
    pairs: tuple[Pair, ...]
    effects: tuple[Effect, ...]
    verdict: str
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class EloRating:
    """A rating after the last vote. Ratings say nothing across groups, which never met."""

    name: str
    rating: float
    group: int


@dataclass(frozen=True, kw_only=True)
class Cycle:
    """Each of `models` took most of the vote against the next, and the last against the first.

    `shares` are those parts of the vote. `p_value` is corrected for the search over all cycles, and
    `significant` means that it is below 0.05.
    """

    models: tuple[str, ...]
    shares: tuple[float, ...]
    p_value: float
    significant: bool


@dataclass(frozen=True, kw_only=True)
class Transitivity:
    """A test of whether one order agrees with every pair's majority, and the ten surest cycles at most.

    `p_value` is None if the pairs that met form no loop, so that no cycle could have shown.
    """

    p_value: float | None
    cycles: tuple[Cycle, ...]
    verdict: str
