"""What `rank` returns and raises."""

from dataclasses import dataclass


class RankingError(ValueError):
    """The votes cannot be ranked as they were given."""


@dataclass(frozen=True, kw_only=True)
class ModelScore:
    """One model's Bradley-Terry coefficient in natural-log units, with its 95% interval.

    Scores sum to zero within a `group`, and say nothing across groups, which never met. A `provisional`
    score has no finite maximum-likelihood value and is bias-reduced. `ties` includes "both bad".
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
class Ranking:
    """Models group by group, best first, with what can and cannot be told from the votes.

    `votes` and `participants` count those in the fit; `participants` is None if unknown. `verdict` and
    `warnings` are for people, and their wording may change.
    """

    votes: int
    participants: int | None
    models: tuple[ModelScore, ...]
    differences: tuple[Difference, ...]
    verdict: str
    warnings: tuple[str, ...]
