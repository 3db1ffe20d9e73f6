"""Checking columns of votes and reducing them to counts, which is all that the fit needs."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from talkbooth.ranking._results import RankingError

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

MAX_MODELS = 500
MAX_COUNT = 10**9
_SHARE_OF_A = {"model_a": 1.0, "model_b": 0.0, "tie": 0.5, "both_bad": 0.5}


@dataclass(frozen=True)
class Tally:
    """One entry per participant and pair of models, ordered by participant.

    `first < second` index `names`, and `wins` and `losses` are those of `first`. Participants are numbered
    from zero without gaps; where they are unknown, all are zero.
    """

    names: tuple[str, ...]
    participant: Ints
    first: Ints
    second: Ints
    wins: Floats
    ties: Floats
    losses: Floats

    @property
    def votes(self) -> Floats:
        return self.wins + self.ties + self.losses

    @property
    def people(self) -> int:
        return int(self.participant[-1]) + 1 if len(self.participant) else 0

    def among(self, members: Ints) -> Self:
        """The entries between these models, whose indices must ascend."""
        if len(members) == len(self.names):
            return self
        index = np.full(len(self.names), -1)
        index[members] = np.arange(len(members))
        keep = (index[self.first] >= 0) & (index[self.second] >= 0)
        return type(self)(
            tuple(self.names[member] for member in members),
            np.unique(self.participant[keep], return_inverse=True)[1],
            index[self.first[keep]],
            index[self.second[keep]],
            self.wins[keep],
            self.ties[keep],
            self.losses[keep],
        )

    def pooled(self) -> Self:
        """One entry per pair, whoever voted."""
        pairs, entry = np.unique(self.first * len(self.names) + self.second, return_inverse=True)
        first, second = np.divmod(pairs, len(self.names))
        wins, ties, losses = (total(entry, x, len(pairs)) for x in (self.wins, self.ties, self.losses))
        return type(self)(self.names, np.zeros_like(first), first, second, wins, ties, losses)

    def by_model(self, as_first: Floats, as_second: Floats) -> Floats:
        """For each model, the sum of a quantity over the entries it is in."""
        size = len(self.names)
        return total(self.first, as_first, size) + total(self.second, as_second, size)


@dataclass(frozen=True)
class Counted:
    """A tally, and what it does not show. `unranked` models met only themselves, or had counts of zero."""

    tally: Tally
    identified: bool
    self_votes: int
    unranked: tuple[str, ...]


def total(index: Ints, values: Floats, size: int) -> Floats:
    """The sum of the values at each index below `size`."""
    return np.bincount(index, values, size).astype(np.float64, copy=False)


def count_votes(
    model_a: Iterable[object],
    model_b: Iterable[object],
    winner: Iterable[object],
    participant: Iterable[object] | None,
    count: Iterable[object] | None,
) -> Counted:
    """Tally the columns, or raise RankingError naming a bad value and its position."""
    given = {"model_a": model_a, "model_b": model_b, "winner": winner}
    optional = {"participant": participant, "count": count}
    given |= {name: column for name, column in optional.items() if column is not None}
    columns = {name: _as_list(name, column) for name, column in given.items()}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
        raise RankingError(f"The columns must have one value per vote, but {lengths}.")
    rows = len(columns["winner"])

    names, (a, b) = _models(columns["model_a"], columns["model_b"])
    share = _shares(columns["winner"])
    weight = np.ones(rows) if count is None else _counts(columns["count"])
    who = None if participant is None else _participants(columns["participant"])

    keep = (a != b) & (weight > 0)
    self_votes = int(weight[a == b].sum())
    person = np.zeros(int(keep.sum()), np.intp) if who is None else who[keep]
    a, b, share, weight = a[keep], b[keep], share[keep], weight[keep]
    share = np.where(a < b, share, 1 - share)
    size = max(len(names), 1)
    keys, entry = np.unique((person * size + np.minimum(a, b)) * size + np.maximum(a, b), return_inverse=True)
    wins, ties, losses = (total(entry, weight * (share == x), len(keys)) for x in (1, 0.5, 0))
    person = np.unique(keys // size**2, return_inverse=True)[1]
    tally = Tally(names, person, keys // size % size, keys % size, wins, ties, losses)

    met = tally.by_model(tally.votes, tally.votes) > 0
    unranked = tuple(names[model] for model in np.flatnonzero(~met))
    return Counted(tally.among(np.flatnonzero(met)), who is not None, self_votes, unranked)


def _as_list(name: str, column: object) -> list[Any]:
    if (
        isinstance(column, str | bytes | Mapping | Set)
        or not isinstance(column, Iterable)
        or getattr(column, "ndim", 1) != 1
    ):
        raise RankingError(f"{name} must be one column of values, such as a list, an array or a Series.")
    return list(column.tolist() if hasattr(column, "tolist") else column)


def _distinct(name: str, column: list[Any]) -> tuple[list[Any], Ints]:
    """The different values in order of first appearance, and each row's index among them."""
    try:
        index = {value: code for code, value in enumerate(dict.fromkeys(column))}
    except TypeError as error:
        raise RankingError(f"{name} must hold single values such as names ({error}).") from error
    return list(index), np.fromiter(map(index.__getitem__, column), np.intp, len(column))


