"""A study's ratings, and what they come to."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from talkbooth.ranking.ratings.consistency import Consistency
from talkbooth.ranking.ratings.results import RatingScores, RubricScores
from talkbooth.ranking.ratings.scores import rubric_scores, scale_scores
from talkbooth.study.analysis.failures import FailureRate, failure_caution, leads_of, rates_of, weighed
from talkbooth.study.analysis.findings import RatedPart, RatedSplit, Ratings, TrialsLeftOut
from talkbooth.study.analysis.labels import AttemptKey, Place, Values, having, parts
from talkbooth.study.base.wording import listed


class Rating(NamedTuple):
    """`said` is a checksum of a stored response, which may have been made again during the study.

    With `failed`, nobody gave this answer: it stands for a failure. A questionnaire's score has its `bottom`.
    """

    place: Place
    attempt: int
    system: str
    question: str
    level: str
    text: str
    value: float
    top: float
    left_out: str | None
    said: str | None
    bottom: float | None = None
    failed: bool = False

    @property
    def lowest(self) -> float:
        return int(self.level == "scale") if self.bottom is None else self.bottom

    @property
    def key(self) -> AttemptKey:
        return self.place.session, self.place.trial, self.attempt


class Lapse(NamedTuple):
    """A vote or a rating, given or not, before which some of its `systems` `failed`. `first` did so first."""

    place: Place
    ballot: int
    systems: tuple[str, ...]
    first: tuple[str, ...]
    failed: tuple[str, ...]


def with_failures(ratings: Sequence[Rating], lapses: Sequence[Lapse]) -> list[Rating]:
    """Each failed trial gets the lowest answer to all that was asked in it, or else in the trial most like it."""
    likenesses: tuple[Callable[[Place], object], ...] = (
        lambda place: (place.session, place.trial),
        lambda place: (place.amendment, place.block, place.item),
        lambda place: (place.amendment, place.block),
        lambda place: place.block,
    )
    trials: dict[object, list[Rating]] = defaultdict(list)
    for row in ratings:
        trials[row.place.session, row.place.trial, row.system].append(row)
    fullest = sorted(trials.values(), key=len)
    asked = [{like(rows[0].place): rows for rows in fullest} for like in likenesses]
    for place, system in ((lapse.place, system) for lapse in lapses for system in lapse.failed):
        alike = (own.get(like(place)) for like, own in zip(likenesses, asked, strict=True))
        trials[place.session, place.trial, system] = [
            row._replace(place=place, system=system, value=row.lowest, said=None, failed=True)
            for row in next(filter(None, alike), ())
        ]
    return [row for rows in trials.values() for row in rows]


def count_left_out(rows: Sequence[Rating], descriptions: Mapping[str, str]) -> tuple[TrialsLeftOut, ...]:
    trials = defaultdict(set)
    for row in rows:
        if row.left_out:
            trials[row.left_out].add((row.place, row.attempt))
    return tuple(TrialsLeftOut(x, descriptions.get(x, x), len(trials[x])) for x in sorted(trials))


@dataclass(frozen=True, kw_only=True)
class CountedRatings:
    """The ratings that count, in the order given, with each one's item and labels.

    `losses` are the same with the lowest answers for each trial that failed, if any did.
    """

    path: Path
    rows: Sequence[Rating]
    items: Sequence[str | None]
    labels: Mapping[str, Values]
    left_out: tuple[TrialsLeftOut, ...] = ()
    losses: "CountedRatings | None" = None
    subscales: tuple[Consistency, ...] = ()

    def part(self, by: str, value: str) -> "CountedRatings":
        chosen = having(self.labels[by], value)
        return CountedRatings(
            path=self.path,
            rows=[self.rows[at] for at in chosen],
            items=[self.items[at] for at in chosen],
            labels={},
            losses=self.losses and self.losses.part(by, value),
        )

    def score(self, by: Sequence[str] = ()) -> Ratings:
        scales, rubric, failures = self._weighed(whole=True)
        measures = {each.name: each for each in scales} | ({"the rubric": rubric.overall} if rubric else {})
        warnings = [
            *failure_caution(failures, "means"),
            *(x for each in measures.values() for x in each.warnings),
            *self._rewordings(),
        ]
        return Ratings(
            answers=len(self.rows),
            trials=len({(row.place.session, row.place.trial) for row in self.rows}),
            participants=len({row.place.session for row in self.rows}),
            scales=scales,
            subscales=self.subscales,
            rubric=rubric,
            splits=tuple(map(self._split, by if self.rows else ())),
            left_out=self.left_out,
            failures=failures,
            verdict=_verdict(measures),
            warnings=tuple(dict.fromkeys(warnings)),
        )

    def _split(self, by: str) -> RatedSplit:
        found = []
        for value in parts(self.path, by, self.labels[by]):
            scales, rubric, failures = self.part(by, value)._weighed(whole=False)
            found.append(RatedPart(value, scales, rubric.overall if rubric else None, failures))
        return RatedSplit(by, tuple(found))

    def _weighed(
        self, *, whole: bool
    ) -> tuple[tuple[RatingScores, ...], RubricScores | None, tuple[FailureRate, ...]]:
        """The scores, with verdicts that claim only what holds with failures counted too."""
        trials = {(x.place.session, x.place.trial, x.system): x for x in (self.losses or self).rows}.values()
        rates = rates_of(([x.system], [x.system] if x.failed else []) for x in trials)
        scales, rubric = self._scores(whole=whole)
        if not self.losses or not any(each.failed for each in rates):
            return scales, rubric, rates
        lost_scales, lost = self.losses._scores(whole=whole)

        def weigh(own: Sequence[RatingScores], others: Sequence[RatingScores]) -> tuple[RatingScores, ...]:
            leads, found = {each.name: leads_of(each.differences) for each in others}, []
            for each in own:
                usual = leads_of(each.differences)
                verdict, contested = weighed(each.verdict, usual, leads.get(each.name, []), rates)
                found.append(dataclasses.replace(each, verdict=verdict, contested=contested))
            return tuple(found)

        if rubric and lost:
            rubric = RubricScores(
                overall=weigh([rubric.overall], [lost.overall])[0],
                levels=weigh(rubric.levels, lost.levels),
                dimensions=weigh(rubric.dimensions, lost.dimensions),
            )
        return weigh(scales, lost_scales), rubric, rates

    def _scores(self, *, whole: bool) -> tuple[tuple[RatingScores, ...], RubricScores | None]:
        chosen = range(len(self.rows))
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
            bottom=[row.lowest for row in rows],
        )
        on_criteria = [at for at in chosen if self.rows[at].level != "scale"]
        rows = [self.rows[at] for at in on_criteria]
        return scales, rubric_scores(
            [row.system for row in rows],
            [row.question for row in rows],
            [int(row.value) for row in rows],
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


def _verdict(measures: Mapping[str, RatingScores]) -> str:
    if not measures:
        return "No ratings count yet."
    by_verdict = defaultdict(list)
    for name, scores in measures.items():
        by_verdict[scores.verdict].append(name)
    if len(by_verdict) == 1:
        ((verdict, names),) = by_verdict.items()
        return f"On {listed(names) if len(names) < 3 else 'every measure'}: {verdict}"
    contested = [name for name, each in measures.items() if each.contested]
    apart = [name for name, each in measures.items() if len(leads_of(each.differences)) > len(each.contested)]
    if not apart and not contested:
        return "The systems cannot be separated on any measure."
    if not contested and len(by_verdict) == 2 and max(len(each.systems) for each in measures.values()) == 2:
        return " ".join(f"On {listed(names)}: {verdict}" for verdict, names in by_verdict.items())
    rest = [name for name in measures if name not in (*apart, *contested)]
    said = (
        ("Some systems differ on {}.", apart),
        ("On {}, a difference shows with failures left out, and not with them counted as losses.", contested),
        ("The systems cannot be separated on {}.", rest),
    )
    return " ".join(words.format(listed(names)) for words, names in said if names)
