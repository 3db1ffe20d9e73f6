"""The results of a gap analysis. `talkbooth benchmark gap --json` prints these fields: add, never rename."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Test:
    """What one standard deviation more than the other system adds to the share of votes won, with its 95% interval.

    `significant` is by the adjusted p-value.
    """

    effect: float
    low: float
    high: float
    p_value: float
    p_adjusted: float
    significant: bool


@dataclass(frozen=True, kw_only=True)
class BenchmarkFit:
    """One benchmark on its own, over the matched `systems` that have it. What cannot be computed is None."""

    name: str
    systems: int
    tau: float | None
    r2: float | None
    chance_r2: float | None
    test: Test | None


@dataclass(frozen=True, kw_only=True)
class Component:
    """`share` is of the standardised benchmarks' variance. Only those in the regression have a `test`."""

    name: str
    share: float
    cumulative: float
    loadings: dict[str, float]
    tau: float | None
    test: Test | None


@dataclass(frozen=True, kw_only=True)
class JointFit:
    """The votes on the first `components` together. `ceiling_r2` is what knowing each system's strength gives.

    `participant_share` is their part of the random variance, or None if the model has no participant effects.
    `chance_r2` is the mean marginal R² with the systems in any order, and `chance_r2_high` its 95th centile.
    """

    components: int
    votes: int
    marginal_r2: float
    chance_r2: float
    chance_r2_high: float
    ceiling_r2: float
    p_value: float
    permutations: int
    participant_share: float | None


@dataclass(frozen=True, kw_only=True)
class GapFit:
    """`cautions` bear on the figures."""

    benchmarks: tuple[BenchmarkFit, ...]
    components: tuple[Component, ...]
    regression: JointFit | None
    verdict: str
    cautions: tuple[str, ...]
