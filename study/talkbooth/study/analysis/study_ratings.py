"""A study's ratings, and what they come to."""

import dataclasses
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import duckdb

from talkbooth.study.analysis.findings import RatedPart, RatedSplit, Ratings, TrialsLeftOut
from talkbooth.study.analysis.labels import Labeller, Place, Values, parts
from talkbooth.study.analysis.ratings import RubricScores, Scores, rubric_scores, scale_scores

# How long a free conversation ran is an outcome, so only an item's turns are a label.
_ROWS = """
SELECT r.session, r.trial, block, item, task, site, dimension, scenario, capability,
    if(item IS NULL, NULL, if(turn > 1, '1 to ' || turn, '1')),
    attempt, system, question, level, text, value, top, left_out, said
FROM ratings r JOIN sessions USING (session) LEFT JOIN (
    SELECT session, trial, md5(string_agg(concat(text, audio), '|' ORDER BY attempt)) AS said
    FROM internal.replies WHERE stored AND status != 'void' GROUP BY ALL
) USING (session, trial)
WHERE r.simulated = $simulated ORDER BY rated_at, session, trial
"""


class Rating(NamedTuple):
    """`said` is a checksum of a stored response, which may have been made again during the study."""

    place: Place
    attempt: int
    system: str
    question: str
    level: str
    text: str
    value: int
    top: int
    left_out: str | None
    said: str | None


def read_ratings(db: duckdb.DuckDBPyConnection, *, simulated: bool) -> list[Rating]:
    size = len(dataclasses.fields(Place))
    rows = db.execute(_ROWS, {"simulated": simulated}).fetchall()
    return [Rating(Place(*row[:size]), *row[size:]) for row in rows]


def score_sessions(
    db: duckdb.DuckDBPyConnection, sessions: Set[str], *, simulated: bool
) -> tuple[tuple[Scores, ...], RubricScores | None]:
    """The scales and the rubric, from some of the participants."""
    rows = [
        x for x in read_ratings(db, simulated=simulated) if x.place.session in sessions and not x.left_out
    ]
    stored = db.execute("SELECT session, settings FROM sessions").fetchall()
    labeller = Labeller(Path(), {session: json.loads(text) for session, text in stored}, {})
    items = [labeller.item_key(row.place) for row in rows]
    found = Rated(path=Path(), rows=rows, items=items, labels={}, left_out=()).score()
    return found.scales, found.rubric


def count_left_out(rows: Sequence[Rating], descriptions: Mapping[str, str]) -> tuple[TrialsLeftOut, ...]:
    trials = defaultdict(set)
    for row in rows:
        if row.left_out:
            trials[row.left_out].add((row.place, row.attempt))
    return tuple(TrialsLeftOut(x, descriptions.get(x, x), len(trials[x])) for x in sorted(trials))


@dataclass(frozen=True, kw_only=True)
class Rated:
    """The ratings that count, in the order given, with each one's item and labels."""

    path: Path
    rows: Sequence[Rating]
    items: Sequence[str | None]
    labels: Mapping[str, Values]
    left_out: tuple[TrialsLeftOut, ...]

    def score(self, by: Sequence[str] = ()) -> Ratings:
        scales, rubric = self._scores(range(len(self.rows)))
        measures = {each.name: each for each in scales} | ({"the rubric": rubric.overall} if rubric else {})
        warnings = [*(x for each in measures.values() for x in each.warnings), *self._rewordings()]
        return Ratings(
            answers=len(self.rows),
            trials=len({(row.place.session, row.place.trial) for row in self.rows}),
            participants=len({row.place.session for row in self.rows}),
            scales=scales,
            rubric=rubric,
            splits=tuple(map(self._split, by if self.rows else ())),
            left_out=self.left_out,
            verdict=_verdict(measures),
            warnings=tuple(dict.fromkeys(warnings)),
        )

    def _split(self, by: str) -> RatedSplit:
        found = []
        for value, chosen in parts(self.path, by, self.labels[by]).items():
            scales, rubric = self._scores(chosen, whole=False)
            found.append(RatedPart(value, scales, rubric.overall if rubric else None))
        return RatedSplit(by, tuple(found))

    def _scores(
        self, chosen: Sequence[int], *, whole: bool = True
    ) -> tuple[tuple[Scores, ...], RubricScores | None]:
        on_scales = [at for at in chosen if self.rows[at].level == "scale"]
        rows = [self.rows[at] for at in on_scales]
        scales = scale_scores(
            [row.system for row in rows],
            [row.question for row in rows],
            [row.value for row in rows],
            [row.top for row in rows],
            rater=[row.place.session for row in rows],
            item=[self.items[at] for at in on_scales],
            response=[row.said for row in rows],
            text=[row.text for row in rows],
        )
        on_criteria = [at for at in chosen if self.rows[at].level != "scale"]
        rows = [self.rows[at] for at in on_criteria]
        return scales, rubric_scores(
            [row.system for row in rows],
            [row.question for row in rows],
            [row.value for row in rows],
            rater=[row.place.session for row in rows],
            item=[self.items[at] for at in on_criteria],
            level=[row.level for row in rows] if whole else None,
            dimension=[row.place.dimension for row in rows] if whole else None,
            trial=[row.place.trial for row in rows],
            response=[row.said for row in rows],
        )

    def _rewordings(self) -> Iterator[str]:
        words = defaultdict(set)
        for row in self.rows:
            if row.level == "scale":
                words[row.question, row.top].add(row.text)
        for name in (name for (name, _), texts in words.items() if len(texts) > 1):
            yield f"The scale {name} was reworded during the study, and its answers are taken together."


def _verdict(measures: Mapping[str, Scores]) -> str:
    if not measures:
        return "No ratings count yet."
    by_verdict = defaultdict(list)
    for name, scores in measures.items():
        by_verdict[scores.verdict].append(name)
    if len(by_verdict) == 1:
        ((verdict, names),) = by_verdict.items()
        return f"On {_listed(names) if len(names) < 3 else 'every measure'}: {verdict}"
    apart = [name for name, each in measures.items() if any(gap.separated for gap in each.differences)]
    if not apart:
        return "The systems cannot be separated on any measure."
    if len(by_verdict) == 2 and max(len(each.systems) for each in measures.values()) == 2:
        return " ".join(f"On {_listed(names)}: {verdict}" for verdict, names in by_verdict.items())
    rest = [name for name in measures if name not in apart]
    return (
        f"Some systems differ on {_listed(apart)}."
        + f" They cannot be separated on {_listed(rest)}." * bool(rest)
    )


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