def _is_missing(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    # By their spelling, so that pandas need not be imported. The text "nan" is a name like any other.
    return str(value) in {"None", "nan", "NaN", "<NA>", "NaT"}


def _refuse_missing(name: str, values: list[Any], codes: Ints, fix: str) -> None:
    for code, value in enumerate(values):
        if _is_missing(value):
            raise RankingError(f"{name}[{np.argmax(codes == code)}] is missing. {fix}")


def _models(model_a: list[Any], model_b: list[Any]) -> tuple[tuple[str, ...], list[Ints]]:
    sides = []
    for name, column in (("model_a", model_a), ("model_b", model_b)):
        values, codes = _distinct(name, column)
        _refuse_missing(name, values, codes, "Every vote needs the names of both models.")
        sides.append(([_text(value) for value in values], codes))
    names = sorted({name for texts, _ in sides for name in texts})
    if len(names) > MAX_MODELS:
        raise RankingError(
            f"The votes name {len(names):,} models, and the limit is {MAX_MODELS}. "
            "Check that the two model columns hold models' names."
        )
    index = {name: code for code, name in enumerate(names)}
    return tuple(names), [np.array([index[t] for t in texts], np.intp)[codes] for texts, codes in sides]


def _text(value: object) -> str:
    # pandas readily turns a column of whole numbers into floats; 7 and 7.0 are one model.
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _shares(winner: list[Any]) -> Floats:
    labels, codes = _distinct("winner", winner)
    for code, label in enumerate(labels):
        if not isinstance(label, str) or label not in _SHARE_OF_A:
            raise RankingError(
                f"winner[{np.argmax(codes == code)}] is {label!r}. Use one of {', '.join(_SHARE_OF_A)}."
            )
    return np.array([_SHARE_OF_A[label] for label in labels], np.float64)[codes]


def _counts(count: list[Any]) -> Floats:
    values, codes = _distinct("count", count)
    for code, value in enumerate(values):
        if not isinstance(value, Real) or value < 0 or not value <= MAX_COUNT or value % 1:
            raise RankingError(
                f"count[{np.argmax(codes == code)}] is {value!r}. "
                f"A count is a whole number of votes, from 0 to {MAX_COUNT:,}."
            )
    return np.array(values, np.float64)[codes]


def _participants(participant: list[Any]) -> Ints | None:
    values, codes = _distinct("participant", participant)
    if values and all(map(_is_missing, values)):
        return None
    _refuse_missing("participant", values, codes, "Give a participant for every vote, or for none.")
    # One person must not count as two for being 7 in some rows and "7" in others.
    return _distinct("participant", [_text(value) for value in values])[1][codes]
