"""The results of an analysis. `talkbooth rank --json` prints these fields: add, never rename."""

from dataclasses import dataclass

from talkbooth.ranking import EloRating, Ranking, Transitivity


@dataclass(frozen=True)
class Part:
    """`value` is empty for the votes that have none."""

    value: str
    ranking: Ranking


@dataclass(frozen=True)
class Split:
    by: str
    parts: tuple[Part, ...]


@dataclass(frozen=True)
class Attention:
    """A check is failed by choosing a side. `participant` is None in a file that does not say who voted."""

    participant: str | None
    checks: int
    failed: int
    excluded: bool


@dataclass(frozen=True)
class Sensitivity:
    """The ranking under another rule, which touches this many `trials`.

    `order_changed` means that two models swap places or that one comes or goes, and `findings_changed` that
    the pairs which can be told apart are not the same.
    """

    name: str
    description: str
    trials: int
    ranking: Ranking
    order_changed: bool
    findings_changed: bool
    summary: str


@dataclass(frozen=True)
class LeftOut:
    cause: str
    description: str
    votes: int


@dataclass(frozen=True)
class Trouble:
    """How many of a system's replies failed, were stopped by the moderator, or were cut at the limit."""

    system: str
    failed: int
    stopped: int
    cut: int


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """Everything about one study's votes. `controlled` holds position, length and latency equal."""

    simulated: bool
    ranking: Ranking
    elo: tuple[EloRating, ...]
    controlled: Ranking
    transitivity: Transitivity
    splits: tuple[Split, ...]
    attention: tuple[Attention, ...]
    sensitivity: tuple[Sensitivity, ...]
    left_out: tuple[LeftOut, ...]
    troubles: tuple[Trouble, ...]
