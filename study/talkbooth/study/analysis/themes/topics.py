"""Topics among the questions. `talkbooth topics --json` prints these fields: add, never rename."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from talkbooth.inference.runtime.embedding import DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER
from talkbooth.ranking.arrays import Floats
from talkbooth.ranking.pairwise.vote_table import Columns
from talkbooth.ranking.topics import best_clusters, telling_words
from talkbooth.study.analysis.failures import FailureRate, leads_of, unweighed
from talkbooth.study.analysis.findings import WeighedRanking
from talkbooth.study.analysis.reading.counting import votes_of
from talkbooth.study.analysis.reading.rows import StudyRecord
from talkbooth.study.base.errors import StudyError
from talkbooth.study.record.stored_marks import language_of

# Gives a row of length 1 for each text.
Embed = Callable[[Sequence[str]], Floats]

FEWEST_QUESTIONS = 6
_SHOWN = 3
_LOOSE = 0.1


class AskedQuestion(NamedTuple):
    """It has no systems and no winner if it was rated."""

    session: str
    text: str
    quotable: bool
    item: str | None
    model_a: str
    model_b: str
    winner: str


@dataclass(frozen=True, kw_only=True)
class Topic:
    """`words` and `examples` come only from questions that may be quoted."""

    number: int
    words: tuple[str, ...]
    examples: tuple[str, ...]
    questions: int
    share: float
    participants: int
    ranking: WeighedRanking


@dataclass(frozen=True, kw_only=True)
class Topics:
    """The largest first. `silhouette` is near 0 if the topics overlap, and near 1 if they lie far apart."""

    questions: int
    silhouette: float
    topics: tuple[Topic, ...]
    warnings: tuple[str, ...]


def embedder_for(folder: Path) -> str:
    """The model that can read a study's language."""
    return DEFAULT_EMBEDDER if language_of(folder) == "en" else MULTILINGUAL_EMBEDDER


def questions_in(record: StudyRecord) -> list[AskedQuestion]:
    """Those behind the votes and ratings that count. A dialogue is one question: all that was asked up to the vote."""
    turns = defaultdict(list)
    for (session, trial, attempt), (text, judged) in record.questions.items():
        if judged and text and text.strip(" "):
            turns[session, trial].append((attempt, text))
    judgements = {x.key: (x.place, "", "", "") for x in record.counted_ratings}
    judgements |= {x.key: (x.place, x.model_a, x.model_b, x.winner) for x in record.counted_votes}
    questions = []
    for (session, trial, last), (place, a, b, winner) in sorted(judgements.items()):
        if text := " ".join(text for attempt, text in turns[session, trial] if attempt <= last):
            item = record.labeller.item_key(place)
            questions.append(
                AskedQuestion(session, text, bool(item) or session in record.quotable, item, a, b, winner)
            )
    return questions


def topics_of(record: StudyRecord, embed: Embed, *, count: int | None = None, seed: int = 0) -> Topics:
    failures = votes_of(record).rank().failures
    return find_topics(questions_in(record), embed, count=count, seed=seed, failures=failures)


def find_topics(
    questions: Sequence[AskedQuestion],
    embed: Embed,
    *,
    count: int | None = None,
    seed: int = 0,
    failures: Sequence[FailureRate] = (),
) -> Topics:
    """k-means on the different questions, with the `count` of topics, or else the one that parts them best.

    `failures` are the whole study's, as a trial that failed has no topic.
    """
    texts = sorted({each.text for each in questions})
    if len(texts) < FEWEST_QUESTIONS:
        raise StudyError(
            f"Topics take {FEWEST_QUESTIONS} different questions that count, and there are {len(texts)}."
        )
    vectors = embed(texts)
    silhouette, clusters = best_clusters(vectors, count, seed)
    place = {text: row for row, text in enumerate(texts)}
    groups = [[x for x in questions if clusters[place[x.text]] == cluster] for cluster in np.unique(clusters)]
    groups.sort(key=lambda group: (-len(group), min(each.text for each in group)))
    quotable = [" ".join(sorted({each.text for each in group if each.quotable})) for group in groups]
    topics = []
    for number, (group, words) in enumerate(
        zip(groups, telling_words(quotable, _SHOWN), strict=True), start=1
    ):
        centre = vectors[sorted({place[each.text] for each in group})].mean(axis=0)
        shown = sorted({x.text for x in group if x.quotable}, key=lambda x: (-vectors[place[x]] @ centre, x))
        topics.append(
            Topic(
                number=number,
                words=words,
                examples=tuple(shown[:_SHOWN]),
                questions=len(group),
                share=len(group) / len(questions),
                participants=len({each.session for each in group}),
                ranking=_ranking(group, failures),
            )
        )
    loose = "The topics overlap much, so another seed or count may cut them differently."
    warnings = (loose,) if silhouette < _LOOSE else ()
    return Topics(questions=len(questions), silhouette=silhouette, topics=tuple(topics), warnings=warnings)


def _ranking(questions: Sequence[AskedQuestion], failures: Sequence[FailureRate]) -> WeighedRanking:
    ranking = Columns.of(
        (x.model_a, x.model_b, x.winner, x.session, x.item) for x in questions if x.winner
    ).ranking()
    verdict = unweighed(ranking.verdict, leads_of(ranking.differences), failures)
    return WeighedRanking(**vars(replace(ranking, verdict=verdict)), failures=tuple(failures))
