"""What ratings come to. `talkbooth rank --json` prints these fields: add, never rename."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Mean:
    """One system's plain mean with its 95% interval, which is None where too few rated it to give one."""

    name: str
    mean: float
    se: float | None
    low: float | None
    high: float | None
    answers: int
    trials: int
    participants: int


@dataclass(frozen=True, kw_only=True)
class MeanDifference:
    """The mean of `first` less that of `second`, which is listed below it.

    `paired` participants rated both. `separated` means that the corrected interval excludes zero.
    """

    first: str
    second: str
    estimate: float
    se: float | None
    df: float | None
    low: float | None
    high: float | None
    separated: bool
    paired: int


@dataclass(frozen=True, kw_only=True)
class Reliability:
    """Krippendorff's alpha over the `units` that two or more raters answered, or None as `summary` explains.

    `agreement` is the share of their pairs of answers that were the same.
    """

    alpha: float | None
    agreement: float | None
    units: int
    raters: int
    summary: str


@dataclass(frozen=True, kw_only=True)
class RatingScores:
    """The systems on one measure that runs from `bottom` to `top`, best first.

    `name` is a scale's id, `overall`, a level or a dimension. The intervals of `differences` belong to a family
    of `comparisons` that hold together with 95% confidence. `clustered_by` holds "participant", "item", both or
    neither. `verdict` and `warnings` are for people, and their wording may change. `contested` are the separated
    pairs that are not so, or not in that order, if a failed trial gets the lowest answers.
    """

    name: str
    text: str
    bottom: float
    top: float
    answers: int
    trials: int
    participants: int
    clustered_by: tuple[str, ...]
    systems: tuple[Mean, ...]
    differences: tuple[MeanDifference, ...]
    comparisons: int
    reliability: Reliability
    verdict: str
    warnings: tuple[str, ...]
    contested: tuple[tuple[str, str], ...] = ()

    @property
    def digits(self) -> int:
        """The decimals worth printing."""
        return 1 if self.top - self.bottom >= 50 else 2


@dataclass(frozen=True, kw_only=True)
class RubricScores:
    """The share of criteria met, out of 100."""

    overall: RatingScores
    levels: tuple[RatingScores, ...]
    dimensions: tuple[RatingScores, ...]
