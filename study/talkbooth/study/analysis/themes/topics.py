"""Topics among the questions. `talkbooth topics --json` prints these fields: add, never rename."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import silhouette_score

from talkbooth.inference.runtime.embedding import DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER
from talkbooth.ranking import Ranking
from talkbooth.ranking.scores import Floats, Ints
from talkbooth.study.analysis.consent_scope import Scope
from talkbooth.study.analysis.votes import Columns
from talkbooth.study.base.errors import StudyError
from talkbooth.study.record.stored_marks import language_of

# Gives a row of length 1 for each text.
Embed = Callable[[Sequence[str]], Floats]

FEWEST_QUESTIONS = 6
_MOST_TOPICS = 10
_QUESTIONS_PER_TOPIC = 3
_SHOWN = 3
_LOOSE = 0.1
_MOST_COMPARED = 2000

# A dialogue is one question: all that was asked in it, up to the vote.
_JUDGED = """
SELECT session, string_agg(transcript, ' ' ORDER BY turn), bool_or(quotes OR j.item IS NOT NULL),
    any_value((settings -> 'blocks' -> (j.block - 1) ->> 'items') || '/' || j.item), model_a, model_b, winner
FROM (
    SELECT session, trial, attempt, block, item, model_a, model_b, winner FROM votes WHERE left_out IS NULL
    UNION SELECT session, trial, attempt, block, item, NULL, NULL, NULL FROM ratings WHERE left_out IS NULL
) j JOIN people USING (session)
JOIN (
    SELECT session, trial, attempt AS spoken_in, turn, coalesce(corrected_transcript, transcript) AS transcript
    FROM attempts WHERE status = 'voted' AND trim(transcript) != ''
) USING (session, trial)
WHERE spoken_in <= attempt
GROUP BY session, trial, attempt, model_a, model_b, winner ORDER BY session, trial, attempt
"""


class AskedQuestion(NamedTuple):
    """It has no systems and no winner if it was rated."""

    session: str
    text: str
    quotable: bool
    item: str | None
    model_a: str
    model_b: str
    winner: str | None


@dataclass(frozen=True, kw_only=True)
class Topic:
    """`words` and `examples` come only from questions that may be quoted."""

    number: int
    words: tuple[str, ...]
    examples: tuple[str, ...]
    questions: int
    share: float
    participants: int
    ranking: Ranking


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


def questions_in(scope: Scope) -> list[AskedQuestion]:
    """Those behind the votes and ratings that count."""
    return [AskedQuestion(*row) for row in scope.rows(_JUDGED)]


def find_topics(
    questions: Sequence[AskedQuestion], embed: Embed, *, count: int | None = None, seed: int = 0
) -> Topics:
    """k-means on the different questions, with the `count` of topics, or else the one that parts them best."""
    texts = sorted({each.text for each in questions})
    if len(texts) < FEWEST_QUESTIONS:
        raise StudyError(
            f"Topics take {FEWEST_QUESTIONS} different questions that count, and there are {len(texts)}."
        )
    vectors = embed(texts)
    # Texts that differ only in case get one vector.
    most = len(np.unique(vectors.round(6), axis=0)) - 1
    if most < (count or 2):
        raise StudyError(f"These questions allow {most} topics at most." + " Lower --count." * (most > 1))
    sizes = [count] if count else range(2, min(_MOST_TOPICS, len(texts) // _QUESTIONS_PER_TOPIC, most) + 1)
    silhouette, clusters = max((_cluster(vectors, size, seed) for size in sizes), key=lambda fit: fit[0])
    place = {text: row for row, text in enumerate(texts)}
    groups = [[x for x in questions if clusters[place[x.text]] == cluster] for cluster in np.unique(clusters)]
    groups.sort(key=lambda group: (-len(group), min(each.text for each in group)))
    topics = []
    for number, (group, words) in enumerate(zip(groups, _telling_words(groups), strict=True), start=1):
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
                ranking=_ranking([each for each in group if each.winner]),
            )
        )
    loose = ["The topics overlap much, so another seed or count may cut them differently."] * (
        silhouette < _LOOSE
    )
    return Topics(
        questions=len(questions), silhouette=silhouette, topics=tuple(topics), warnings=tuple(loose)
    )


def _cluster(vectors: Floats, size: int, seed: int) -> tuple[float, Ints]:
    clusters = KMeans(size, n_init=10, random_state=seed).fit_predict(vectors)
    sample = _MOST_COMPARED if len(vectors) > _MOST_COMPARED else None
    return float(
        silhouette_score(vectors, clusters, metric="cosine", sample_size=sample, random_state=seed)
    ), clusters


def _telling_words(groups: Sequence[Sequence[AskedQuestion]]) -> list[tuple[str, ...]]:
    """For each topic, the words that are common in it and rare in the others."""
    documents = [" ".join(sorted({each.text for each in group if each.quotable})) for group in groups]
    counter = CountVectorizer(stop_words="english", token_pattern=r"\b[^\W\d_]{3,}\b")
    if not any(map(counter.build_analyzer(), documents)):
        return [()] * len(groups)
    counts = counter.fit_transform(documents).toarray()
    weights, words = counts**2 / counts.sum(axis=0), counter.get_feature_names_out()
    return [
        tuple(str(words[x]) for x in np.argsort(-row, kind="stable")[:_SHOWN] if row[x]) for row in weights
    ]


def _ranking(votes: Sequence[AskedQuestion]) -> Ranking:
    return Columns(
        model_a=[each.model_a for each in votes],
        model_b=[each.model_b for each in votes],
        winner=[each.winner or "" for each in votes],
        participant=[each.session for each in votes],
        item=[each.item for each in votes],
    ).ranking()
