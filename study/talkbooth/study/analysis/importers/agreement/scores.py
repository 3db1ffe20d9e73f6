"""A table of systems' scores by protocol and evaluator, as papers print them."""

import math
from collections import defaultdict
from collections.abc import Sequence

from talkbooth.ranking.agreement import statistics
from talkbooth.ranking.agreement.results import Agreement, Likeness, Protocols
from talkbooth.study.analysis.importers.cells import name_key, names_in
from talkbooth.study.analysis.importers.numbers import is_score, read_numbers
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import Table, is_summary, normalise

_MODEL = ("model", "system", "model_name", "name")
_PROTOCOL = ("protocol", "method")
_EVALUATOR = ("evaluator", "judge", "rater")
_WORDS = {
    **dict.fromkeys(("arena", "arena_score", "arena_style", "pairwise", "elo"), "arena"),
    **dict.fromkeys(("rubric", "rubrics", "rubric_score", "rubrics_based", "rubric_based"), "rubric"),
}
_PEOPLE = ("human", "humans", "people")
NAMES = (*_MODEL, *_PROTOCOL, *_EVALUATOR, *_WORDS)

# Each system's score, by evaluator, protocol and the score's name.
_Scores = dict[tuple[str, str, str], dict[str, float]]


def is_table(columns: Sequence[str]) -> bool:
    wide = {_WORDS.get(column) for column in columns} >= {"arena", "rubric"}
    return bool(_first(columns, _MODEL) and (wide or _first(columns, _PROTOCOL)))


def read(table: Table, columns: Sequence[str]) -> Agreement:
    warnings = list(table.notes)
    models = table.column(_first(columns, _MODEL))
    if totals := sorted(filter(is_summary, set(models))):
        warnings.append(f"Rows that were taken as totals, and left out: {', '.join(totals)}.")
        table = table.only([row for row, model in enumerate(models) if model not in totals])
    scores = _scores(table, columns)
    evaluators = sorted(
        dict.fromkeys(who for who, _, _ in scores), key=lambda who: name_key(who) not in _PEOPLE
    )
    names = sorted(
        dict.fromkeys(name for _, _, name in scores), key=lambda name: normalise(name) != "overall"
    )
    people = [who for who in evaluators[:1] if name_key(who) in _PEOPLE]
    protocols = []
    for who in evaluators:
        for name in names:
            arena, rubric = (scores.get((who, protocol, name), {}) for protocol in ("arena", "rubric"))
            if alone := sorted(arena.keys() ^ rubric.keys()):
                warnings.append(f"{who} has only one of the two scores for: {', '.join(alone)}.")
            if gaps := statistics.systems_by_gap(arena, rubric):
                correlation = statistics.rank_correlation(arena, rubric)
                protocols.append(Protocols(evaluator=who, score=name, correlation=correlation, by_gap=gaps))
    likenesses = [
        Likeness(who, protocol, name, found)
        for who in (evaluators[1:] if people else ())
        for protocol in ("arena", "rubric")
        for name in names
        if (
            found := statistics.rank_correlation(
                *(scores.get((x, protocol, name), {}) for x in (people[0], who))
            )
        )
    ]
    if not protocols and not likenesses:
        raise StudyError(
            f"{table.path} has nothing to compare. It needs two systems with both an arena and a rubric score "
            "from one evaluator, or three with scores from both Human and a judge."
        )
    return Agreement(
        rank_correlations=tuple(likenesses),
        protocols=tuple(protocols),
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _scores(table: Table, columns: Sequence[str]) -> _Scores:
    model, protocol, evaluator = (_first(columns, usual) for usual in (_MODEL, _PROTOCOL, _EVALUATOR))
    if protocol:
        rest = (x for x in columns if x not in (model, protocol, evaluator) and table.header(x))
        scored = [column for column in rest if any(map(is_score, table.column(column)))]
    else:
        scored = [column for column in columns if column in _WORDS]
    if not scored:
        raise StudyError(f"{table.path} has no column of scores.")
    values = read_numbers(table, [table.columns.index(column) for column in scored])
    scores: _Scores = defaultdict(dict)
    systems, evaluators, protocols = (
        names_in(table, table.columns.index(x)) if x else ["The file"] * len(table)
        for x in (model, evaluator, protocol)
    )
    for row, (system, who, given) in enumerate(zip(systems, evaluators, protocols, strict=True)):
        if protocol and normalise(given) not in _WORDS:
            raise StudyError(f"{table.where(row)}: the protocol is {given[:60]!r}. Write arena or rubric.")
        for column, value in zip(scored, values[row], strict=True):
            key = (
                (_WORDS[normalise(given)], table.header(column)) if protocol else (_WORDS[column], "overall")
            )
            if system in scores[who, *key]:
                raise StudyError(
                    f"{table.where(row)}: {who} has given {system!r} this {key[0]} score before. Keep one."
                )
            if not math.isnan(value):
                scores[who, *key][system] = float(value)
    return scores


def _first(columns: Sequence[str], usual: Sequence[str]) -> str:
    return next((name for name in usual if name in columns), "")
