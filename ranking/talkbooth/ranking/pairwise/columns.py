"""Checking columns of votes and turning them into numbers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import islice
from numbers import Real
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from talkbooth.ranking.arrays import Floats, Ints
from talkbooth.ranking.errors import RankingError
from talkbooth.ranking.pairwise.vote_counts import VoteCounts

MAX_MODELS = 500
MAX_COUNT = 10**9
MAX_CONTROLS = 20
_HUGE = 1e100
_RUN = 2000
_SHARE_OF_A = {"model_a": 1.0, "model_b": 0.0, "tie": 0.5, "both_bad": 0.5}

Column = Iterable[object]


@dataclass(frozen=True)
class Counted:
    """A tally, and what it does not show. `unranked` models met only themselves, or had counts of zero."""

    tally: VoteCounts
    self_votes: int
    unranked: tuple[str, ...]


@dataclass(frozen=True)
class _Coded:
    """A column as its different values, and each row's index among them."""

    name: str
    values: list[Any]
    codes: NDArray[np.int32]

    def place(self, code: int) -> str:
        return f"{self.name}[{np.argmax(self.codes == code)}]"


def count_votes(
    model_a: Column,
    model_b: Column,
    winner: Column,
    participant: Column | None = None,
    item: Column | None = None,
    count: Column | None = None,
    controls: Mapping[str, Column] | None = None,
    *,
    in_name_order: bool = False,
) -> Counted:
    """Tally the columns, or raise RankingError naming a bad value and its position.

    `in_name_order` numbers participants by name, so that reordering the votes changes no bootstrap round.
    """
    given = {"model_a": model_a, "model_b": model_b, "winner": winner}
    optional = {"participant": participant, "item": item, "count": count}
    given |= {name: column for name, column in optional.items() if column is not None}
    coded = {name: _code(name, column) for name, column in given.items()}
    measured = _controls(controls)
    lengths = {name: len(column.codes) for name, column in coded.items()}
    lengths |= {f"controls[{name!r}]": len(values) for name, values in measured.items()}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise RankingError(f"The columns must have one value per vote, but {found}.")

    names, a, b = _models(coded["model_a"], coded["model_b"])
    share = _shares(coded["winner"])
    weight = np.ones(len(a)) if count is None else _counts(coded["count"])
    everything = VoteCounts(
        names=names,
        first=a,
        second=b,
        votes=weight,
        won=weight * share,
        ties=weight * (share == 0.5),
        participant=None if participant is None else _participants(coded["participant"], in_name_order),
        item=None if item is None else _items(coded["item"]),
        controls=measured,
    )
    tally = everything.rows((a != b) & (weight > 0))
    met = tally.pooled.by_model(tally.pooled.votes, tally.pooled.votes) > 0
    unranked = tuple(names[model] for model in np.flatnonzero(~met))
    return Counted(tally.among(np.flatnonzero(met)), int(weight[a == b].sum()), unranked)


def _code(name: str, column: Any) -> _Coded:
    if (
        isinstance(column, str | bytes | Mapping | Set)
        or not isinstance(column, Iterable)
        or getattr(column, "ndim", 1) != 1
    ):
        raise RankingError(f"{name} must be one column of values, such as a list, an array or a Series.")
    index: defaultdict[Any, int] = defaultdict()
    index.default_factory = index.__len__
    try:
        if hasattr(column, "factorize"):
            # A pandas column, which is slow to walk through.
            codes, values = column.factorize(use_na_sentinel=False)
            return _Coded(name, values.tolist(), np.asarray(codes, np.int32))
        cells = iter(column.tolist() if hasattr(column, "tolist") else column)
        parts = [np.zeros(0, np.int32)]
        # Looking up a run of cells in one call is a third faster than one by one when there are many values.
        # The first is asked for twice, since itemgetter gives no tuple for a single key.
        while run := list(islice(cells, _RUN)):
            parts.append(np.fromiter(itemgetter(run[0], *run)(index), np.int32)[1:])
    except TypeError as error:
        raise RankingError(f"{name} must hold single values such as names ({error}).") from error
    return _Coded(name, list(index), np.concatenate(parts))


