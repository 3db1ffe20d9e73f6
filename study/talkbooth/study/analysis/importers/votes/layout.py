"""Telling which of a vote file's columns hold what."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import Table, normalise

_SIDES = (
    *(
        (f"{noun}{joint}{a}", f"{noun}{joint}{b}")
        for noun in ("model", "system", "condition")
        for joint in ("_", "")
        for a, b in ("ab", "12")
    ),
    ("left", "right"),
    ("left_model", "right_model"),
    ("model_left", "model_right"),
)
# In order of preference. The last pair more often holds the replies themselves.
_WINNER_FIRST = (
    *(
        (form.format(won), form.format(lost))
        for form in ("{}_model", "model_{}", "{}_system", "{}_model_name")
        for won, lost in (("chosen", "rejected"), ("winner", "loser"), ("winning", "losing"))
    ),
    ("winner", "loser"),
    ("chosen", "rejected"),
)
# A sentence, a line break, a structure, or an answer that is no name.
_NO_NAME = re.compile(
    r".*[.?!。？！]|.*\n.*|[\[{].*|.{100,}|(\S+\s+){5}.*|yes|no|true|false|[-\d.,]+", re.I | re.S
)
_WINNERS = ("winner", "preference", "preferred", "label", "outcome", "choice", "vote", "is_a_selected")
# Too short to mark a row as the header.
_PAPERS_WINNER = "y"
# Taken only in a file with none of the above.
_CHOSEN = ("chosen_model", "winner_model", "winning_model", "chosen")
_PARTICIPANTS = (
    *(
        role + suffix
        for role in (
            "participant",
            "judge",
            "worker",
            "observer",
            "user",
            "rater",
            "annotator",
            "voter",
            "listener",
        )
        for suffix in ("", "_id", "id")
    ),
    "subject_id",
    "username",
)
_ITEMS = (
    "item",
    *(
        f"{noun}_id"
        for noun in ("item", "question", "prompt", "data", "sample", "stimulus", "utterance", "task")
    ),
    "stimulus",
    "scene",
)
# Taken, in this order, only in a file with none of the above.
_ITEM_TEXTS = ("prompt", "question", "task")
_COUNTS = ("count", "counts", "n_votes", "num_votes")
_MAYBE_COUNTS = ("n", "votes", "weight", "frequency", "freq")
_TIES = ("ties", "tie", "draws", "n_ties", "winner_tie")
_BOTH_BAD = ("both_bad", "bothbad")
_KNOWN = (*(side for sides in (*_SIDES, *_WINNER_FIRST) for side in sides), *_WINNERS, *_PARTICIPANTS)

_HOW_TO_NAME = (
    "Name them model_a, model_b and winner, or say which they are with --model-a, --model-b and --winner."
)


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """What the user says about a vote file, each named after its flag. The rest is worked out."""

    model_a: str | None = None
    model_b: str | None = None
    winner: str | None = None
    participant: str | None = None
    no_participant: bool = False
    item: str | None = None
    no_item: bool = False
    count: str | None = None
    a_wins: Sequence[str] | None = None
    b_wins: Sequence[str] | None = None
    tie: Sequence[str] | None = None
    by_name: bool = False
    length: tuple[str, str] | None = None
    latency: tuple[str, str] | None = None

    def labels(self) -> list[tuple[str, str]]:
        """Each label that a flag explains, with its outcome."""
        given = {"model_a": self.a_wins, "model_b": self.b_wins, "tie": self.tie}
        return [(label, outcome) for outcome, labels in given.items() for label in labels or ()]

    def named(self) -> list[str]:
        """The columns that flags give a role."""
        given = (self.model_a, self.model_b, self.winner, self.participant, self.item, self.count)
        return [normalise(column) for column in given if column]

    def expected(self) -> list[str]:
        """The column names that mark a row as the header."""
        return [*_KNOWN, *_COUNTS, *_TIES, "simulated", "left_out", *self.named()]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Normalised column names. A file has either a `winner` column or `tallies`, a column per outcome."""

    model_a: str
    model_b: str
    winner: str | None
    tallies: tuple[tuple[str, str], ...]
    participant: str | None
    item: str | None
    count: str | None
    warnings: tuple[str, ...]

    @property
    def in_usual_order(self) -> bool:
        """Whether model A is the one that other columns would call a, 1 or left."""
        return (self.model_a, self.model_b) in _SIDES

    @property
    def winner_first(self) -> bool:
        """Whether model A is the one that won, whichever side it was on."""
        return self.winner == self.model_a or (self.model_a, self.model_b) in _WINNER_FIRST

    def describe(self, table: Table) -> str:
        words = {"model_a": "A's wins", "model_b": "B's wins", "tie": "ties", "both_bad": "both bad"}
        roles = [("model A", self.model_a), ("model B", self.model_b), ("winner", self.winner)]
        roles += [(words[outcome], column) for outcome, column in self.tallies]
        roles += [("participant", self.participant), ("item", self.item), ("count", self.count)]
        return ", ".join(f"{role} = {table.header(column)!r}" for role, column in roles if column)


