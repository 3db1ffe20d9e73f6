"""Votes as columns that stay together, with what can be computed from them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from talkbooth.ranking.pairwise.cycles import transitivity
from talkbooth.ranking.pairwise.elo import elo
from talkbooth.ranking.pairwise.rank import rank
from talkbooth.ranking.pairwise.results import EloRating, ModelScore, Ranking, Transitivity

# A value for side A and for side B of each vote. None where it is unknown.
Sides = tuple[Sequence[float | None], Sequence[float | None]]


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The arguments of `talkbooth.ranking.rank`."""

    model_a: Sequence[str]
    model_b: Sequence[str]
    winner: Sequence[str]
    participant: Sequence[str] | None = None
    item: Sequence[str | None] | None = None
    count: Sequence[int] | None = None

    @classmethod
    def of(cls, votes: Iterable[tuple[str, str, str, str, str | None]]) -> "Columns":
        """From each vote's model A, model B, winner, participant and item."""
        a, b, winner, participant, item = map(list, list(zip(*votes, strict=True)) or [()] * 5)
        return Columns(model_a=a, model_b=b, winner=winner, participant=participant, item=item)

    @property
    def has_both_orders(self) -> bool:
        """A list that has each pair one way round says nothing of the order in which the two were given."""
        met = set(zip(self.model_a, self.model_b, strict=True))
        return any(a != b and (b, a) in met for a, b in met)

    def rows(self, chosen: Sequence[int]) -> "Columns":
        return Columns(
            **{name: x and list(map(x.__getitem__, chosen)) for name, x in self._by_name().items()}
        )

    def ranking(
        self, *, controls: Mapping[str, Sequence[float]] | None = None, bootstrap: int = 0, seed: int = 0
    ) -> Ranking:
        return rank(**self._by_name(), controls=controls, bootstrap=bootstrap, seed=seed)

    def elo_ratings(self) -> tuple[EloRating, ...]:
        """Empty if the votes come as counts, which have no order."""
        if self.count and max(self.count) > 1:
            return ()
        cast = self.rows([row for row, count in enumerate(self.count) if count]) if self.count else self
        return elo(cast.model_a, cast.model_b, cast.winner)

    def cycles(self) -> Transitivity:
        return transitivity(**self._by_name())

    def _by_name(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(Columns)}


def largest_group(models: Sequence[ModelScore]) -> list[ModelScore]:
    """The most models that can be compared, since scores say nothing across groups that never met."""
    sizes = Counter(model.group for model in models)
    return [model for model in models if model.group == sizes.most_common(1)[0][0]]
