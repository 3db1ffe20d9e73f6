"""Judges against people, where both gave votes on pairs of dialogues or answers about single ones."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from talkbooth.ranking.agreement import statistics, verdicts
from talkbooth.ranking.agreement.results import Agreement, Likeness, Protocols, Rater, RubricScore
from talkbooth.ranking.pairwise.vote_table import Columns


class DialogueVote(NamedTuple):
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


class DialogueAnswer(NamedTuple):
    dialogue: str
    question: str
    level: str
    system: str
    value: int
    session: str | None
    item: str | None


def compare_judges(
    votes: list[DialogueVote], rated: list[DialogueAnswer], given: Mapping[str, list[Any]], *, simulated: bool
) -> Agreement:
    """Each judge's rows are dialogue A, dialogue B or None, question, level, winner and value."""
    answers = [each for each in rated if each.level != "scale"]
    people = _rater("Simulated people" if simulated else "People", votes, _columns(votes), answers)
    judged = [_judge(name, own, votes, rated) for name, own in given.items()]
    return Agreement(
        simulated=simulated,
        people=dataclasses.replace(people, labelled_by="simulation" if simulated else "human"),
        judges=tuple(rater for rater, _, _ in judged),
        rank_correlations=tuple(x for _, alike, _ in judged for x in alike),
        protocols=(*_protocols(people, votes, answers), *(x for _, _, own in judged for x in own)),
    )


def _judge(
    name: str, given: list[Any], votes: list[DialogueVote], rated: list[DialogueAnswer]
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
        DialogueAnswer(
            a, question, level, about[a][0], value, None if about[a][2] else about[a][1], about[a][2]
        )
        for a, _, question, level, _, value in marks
        if value is not None
    ]

    def verdict(vote: DialogueVote) -> str:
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


def _rater(name: str, votes: list[DialogueVote], columns: Columns, answers: list[DialogueAnswer]) -> Rater:
    return Rater(
        name=name,
        labelled_by="model",
        labels=len(votes) + len(answers),
        bias=verdicts.bias(columns, ([x.length_a for x in votes], [x.length_b for x in votes])),
        scores=columns.ranking().models,
        rubric_scores=_rubric_scores(answers),
    )


def _protocols(rater: Rater, votes: list[DialogueVote], answers: list[DialogueAnswer]) -> list[Protocols]:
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


def _rubric_scores(answers: list[DialogueAnswer]) -> tuple[RubricScore, ...]:
    scores = []
    for system in _means(answers):
        own = [each for each in answers if each.system == system]
        if met := statistics.share([bool(each.value) for each in own], _ways(own)):
            scores.append(RubricScore(system, 100 * met.value, 100 * met.low, 100 * met.high))
    return tuple(sorted(scores, key=lambda each: -each.value))


def _means(answers: Sequence[DialogueAnswer]) -> Mapping[str, float]:
    systems = sorted({each.system for each in answers})
    return {name: fmean(each.value for each in answers if each.system == name) for name in systems}


def _swapped(vote: DialogueVote) -> DialogueVote:
    a, b, system_a, system_b, winner, session, item, length_a, length_b = vote
    return DialogueVote(b, a, system_b, system_a, winner, session, item, length_b, length_a)


def _ways(cases: Sequence[DialogueVote] | Sequence[DialogueAnswer]) -> statistics.Ways:
    return [[each.session for each in cases], [each.item for each in cases]]


def _columns(votes: Sequence[DialogueVote]) -> Columns:
    return Columns.of((x.system_a, x.system_b, x.winner, x.session or "", x.item) for x in votes)


def _judges_columns(votes: Sequence[DialogueVote]) -> Columns:
    """Clustered by where the questions came from. With one source only, a pair's two orders still go together."""
    sources = [vote.item or vote.session for vote in votes]
    clusters = sources if len(set(sources)) > 1 else [min(vote[:2]) + max(vote[:2]) for vote in votes]
    return dataclasses.replace(_columns(votes), participant=None, item=clusters)
