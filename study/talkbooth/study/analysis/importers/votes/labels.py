"""Reading a winner column, whose labels may be sides, codes or the models' own names."""

import operator
import re
from collections.abc import Iterator

from talkbooth.study.analysis.importers.cells import name_key
from talkbooth.study.analysis.importers.votes.layout import ColumnOptions, Layout
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import Table

_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+(e[+-]?\d{1,2})?", re.ASCII)
# As `_word` spells them.
_SIDES = {
    **dict.fromkeys(("modela", "a", "left", "first", "model1", "systema", "responsea"), "model_a"),
    **dict.fromkeys(("modelb", "b", "right", "second", "model2", "systemb", "responseb"), "model_b"),
}
_TIES = {
    **dict.fromkeys(
        ("tie", "tied", "draw", "equal", "same", "aboutthesame", "bothgood", "tiebothgood"), "tie"
    ),
    **dict.fromkeys(("bothbad", "tiebothbad"), "both_bad"),
}
_A_SELECTED = {"1": "model_a", "true": "model_a", "yes": "model_a", "0.5": "tie"}
_A_SELECTED |= dict.fromkeys(("0", "false", "no"), "model_b")
_TALK_ARENA = {"0": "model_a", "1": "model_b", "0.5": "tie"}
_CODES = {"-1", "0", "0.5", "1", "2", "true", "false", "yes", "no"}
_SAY_WHICH = (
    "say what it means, as in --a-wins 1 --b-wins 0 --tie 0.5. A flag can be repeated for several codes"
)

# A label, and the two models in its row.
_Vote = tuple[str, str, str]


def read_winners(table: Table, layout: Layout, column: str, choices: ColumnOptions) -> list[str]:
    """Each row's outcome as `rank` spells it. A label that is unknown or could mean two things is refused."""

    def votes() -> Iterator[_Vote]:
        return zip(
            table.column(column), table.column(layout.model_a), table.column(layout.model_b), strict=True
        )

    distinct = list(dict.fromkeys(votes()))
    words = {label: _word(label) for label in set(table.column(column))}

    def refusal(vote: _Vote, problem: str) -> StudyError:
        label = repr(vote[0][:60]) if vote[0] else "empty"
        return StudyError(
            f"{table.where(operator.indexOf(votes(), vote))}: {table.header(column)!r} is {label}{problem}."
        )

    codes = _known_codes(table, column, choices)
    ties = {word: tie for word, tie in _TIES.items() if word not in (codes or ())}
    ties |= {_word(label): "tie" for label, outcome in choices.labels() if outcome == "tie"}
    sides = codes or _SIDES | {_word(layout.model_a): "model_a", _word(layout.model_b): "model_b"}
    names_only = choices.by_name or column == layout.model_a
    if layout.winner_first and not codes:
        # A label for the second side could only say where the winner stood.
        sides = {word: side for word, side in sides.items() if side == "model_a"}
    outcomes, by_side, by_name = {}, {}, {}
    for vote in distinct:
        word = words[vote[0]]
        named = None if codes else _side_named(vote)
        if word in ties and named:
            raise refusal(vote, ", which is both a tie and a model's name. Rename that model")
        if word in ties:
            outcomes[vote] = ties[word]
            continue
        if named:
            by_name[vote] = named
        if word in sides and not names_only:
            by_side[vote] = sides[word]
        if vote in by_name or vote in by_side:
            continue
        if not vote[0]:
            raise refusal(vote, ". Fill in the vote, or delete the row")
        if layout.winner_first and not codes:
            first = table.header(layout.model_a)
            raise refusal(vote, f", which is no tie. If {first!r} always won, add --winner {first!r}")
        if not codes and not names_only and (word in _CODES or _NUMBER.fullmatch(word)):
            raise refusal(vote, f". Tools disagree on which side such a code stands for, so {_SAY_WHICH}")
        raise refusal(
            vote,
            f", which is not a known outcome for {vote[1]!r} against {vote[2]!r}. Correct it to model_a, "
            "model_b, tie or both_bad, or give the file's own labels with --a-wins, --b-wins and --tie, "
            "each as often as is needed",
        )

    decided = len(distinct) - len(outcomes)
    either = "Use --by-name if winners are given by name; otherwise"
    if by_name and not names_only and all(words[label] in _CODES for label, _, _ in by_name):
        raise refusal(next(iter(by_name)), f", which could be a code or a model. {either} {_SAY_WHICH}")
    # With models called A and B, a label can be read both ways. The file's other rows may settle which.
    readings = [reading for reading in (by_side, by_name) if len(reading) == decided]
    if len(readings) != 1:
        models = {_word(model) for model in {model for vote in distinct for model in vote[1:]}}
        for vote in by_side:
            if words[vote[0]] in models and by_side[vote] != by_name.get(vote):
                raise refusal(
                    vote,
                    f", which could be a side or the model of that name. {either} give the sides' labels, "
                    "as in --a-wins A --b-wins B",
                )
    outcomes |= readings[0] if readings else by_side | by_name
    return list(map(outcomes.__getitem__, votes()))


def _word(label: str) -> str:
    text = name_key(label)
    if _NUMBER.fullmatch(number := re.sub(r"^[-−–]\s*", "-", text)):
        return f"{float(number.replace(',', '.')):z.15g}"
    word = re.sub(r"[\s_()-]+", "", text)
    # (1) and 1- are ways to write a negative number.
    return word if word and not _NUMBER.fullmatch(word) else text


def _side_named(vote: _Vote) -> str | None:
    label, model_a, model_b = map(name_key, vote)
    return "model_a" if label == model_a else "model_b" if label == model_b else None


def _known_codes(table: Table, column: str, choices: ColumnOptions) -> dict[str, str] | None:
    """The meaning of each label, where the user or the layout fixes it."""
    if choices.a_wins is not None and choices.b_wins is not None:
        given = _given(choices)
        return ({"0.5": "tie"} if set(given) == {"0", "1"} else {}) | given
    if choices.by_name:
        return None
    if column == "is_a_selected":
        return _A_SELECTED
    if column == "outcome" and "audio_hash" in table.columns and table.unit == "record":
        return _TALK_ARENA
    return None


def read_label(label: str, choices: ColumnOptions) -> str:
    """The outcome that a label stands for, or else one spelling of the label. No code's side is guessed."""
    word = _word(label)
    return _given(choices).get(word) or _SIDES.get(word) or _TIES.get(word) or word


def _given(choices: ColumnOptions) -> dict[str, str]:
    given: dict[str, str] = {}
    for label, outcome in choices.labels():
        if given.setdefault(_word(label), outcome) != outcome:
            raise StudyError(
                f"--a-wins, --b-wins and --tie each need a different label, and two have {label!r}."
            )
    return given
