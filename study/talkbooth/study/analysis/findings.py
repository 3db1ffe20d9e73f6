"""The results of an analysis. `talkbooth rank --json` prints these fields: add, never rename."""

from dataclasses import dataclass

from talkbooth.ranking import Ranking
from talkbooth.ranking.ratings.consistency import Consistency
from talkbooth.ranking.ratings.results import RatingScores, RubricScores
from talkbooth.ranking.timing.estimates import TimingEstimate
from talkbooth.ranking.timing.measures import Measure
from talkbooth.study.analysis.failures import FailureRate, Lead


@dataclass(frozen=True, kw_only=True)
class WeighedRanking(Ranking):
    """A ranking whose verdict allows for failures. A vote file records none, and has no `failures`.

    `contested` are the separated pairs that are not so, or not in that order, with failures counted as losses.
    """

    failures: tuple[FailureRate, ...] = ()
    contested: tuple[Lead, ...] = ()


@dataclass(frozen=True)
class RankedPart:
    """`value` is empty for the votes that have none."""

    value: str
    ranking: WeighedRanking


@dataclass(frozen=True)
class Split:
    by: str
    parts: tuple[RankedPart, ...]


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
    ranking: WeighedRanking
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


@dataclass(frozen=True)
class TrialsLeftOut:
    cause: str
    description: str
    trials: int


@dataclass(frozen=True)
class RatedPart:
    """`value` is empty for the ratings that have none. `rubric` is over all criteria."""

    value: str
    scales: tuple[RatingScores, ...]
    rubric: RatingScores | None
    failures: tuple[FailureRate, ...]


@dataclass(frozen=True)
class RatedSplit:
    by: str
    parts: tuple[RatedPart, ...]


@dataclass(frozen=True, kw_only=True)
class Ratings:
    """What the ratings that count come to. A rated trial has an answer for each scale and criterion.

    `scales` include the scores of questionnaires about each system, whose reliability is in `subscales`.
    """

    answers: int
    trials: int
    participants: int
    scales: tuple[RatingScores, ...]
    subscales: tuple[Consistency, ...]
    rubric: RubricScores | None
    splits: tuple[RatedSplit, ...]
    left_out: tuple[TrialsLeftOut, ...]
    failures: tuple[FailureRate, ...]
    verdict: str
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class TimingMeasure(Measure):
    systems: tuple[TimingEstimate, ...]


@dataclass(frozen=True)
class ConversationsLeftOut:
    cause: str
    description: str
    conversations: int


@dataclass(frozen=True, kw_only=True)
class Timing:
    """What the hands-free conversations that count come to."""

    conversations: int
    participants: int
    measures: tuple[TimingMeasure, ...]
    left_out: tuple[ConversationsLeftOut, ...]


@dataclass(frozen=True)
class TimingPart:
    by: str
    value: str
    timing: Timing


@dataclass(frozen=True, kw_only=True)
class Standings:
    """`compares` is false for a study that only rates, and `ratings` None for one that only compares.

    `timing` is None if no conversation was hands-free.

    The ranking's warnings begin with the `cautions`, which bear on the scores and hold no path or session.
    The rest are counts and details.
    """

    ranking: WeighedRanking
    ratings: Ratings | None
    timing: Timing | None
    compares: bool
    cautions: tuple[str, ...]
    sensitivity: tuple[Sensitivity, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        return self.ranking.warnings[len(self.cautions) :]