def _texts(values: list[Any]) -> list[str]:
    """Each value as a name, which is empty for a missing one."""
    return [value if type(value) is str and value.strip() else _text(value) for value in values]


def _text(value: object) -> str:
    if isinstance(value, str):
        return str(value) if value.strip() else ""
    # pandas readily turns a column of whole numbers into floats; 7 and 7.0 are one model.
    text = str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
    # By their spelling, so that pandas need not be imported. The text "nan" is a name like any other.
    return "" if text in {"None", "nan", "NaN", "<NA>", "NaT"} else text


def _refuse_missing(column: _Coded, texts: list[str], fix: str) -> None:
    if "" in texts:
        raise RankingError(f"{column.place(texts.index(''))} is missing. {fix}")


def _numbered(names: list[str], texts: list[str], codes: NDArray[np.int32]) -> Ints:
    index = {name: code for code, name in enumerate(names)}
    return np.fromiter(map(index.__getitem__, texts), np.intp, len(texts))[codes]


def _models(model_a: _Coded, model_b: _Coded) -> tuple[tuple[str, ...], Ints, Ints]:
    a, b = _texts(model_a.values), _texts(model_b.values)
    for column, texts in ((model_a, a), (model_b, b)):
        _refuse_missing(column, texts, "Every vote needs the names of both models.")
    names = {*a, *b}
    if len(names) > MAX_MODELS:
        raise RankingError(
            f"The votes name {len(names):,} models, and the limit is {MAX_MODELS}. "
            "Check that the two model columns hold models' names."
        )
    order = sorted(names)
    return tuple(order), _numbered(order, a, model_a.codes), _numbered(order, b, model_b.codes)


def _shares(winner: _Coded) -> Floats:
    for code, label in enumerate(winner.values):
        if not isinstance(label, str) or label not in _SHARE_OF_A:
            raise RankingError(f"{winner.place(code)} is {label!r}. Use one of {', '.join(_SHARE_OF_A)}.")
    return np.array([_SHARE_OF_A[label] for label in winner.values], np.float64)[winner.codes]


def _counts(count: _Coded) -> Floats:
    for code, value in enumerate(count.values):
        if not isinstance(value, Real) or value < 0 or not value <= MAX_COUNT or value % 1:
            raise RankingError(
                f"{count.place(code)} is {value!r}. "
                f"A count is a whole number of votes, from 0 to {MAX_COUNT:,}."
            )
    return np.array(count.values, np.float64)[count.codes]


def _participants(participant: _Coded, in_name_order: bool) -> Ints | None:
    # One person must not count as two for being 7 in some rows and "7" in others.
    texts = _texts(participant.values)
    if texts and not any(texts):
        return None
    _refuse_missing(participant, texts, "Give a participant for every vote, or for none.")
    if texts == participant.values and not in_name_order:
        return participant.codes.astype(np.intp)
    return _numbered(sorted(dict.fromkeys(texts)), texts, participant.codes)


def _items(item: _Coded) -> Ints | None:
    """A vote with no item is taken to have had one of its own."""
    texts = _texts(item.values)
    if not any(texts):
        return None
    names = sorted({"", *texts})
    codes = _numbered(names, texts, item.codes) - 1
    own = codes < 0
    codes[own] = len(names) - 1 + np.arange(own.sum())
    return codes


def _controls(controls: Mapping[str, Column] | None) -> dict[str, Floats]:
    if controls is None:
        return {}
    if not isinstance(controls, Mapping) or len(controls) > MAX_CONTROLS:
        raise RankingError(f"controls must be a dict of at most {MAX_CONTROLS} named columns of numbers.")
    measured = {}
    for name, column in controls.items():
        coded = _code(f"controls[{name!r}]", column)
        for code, value in enumerate(coded.values):
            if not (isinstance(value, float | Real) and value <= _HUGE and not value < -_HUGE):
                raise RankingError(f"{coded.place(code)} is {value!r:.60}. A control is a finite number.")
        measured[str(name)] = np.array(coded.values, np.float64)[coded.codes]
    return measured
