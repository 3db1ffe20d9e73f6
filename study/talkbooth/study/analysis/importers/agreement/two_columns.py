"""A table with a person's label and a judge's for each case."""

import dataclasses
from collections.abc import Sequence

from talkbooth.ranking.agreement import statistics, verdicts
from talkbooth.ranking.agreement.results import Agreement, Likeness, Rater
from talkbooth.ranking.pairwise.vote_table import Columns, Sides
from talkbooth.study.analysis.importers.cells import NOTHING, name_key, read_each
from talkbooth.study.analysis.importers.votes import ColumnOptions
from talkbooth.study.analysis.importers.votes.labels import read_label
from talkbooth.study.analysis.importers.votes.layout import (
    clustering_columns,
    find_layout,
    listed,
    named_column,
    names_two_models,
)
from talkbooth.study.analysis.importers.votes.measures import read_measures
from talkbooth.study.analysis.importers.votes.votes import read_models, rows_with_models, simulated_rows
from talkbooth.study.analysis.votes import errors_in
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import Table

_WHAT = ("", "_label", "_vote", "_winner", "_verdict", "_choice", "_preference", "_answer")
_HUMAN = [who + what for who in ("human", "humans", "people", "gold") for what in _WHAT]
_JUDGE = [who + what for who in ("judge", "llm", "llm_judge", "model_judge", "ai", "gpt") for what in _WHAT]
_JUDGE += [f"model{what}" for what in _WHAT[1:]]
NAMES = (*_HUMAN, *_JUDGE)

_OUTCOMES = {"model_a", "model_b", "tie"}
_SAME = {"both_bad": "tie", "true": "yes", "false": "no"}
_MOST_LABELS = 50


def find(
    table: Table, columns: Sequence[str], human: str | None, judge: str | None
) -> tuple[str, str] | None:
    """None if nothing speaks of two columns of labels. In a vote file, `judge` may just say who voted."""
    found = {
        flag: [named_column(table, given, flag)] if given else [x for x in columns if x in usual]
        for flag, given, usual in (("--human", human, _HUMAN), ("--judge", judge, _JUDGE))
    }
    if not found["--human"] and not judge:
        return None
    for flag, names in found.items():
        if len(names) != 1:
            raise StudyError(
                f"{table.path}: say with {flag} which of {listed(table, names or columns)} holds those labels."
            )
    if found["--human"] == found["--judge"]:
        raise StudyError("--human and --judge name the same column. Give each its own.")
    return found["--human"][0], found["--judge"][0]


def read(
    table: Table, columns: Sequence[str], human: str, judge: str, choices: ColumnOptions, *, rehearsal: bool
) -> Agreement:
    warnings = list(table.notes)
    table, simulated = simulated_rows(table, rehearsal, warnings)
    rest = [column for column in columns if column not in (human, judge)]
    layout = None
    if choices.model_a or names_two_models(rest):
        sides = ColumnOptions(
            model_a=choices.model_a, model_b=choices.model_b, no_participant=True, no_item=True
        )
        layout = find_layout(table, dataclasses.replace(sides, winner=human))
        table = rows_with_models(table, layout, warnings)
    filled = [
        row
        for row, cells in enumerate(zip(table.column(human), table.column(judge), strict=True))
        if NOTHING.isdisjoint(map(str.casefold, cells))
    ]
    missing = sum(cell.casefold() in NOTHING for cell in table.column(judge))
    if lacking := len(table) - len(filled):
        warnings.append(f"Rows left out, as a label is empty, NA or none: {lacking:,}.")
    table = table.only(filled)
    models = read_models(table, layout, warnings) if layout else None
    ours, theirs = _labels(table, (human, judge), models, choices)
    who, what = (
        [name_key(cell) or None for cell in table.column(column)] if column else None
        for column in clustering_columns(table, choices, [x for x in table.columns if x not in rest])
    )
    if not who and not what:
        warnings.append(
            "No column says who labelled or which item it was, so the rows are taken as independent."
        )
    match = statistics.match(ours, theirs, (who, what))
    if match is None:
        raise StudyError(" ".join([f"{table.path} has no row with both labels.", *warnings]))
    on_pairs = _OUTCOMES.issuperset(ours)
    people = Rater(name="People", labelled_by="simulation" if simulated else "human", labels=len(ours))
    model = Rater(
        name=table.header(judge), labelled_by="model", labels=len(theirs), missing=missing, votes=match
    )
    alike = None
    if layout and models and on_pairs:
        a, b = models
        lengths = read_measures(table, layout, choices)[0].get("length")
        voters = [name for name in who if name] if who and all(who) else None
        votes = Columns(model_a=a, model_b=b, winner=ours, participant=voters, item=what)
        people = _ranked(table, people, votes, lengths)
        model = _ranked(table, model, dataclasses.replace(votes, winner=theirs), lengths)
        alike = statistics.rank_correlation(*(verdicts.comparable(each.scores) for each in (people, model)))
    return Agreement(
        simulated=simulated,
        people=people,
        judges=(model,),
        rank_correlations=(Likeness(model.name, "arena", "overall", alike),) if alike else (),
        warnings=tuple(warnings),
    )


def _ranked(table: Table, rater: Rater, votes: Columns, lengths: Sides | None) -> Rater:
    with errors_in(table.path):
        return dataclasses.replace(rater, bias=verdicts.bias(votes, lengths), scores=votes.ranking().models)


def _labels(
    table: Table, columns: tuple[str, str], models: list[list[str]] | None, choices: ColumnOptions
) -> list[list[str]]:
    """One spelling of each. Two columns that count in different words are refused, as they would seem to disagree."""
    found = []
    for column in columns:
        cells = table.column(column)
        labels = read_each(cells, lambda cell: _SAME.get(word := read_label(cell, choices), word))
        if models:
            for row, (cell, a, b) in enumerate(zip(cells, *models, strict=True)):
                named = {name_key(a): "model_a", name_key(b): "model_b"}
                labels[row] = (
                    labels[row] if labels[row] in _OUTCOMES else named.get(name_key(cell), labels[row])
                )
        found.append(labels)
    sided = any(sum(label in _OUTCOMES for label in labels) > 0.9 * len(labels) for labels in found)
    for column, labels in zip(columns, found, strict=True):
        odd = next((row for row, label in enumerate(labels) if label not in _OUTCOMES), None)
        if sided and odd is not None:
            raise StudyError(
                f"{table.where(odd)}: {table.header(column)!r} is {table.column(column)[odd][:60]!r}. Correct it "
                "to model_a, model_b or tie, or give the file's own labels with --a-wins, --b-wins and --tie."
            )
    ours, theirs = (set(labels) - {"tie"} for labels in found)
    if len(ours | theirs) > _MOST_LABELS:
        raise StudyError(
            f"{table.path}: {listed(table, columns)} hold {len(ours | theirs):,} different values, and kappa needs "
            "a few labels that repeat. Name other columns with --human and --judge."
        )
    if ours.isdisjoint(theirs) and max(len(ours), len(theirs)) > 1 and ours and theirs:
        raise StudyError(
            f"{table.path}: {listed(table, columns)} share no label: one has {min(ours)[:40]!r} and the other "
            f"{min(theirs)[:40]!r}. Write both in the same words."
        )
    return found