def find_layout(table: Table, choices: ColumnOptions) -> Layout:
    """Raises StudyError, naming the flag to use, where a column is missing or two could be meant."""
    _check_flags(choices)
    model_a, model_b = _sides(table, choices)
    taken = [model_a, model_b, *choices.named()]
    tallies = () if choices.winner else _tallies(table, model_a, model_b)
    winner = _pick(table, choices.winner, (*_WINNERS, _PAPERS_WINNER), "--winner", taken)
    if not winner and not tallies:
        chosen = (column for column in _CHOSEN if column in table.columns and column not in taken)
        winner = model_a if (model_a, model_b) in _WINNER_FIRST else next(chosen, None)
    if tallies and winner:
        raise StudyError(
            f"{table.path} has both counts of wins and a column {table.header(winner)!r}. "
            f"Delete one, or use --winner {table.header(winner)!r} if each row is one vote."
        )
    if not tallies and not winner:
        raise StudyError(
            f"{table.path} has no column that says who won. "
            f"Its columns are: {listed(table, table.columns)}. "
            "Name it winner, or say which it is with --winner."
        )
    if tallies and (choices.count or choices.a_wins or choices.tie or choices.by_name):
        raise StudyError(f"{table.path} holds counts of wins. Leave out --count and the flags for labels.")

    participant, item = clustering_columns(table, choices, taken)
    count = None if tallies else _pick(table, choices.count, _COUNTS, "--count", taken)
    warnings = [
        f"Each row was taken as one vote. If {table.header(column)!r} counts votes, add --count {column}."
        for column in _MAYBE_COUNTS
        if column in table.columns and column not in taken and not (count or tallies)
    ]
    warnings += [
        f"{table.header(column)!r} was not used. If it marks ties, write tie as the winner in those rows."
        for column in (*_TIES, "is_tie", "tied", "draw")
        if column in table.columns and column not in taken and not tallies
    ]
    return Layout(
        model_a=model_a,
        model_b=model_b,
        winner=winner,
        tallies=tallies,
        participant=participant,
        item=item,
        count=count,
        warnings=tuple(warnings),
    )


def names_two_models(columns: Sequence[str]) -> bool:
    return any(set(sides) <= set(columns) for sides in (*_SIDES, *_WINNER_FIRST))


def clustering_columns(
    table: Table, choices: ColumnOptions, taken: list[str]
) -> tuple[str | None, str | None]:
    """The columns that say who voted and on which item."""
    participant = None
    if not choices.no_participant:
        participant = _pick(table, choices.participant, _PARTICIPANTS, "--participant", taken)
    item = None
    if not choices.no_item:
        item = _pick(table, choices.item, _ITEMS, "--item", taken)
        item = item or next((x for x in _ITEM_TEXTS if x in table.columns and x not in taken), None)
    return participant, item


def _check_flags(choices: ColumnOptions) -> None:
    if (choices.model_a is None) != (choices.model_b is None):
        raise StudyError("Give both --model-a and --model-b, or neither.")
    if (choices.a_wins is None) != (choices.b_wins is None):
        raise StudyError("Give both --a-wins and --b-wins, or neither.")
    if choices.a_wins is not None and choices.by_name:
        raise StudyError("Give either --by-name, or --a-wins and --b-wins.")
    if choices.participant and choices.no_participant:
        raise StudyError("Give either --participant or --no-participant.")
    if choices.item and choices.no_item:
        raise StudyError("Give either --item or --no-item.")
    columns = choices.named()
    if len(set(columns)) < len(columns) and not choices.by_name:
        raise StudyError("Two flags name the same column. Give each its own.")


