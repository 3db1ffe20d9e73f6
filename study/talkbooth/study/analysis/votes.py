"""Votes as columns, in one shape whether they came from a study or a file."""

import contextlib
import dataclasses
import functools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from talkbooth.ranking import Ranking, RankingError
from talkbooth.ranking.pairwise.vote_table import Columns, Sides
from talkbooth.study.analysis.counted_conversations import CountedConversations
from talkbooth.study.analysis.counted_ratings import CountedRatings
from talkbooth.study.analysis.failures import leads_of, rates_of, weighed
from talkbooth.study.analysis.findings import Attention, LeftOut, Trouble, WeighedRanking
from talkbooth.study.analysis.labels import Values, having, parts
from talkbooth.study.base.errors import StudyError

LEFT_OUT = {
    "pilot": "from pilot sessions",
    "practice": "from practice",
    "attention_check": "from attention checks",
    "void": "from trials that the moderator voided",
    "excluded": "excluded by the investigator",
    "named_itself": "where a system named itself",
    "identity_question": "where the question asked who was answering",
}
CONVERSATIONS_LEFT_OUT = LEFT_OUT | {
    "void": "that failed, were broken off or were voided",
    "no_speech": "in which the participant said nothing",
    "not_judged": "with no vote or rating",
}
# Trials that were left out by rule because the blind may have slipped.
FLAGS = ("named_itself", "identity_question")


@dataclass(frozen=True, kw_only=True)
class Losses(Columns):
    """The votes with failures counted as losses. `failed` has the systems that failed in each."""

    failed: Sequence[tuple[str, ...]]
    labels: Mapping[str, Values] = field(default_factory=dict)

    def part(self, by: str, value: str) -> "Losses":
        chosen = having(self.labels[by], value)
        return Losses(**vars(self.rows(chosen)), failed=[self.failed[row] for row in chosen])

    @functools.cached_property
    def usual(self) -> Ranking:
        return self.ranking()


@dataclass(frozen=True)
class Variant:
    """The votes under another rule, and how many trials that rule touches."""

    columns: Columns
    trials: int


@dataclass(frozen=True, kw_only=True)
class Votes(Columns):
    """The votes that count, in the order cast, with what else is known of them.

    `sided` is false where model A is not the one that came first. `labels` give each vote's values for a split.
    `taken` says which of a file's columns were used. `cautions` are those of the `warnings` that bear on the
    scores. `compares` is false for a study that only rates, and `rated` None for one that only compares. `losses`
    is None for a file, which records no failures.
    """

    path: Path
    simulated: bool
    warnings: tuple[str, ...]
    taken: str = ""
    sided: bool = True
    measures: Mapping[str, Sides] = field(default_factory=dict)
    labels: Mapping[str, Sequence[tuple[str, ...]]] = field(default_factory=dict)
    variants: Mapping[str, Variant] = field(default_factory=dict)
    attention: tuple[Attention, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    troubles: tuple[Trouble, ...] = ()
    cautions: tuple[str, ...] = ()
    compares: bool = True
    rated: CountedRatings | None = None
    conversations: CountedConversations | None = None
    losses: Losses | None = None

    def rank(self, *, bootstrap: int = 0, seed: int = 0) -> WeighedRanking:
        """The ranking, with the source's warnings before its own."""
        with errors_in(self.path):
            ranking = self.weigh(self.ranking(bootstrap=bootstrap, seed=seed))
        if not self.compares:
            ranking = dataclasses.replace(
                ranking, verdict="This study rates its systems one at a time.", warnings=()
            )
        return dataclasses.replace(ranking, warnings=self.warnings + ranking.warnings)

    def weigh(self, ranking: Ranking) -> WeighedRanking:
        """A ranking of these votes, with a verdict that claims only what holds with failures as losses too."""
        if (losses := self.losses) is None:
            return WeighedRanking(**vars(ranking))
        rates = rates_of(zip(zip(losses.model_a, losses.model_b, strict=True), losses.failed, strict=True))
        if not any(losses.failed):
            return WeighedRanking(**vars(ranking), failures=rates)
        resampled = ranking.bootstrap
        other = losses.ranking(bootstrap=resampled.rounds, seed=resampled.seed) if resampled else losses.usual
        verdict, contested = weighed(
            ranking.verdict, leads_of(ranking.differences), leads_of(other.differences), rates
        )
        if verdict != ranking.verdict and "participant" not in other.clustered_by:
            verdict += " This describes only those who took part."
        # A range of places is a claim too.
        above, below = (Counter(pair[side] for pair in contested) for side in (0, 1))
        models = tuple(
            dataclasses.replace(
                x, best_rank=x.best_rank - below[x.name], worst_rank=x.worst_rank + above[x.name]
            )
            for x in ranking.models
        )
        ranking = dataclasses.replace(ranking, verdict=verdict, models=models)
        return WeighedRanking(**vars(ranking), failures=rates, contested=contested)

    @property
    def all_labels(self) -> Mapping[str, Values]:
        """Of the votes, and then of the trials that failed too."""
        lost = self.losses.labels if self.losses else {}
        return {by: [*own, *lost.get(by, ())] for by, own in self.labels.items()}

    def parts(self, by: str) -> Iterator[tuple[str, "Votes"]]:
        """A part for each value, even one whose trials all failed. A vote with several tags counts under each."""
        rows = parts(self.path, by, self.labels[by])
        values = parts(self.path, by, self.all_labels[by]) if self.losses else rows
        return ((value, self._among(rows.get(value, []), by, value)) for value in values)

    def part(self, by: str, value: str) -> "Votes":
        """With the study's warnings and that part's ratings and conversations."""
        return dataclasses.replace(
            self._among(having(self.labels[by], value), by, value),
            warnings=self.warnings,
            cautions=self.cautions,
            rated=self.rated and self.rated.part(by, value),
            conversations=self.conversations and self.conversations.part(by, value),
        )

    def _among(self, chosen: Sequence[int], by: str, value: str) -> "Votes":
        return Votes(
            **vars(self.rows(chosen)),
            path=self.path,
            simulated=self.simulated,
            warnings=(),
            compares=self.compares,
            losses=self.losses and self.losses.part(by, value),
        )


def account_for(causes: Mapping[str, int]) -> tuple[tuple[LeftOut, ...], list[str]]:
    """The votes left out for each cause, and a warning for each."""
    rows = tuple(LeftOut(cause, LEFT_OUT.get(cause, cause), votes) for cause, votes in sorted(causes.items()))
    return rows, [f"Votes left out, {row.description}: {row.votes:,}." for row in rows]


@contextlib.contextmanager
def errors_in(path: Path) -> Iterator[None]:
    """Says which study or file the statistics refuse."""
    try:
        yield
    except RankingError as error:
        raise StudyError(f"{path}: {error}") from error
