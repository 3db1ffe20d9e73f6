"""A study's judges against its participants."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import duckdb

from talkbooth.ranking.agreement import statistics, verdicts
from talkbooth.ranking.agreement.results import Agreement, Likeness, Protocols, Rater, RubricScore
from talkbooth.ranking.pairwise.vote_table import Columns
from talkbooth.study.analysis.reading.counting import log_unblinding
from talkbooth.study.analysis.reading.rows import StudyRecord, read_record
from talkbooth.study.analysis.reading.study_reader import open_reader
from talkbooth.study.base.errors import StudyError

_FEW = 5


class _Vote(NamedTuple):
    """`a` and `b` are dialogues. A judge's has a `session` only where the questions were a participant's own."""

    a: str
    b: str
    system_a: str
    system_b: str
    winner: str
    session: str | None
    item: str | None
    length_a: int
    length_b: int


class _Answer(NamedTuple):
    dialogue: str
    question: str
    level: str
    system: str
    value: int
    session: str | None
    item: str | None


# Length is in characters, of all that the vote was about.
_DIALOGUES = """
SELECT session, trial, attempt, side, dialogue,
    if(last_turn_only, length(text), sum(length(text)) OVER so_far)::INTEGER
FROM dialogues d JOIN responses USING (session, trial, attempt, side)
WINDOW so_far AS (PARTITION BY session, trial, side ORDER BY d.turn)
"""
_VERDICTS = """
SELECT judge, fingerprint, dialogue_a, dialogue_b, question, level, winner, value FROM verdicts
WHERE simulated = ? ORDER BY min(judged_at) OVER (PARTITION BY judge, fingerprint), 3, 4, 5
"""


def of_study(folder: Path, *, rehearsal: bool = False, judge: str | None = None) -> Agreement:
    """On the real sessions, which is logged as unblinding, or else the simulated ones. The two never mix."""
    with open_reader(folder, simulated=rehearsal or None) as study:
        record = read_record(study)
        found = agreement_in(study.db, record, judge)
    folder, simulated, warnings = record.folder, record.simulated, list(record.damage)
    if found.people is None:
        raise StudyError(
            f"{folder} has no {'simulated' if simulated else 'real'} votes or ratings that count. "
            f"{'Rehearse it' if simulated else 'Run it, or add --rehearsal for the simulated ones'}."
        )
    if not found.judges:
        flag = " --rehearsal" if simulated else ""
        warnings.append(f'No model has judged these trials yet: talkbooth judge "{folder}"{flag}')
    if not simulated:
        warnings += log_unblinding(folder, len(record.counted_votes))
    return dataclasses.replace(found, warnings=(*warnings, *found.warnings))


def agreement_in(db: duckdb.DuckDBPyConnection, record: StudyRecord, judge: str | None = None) -> Agreement:
    """It holds standings, so the caller logs the unblinding or codes the record's names.

    A verdict counts while its trial does.
    """
    simulated, sides = record.simulated, {row[:4]: row[4:] for row in db.execute(_DIALOGUES).fetchall()}
    votes = [
        _Vote(a[0], b[0], x.model_a, x.model_b, x.winner, x.place.session, x.place.item, a[1], b[1])
        for x in sorted(record.counted_votes, key=lambda x: x.key)
        if (a := sides.get((*x.key, "a"))) and (b := sides.get((*x.key, "b")))
    ]
    rated = [
        _Answer(a[0], x.question, x.level, x.system, x.value, x.place.session, x.place.item)
        for x in sorted(record.counted_ratings, key=lambda x: (x.key[:2], x.question))
        if (a := sides.get((*x.key, "a")))
    ]
    if not votes and not rated:
        return Agreement(simulated=simulated)
    answers = [each for each in rated if each.level != "scale"]
    people = _rater("Simulated people" if simulated else "People", votes, _columns(votes), answers)
    people = dataclasses.replace(people, labelled_by="simulation" if simulated else "human")
    judges, likenesses, protocols = [], [], _protocols(people, votes, answers)
    for name, given in _by_judge(db.execute(_VERDICTS, [simulated]).fetchall(), judge).items():
        rater, alike, own = _judge(name, given, votes, rated)
        judges.append(rater)
        likenesses += alike
        protocols += own
    return Agreement(
        simulated=simulated,
        people=people,
        judges=tuple(judges),
        rank_correlations=tuple(likenesses),
        protocols=tuple(protocols),
        warnings=tuple(_warnings(judges, votes, rated, simulated)),
    )


def _by_judge(rows: list[Any], wanted: str | None) -> dict[str, list[Any]]:
    """A judge whose weights, prompt or decoding changed is told apart by its fingerprint."""
    versions = Counter(name for name, _ in {row[:2] for row in rows})
    found = defaultdict(list)
    for name, fingerprint, *rest in rows:
        found[name if versions[name] == 1 else f"{name}@{fingerprint[:8]}"].append(rest)
    if wanted is None:
        return found
    chosen = {
        name: given
        for name, given in found.items()
        if wanted.casefold() in (name.casefold(), name.casefold().rpartition("@")[0])
    }
    if not chosen:
        raise StudyError(f"There are no verdicts by {wanted!r}. Judges so far: {', '.join(found) or 'none'}.")
    return chosen


def _judge(
    name: str, given: list[Any], votes: list[_Vote], rated: list[_Answer]
) -> tuple[Rater, list[Likeness], list[Protocols]]:
    pairs = {(a, b): winner for a, b, _, _, winner, _ in given if b}
    # Each pair once, however many people voted on it.
    distinct = {
        frozenset(vote[:2]): vote._replace(session=None if vote.item else vote.session) for vote in votes
    }
    whole = [
        vote for vote in distinct.values() if pairs.get((vote.a, vote.b)) and pairs.get((vote.b, vote.a))
    ]
    both = [each._replace(winner=pairs[each.a, each.b]) for vote in whole for each in (vote, _swapped(vote))]
    about = {each.dialogue: (each.system, each.session, each.item) for each in rated}
    about |= {each.a: (each.system_a, each.session, each.item) for x in votes for each in (x, _swapped(x))}
    marks = [row for row in given if not row[1] and row[0] in about]
    answers = [
        _Answer(a, question, level, about[a][0], value, None if about[a][2] else about[a][1], about[a][2])
        for a, _, question, level, _, value in marks
        if value is not None
    ]

    def verdict(vote: _Vote) -> str:
        return verdicts.settled(pairs[vote.a, vote.b], pairs[vote.b, vote.a])

    shared = [vote for vote in votes if pairs.get((vote.a, vote.b)) and pairs.get((vote.b, vote.a))]
    values = {each[:2]: each.value for each in answers}
    asked = [each for each in rated if each[:2] in values]
    rater = _rater(name, both, _judges_columns(both), answers)
    rater = dataclasses.replace(
        rater,
        missing=sum(not winner for key, winner in pairs.items() if frozenset(key) in distinct)
        + len(marks)
        - len(answers),
        orders=verdicts.orders(
            [(pairs[x.a, x.b], pairs[x.b, x.a]) for x in whole], [_judges_columns(whole).item]
        ),
        votes=statistics.match(
            [verdicts.plain(x.winner) for x in shared], [*map(verdict, shared)], _ways(shared)
        ),
        criteria=statistics.match(
            [("no", "yes")[each.value] for each in asked],
            [("no", "yes")[values[each[:2]]] for each in asked],
            _ways(asked),
        ),
    )
    # Both sides' scores come from the same cases, so that a judge which has not finished is not held to more.
    orders = {
        "arena": (verdicts.comparable(_columns(shared).ranking().models), verdicts.comparable(rater.scores)),
        "rubric": (_means(asked), _means([each._replace(value=values[each[:2]]) for each in asked])),
    }
    alike = [
        Likeness(name, protocol, "overall", found)
        for protocol, scores in orders.items()
        if (found := statistics.rank_correlation(*scores))
    ]
    return rater, alike, _protocols(rater, [vote._replace(winner=verdict(vote)) for vote in whole], answers)


def _rater(name: str, votes: list[_Vote], columns: Columns, answers: list[_Answer]) -> Rater:
    return Rater(
        name=name,
        labelled_by="model",
        labels=len(votes) + len(answers),
        bias=verdicts.bias(columns, ([x.length_a for x in votes], [x.length_b for x in votes])),
        scores=columns.ranking().models,
        rubric_scores=_rubric_scores(answers),
    )


def _protocols(rater: Rater, votes: list[_Vote], answers: list[_Answer]) -> list[Protocols]:
    arena, rubric = verdicts.comparable(rater.scores), {x.system: x.value for x in rater.rubric_scores}
    met = defaultdict(list)
    for each in answers:
        met[each.dialogue].append(100 * each.value)
    scored = [(x, fmean(met[x.a]) - fmean(met[x.b])) for x in votes if x.a in met and x.b in met]
    apart = [(vote, gap) for vote, gap in scored if gap and verdicts.plain(vote.winner) != "tie"]
    found = Protocols(
        evaluator=rater.name,
        score="overall",
        correlation=statistics.rank_correlation(arena, rubric),
        by_gap=statistics.systems_by_gap(arena, rubric),
        by_vote=statistics.bands(
            [abs(gap) for _, gap in apart],
            [(gap > 0) == (vote.winner == "model_a") for vote, gap in apart],
            _ways([vote for vote, _ in apart]),
        ),
    )
    return [found] if found.by_gap or found.by_vote else []


def _rubric_scores(answers: list[_Answer]) -> tuple[RubricScore, ...]:
    scores = []
    for system in _means(answers):
        own = [each for each in answers if each.system == system]
        if met := statistics.share([bool(each.value) for each in own], _ways(own)):
            scores.append(RubricScore(system, 100 * met.value, 100 * met.low, 100 * met.high))
    return tuple(sorted(scores, key=lambda each: -each.value))


def _means(answers: Sequence[_Answer]) -> Mapping[str, float]:
    systems = sorted({each.system for each in answers})
    return {name: fmean(each.value for each in answers if each.system == name) for name in systems}


def _swapped(vote: _Vote) -> _Vote:
    a, b, system_a, system_b, winner, session, item, length_a, length_b = vote
    return _Vote(b, a, system_b, system_a, winner, session, item, length_b, length_a)


def _ways(cases: Sequence[_Vote] | Sequence[_Answer]) -> statistics.Ways:
    return [[each.session for each in cases], [each.item for each in cases]]


def _columns(votes: Sequence[_Vote]) -> Columns:
    return Columns.of((x.system_a, x.system_b, x.winner, x.session or "", x.item) for x in votes)


def _judges_columns(votes: Sequence[_Vote]) -> Columns:
    """Clustered by where the questions came from. With one source only, a pair's two orders still go together."""
    sources = [vote.item or vote.session for vote in votes]
    clusters = sources if len(set(sources)) > 1 else [min(vote[:2]) + max(vote[:2]) for vote in votes]
    return dataclasses.replace(_columns(votes), participant=None, item=clusters)


def _warnings(
    judges: list[Rater], votes: list[_Vote], rated: list[_Answer], simulated: bool
) -> Iterator[str]:
    if simulated and judges:
        yield "The votes are simulated, so agreement with them says nothing. A judge's biases are its own."
    people = len({each.session for each in votes} | {each.session for each in rated})
    if people == 1:
        yield "There is one participant, so the intervals speak of that person alone."
    elif people < _FEW:
        yield f"There are only {people} participants, so the intervals are rough."
    for judge in judges:
        if judge.missing:
            yield f"{judge.name} failed to give {judge.missing:,} of its verdicts. They are left out."
        if judge.votes and (rest := len(votes) - judge.votes.agreement.total):
            yield f"Votes whose pair {judge.name} has not judged in both orders: {rest:,}."