def _sides(table: Table, choices: ColumnOptions) -> tuple[str, str]:
    if choices.model_a is not None and choices.model_b is not None:
        return named_column(table, choices.model_a, "--model-a"), named_column(
            table, choices.model_b, "--model-b"
        )
    present = set(table.columns)
    found = [sides for sides in _SIDES if present.issuperset(sides)]
    if len(found) > 1:
        places = " or in ".join(listed(table, sides) for sides in found)
        raise StudyError(
            f"{table.path}: the models could be in {places}. Choose with --model-a and --model-b."
        )
    if found:
        return found[0]
    if sides := next((sides for sides in _WINNER_FIRST if present.issuperset(sides)), None):
        if sides == _WINNER_FIRST[-1] and not _hold_names(table, sides):
            raise StudyError(
                f"{table.path}: {listed(table, sides)} seem to hold replies, and ranking needs the models' names. "
                "Add the columns chosen_model and rejected_model. If they do hold names, add "
                "--model-a chosen --model-b rejected."
            )
        return sides
    raise StudyError(
        f"{table.path} has no columns for the two models and the winner. "
        f"Its columns are: {listed(table, table.columns)}. {_HOW_TO_NAME}"
    )


def _hold_names(table: Table, sides: tuple[str, str]) -> bool:
    """Names are short, and come again under other questions. Replies are sentences, or answer just one."""
    item = next((column for column in (*_ITEMS, *_ITEM_TEXTS) if column in table.columns), None)
    questions: Sequence[object] = range(len(table))
    if item and len(set(table.column(item))) > 1:
        questions = table.column(item)
    asked = defaultdict(set)
    for side in sides:
        for name, question in zip(table.column(side), questions, strict=True):
            asked[name].add(question)
    asked.pop("", None)
    unlike = sum(bool(_NO_NAME.fullmatch(name[:100])) for name in asked)
    return 2 * unlike < len(asked) and sum(map(len, asked.values())) >= 1.5 * len(asked)


def _tallies(table: Table, model_a: str, model_b: str) -> tuple[tuple[str, str], ...]:
    sides = dict.fromkeys([(model_a, model_b), ("a", "b"), ("1", "2")])
    pairs = [
        (form.format(a), form.format(b)) for form in ("wins_{}", "{}_wins", "winner_{}") for a, b in sides
    ]
    found = [pair for pair in pairs if set(pair) <= set(table.columns)]
    if not found:
        return ()
    ties = [column for column in table.columns if column in _TIES]
    both_bad = [column for column in table.columns if column in _BOTH_BAD]
    # Dropping ties would change every score, so a column that may hold them is never passed over.
    doubtful = [
        column
        for column in table.columns
        if {"tie", "ties", "tied", "draw", "draws", "bothbad", "equal"} & set(column.split("_"))
        and column not in (*ties, *both_bad)
        and not {"rate", "share", "pct", "percent", "which"} & set(column.split("_"))
    ]
    if len(found) > 1 or len(ties) > 1 or len(both_bad) > 1 or doubtful:
        columns = [*(column for pair in found for column in pair), *ties, *both_bad, *doubtful]
        raise StudyError(
            f"{table.path}: it is not clear which of {listed(table, columns)} to add up. Keep one column "
            "each named wins_a, wins_b and ties, and both_bad if those votes are not already among the ties."
        )
    wins = (("model_a", found[0][0]), ("model_b", found[0][1]))
    return (*wins, *(("tie", column) for column in ties), *(("both_bad", column) for column in both_bad))


def _pick(table: Table, chosen: str | None, usual: Sequence[str], flag: str, taken: list[str]) -> str | None:
    """The column chosen, or the one with a usual name. The first usual name is ours, and beats the others."""
    if chosen is not None:
        return named_column(table, chosen, flag)
    found = [column for column in usual if column in table.columns and column not in taken]
    if len(found) > 1 and found[0] != usual[0]:
        raise StudyError(
            f"{table.path}: the {usual[0]} could be any of {listed(table, found)}. Choose with {flag}."
        )
    return found[0] if found else None


def named_column(table: Table, chosen: str, flag: str) -> str:
    if normalise(chosen) not in table.columns:
        raise StudyError(
            f"{table.path} has no column {chosen!r} for {flag}. It has: {listed(table, table.columns)}."
        )
    return normalise(chosen)


def listed(table: Table, columns: Sequence[str]) -> str:
    shown = ", ".join(repr(table.header(column)[:40]) for column in columns[:20])
    return (shown or "none") + (" and more" if len(columns) > 20 else "")
