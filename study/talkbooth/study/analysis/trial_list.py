"""All of a study's judged trials from one quick reading, and the standings among any part of them."""

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from talkbooth.study.analysis.counted_ratings import Rating
from talkbooth.study.analysis.findings import Standings
from talkbooth.study.analysis.labels import Place, Values, having, parts, telling
from talkbooth.study.analysis.reading.counting import log_unblinding, votes_of
from talkbooth.study.analysis.reading.rows import StudyRecord, Vote, read_record
from talkbooth.study.analysis.reading.study_reader import open_reader
from talkbooth.study.analysis.standings import standings_of
from talkbooth.study.analysis.votes import Votes
from talkbooth.study.design.schedule import derive_seed
from talkbooth.study.design.settings import Settings
from talkbooth.study.design.study_file import settings_in
from talkbooth.study.record import events, study_log

# Not letters or numbers, which the sides and the study file's places have.
CODES = (
    "Amber",
    "Cobalt",
    "Coral",
    "Indigo",
    "Ivory",
    "Jade",
    "Lilac",
    "Ochre",
    "Olive",
    "Ruby",
    "Slate",
    "Teal",
)


class Trial(NamedTuple):
    """One vote, or one rated trial, which has no B and no winner."""

    place: Place
    attempt: int
    participant: str
    system_a: str
    system_b: str | None
    winner: str | None
    question: str | None
    reason: str | None
    left_out: str | None
    codes: tuple[str, ...]
    coded_by: str | None


@dataclass(frozen=True)
class Results:
    """While `coded`, no trial and no standings hold a system's name. `names` gives each one's code."""

    folder: Path
    simulated: bool
    coded: bool
    has_both: bool
    """The study has simulated sessions and others."""
    names: Mapping[str, str]
    settings: Settings | None
    trials: Sequence[Trial]
    labels: Mapping[str, Values]
    """Of the trials."""
    record: StudyRecord

    @property
    def filters(self) -> dict[str, list[str]]:
        """Each label that parts the trials, with its values. An empty one is for those that have none."""
        return {by: list(parts(self.folder, by, self.labels[by])) for by in telling(self.labels)}

    def only(self, by: str | None, value: str) -> Sequence[Trial]:
        return self.trials if by is None else [self.trials[row] for row in having(self.labels[by], value)]

    def standings(self, by: str | None = None, value: str = "") -> Standings:
        return standings_of(self._votes if by is None else self._votes.part(by, value))

    @functools.cached_property
    def _votes(self) -> Votes:
        return votes_of(self.record, None)

    @property
    def counts(self) -> tuple[int, int]:
        """The votes and the ratings that count."""
        return len(self.record.counted_votes), len(self.record.counted_ratings)


def read_results(folder: Path, simulated: bool | None = None) -> Results:
    """By default the real sessions, unless there are only simulated ones.

    Real names are coded, unless an unblinding of at least as many votes is in the log. A look at coded
    standings is logged too, since it could still decide when a study stops.
    """
    with open_reader(folder, simulated=simulated, unasked=True, pilots=True) as study:
        record = read_record(study)
    folder, trials = record.folder, _trials(record)
    latest = record.periods[-1].setup.settings if record.periods else None
    settings = Settings.model_validate(latest) if latest else settings_in(folder)
    results = Results(
        folder=folder,
        simulated=record.simulated,
        coded=False,
        has_both=len({each.simulated for each in record.sessions.values()}) > 1,
        names=_codes(record.systems, settings.seed if settings else 0),
        settings=settings,
        trials=trials,
        labels=record.labeller.labels([each.place for each in trials], None, []),
        record=record,
    )
    if record.simulated or not _is_blind(results):
        return results
    code = results.names
    coded = [x._replace(system_a=code[x.system_a], system_b=x.system_b and code[x.system_b]) for x in trials]
    return dataclasses.replace(results, coded=True, trials=coded, record=record.with_codes(code))


def unblind(results: Results) -> None:
    log_unblinding(results.folder, *results.counts)


def _trials(record: StudyRecord) -> list[Trial]:
    """In the order of the sessions."""
    voted = {x.key[:2] for x in record.votes}
    # A trial's own ratings say more of it than a questionnaire's scores do.
    in_order = sorted(record.ratings, key=lambda x: (x.attempt, x.bottom is None))
    rated = {x.key[:2]: x for x in in_order if x.key[:2] not in voted}

    def trial(row: Vote | Rating, *given: Any) -> Trial:
        who, (codes, coder) = (
            record.sessions[row.place.session].participant,
            record.codes.get(row.key, ((), None)),
        )
        return Trial._make([row.place, row.attempt, who, *given, row.left_out, codes, coder])

    def question(vote: Vote) -> str | None:
        """A hands-free trial has no one question, so it is all that the participant said to either side."""
        if vote.question is not None:
            return vote.question
        said = (record.questions.get((*vote.key[:2], x), (None, False)) for x in range(1, vote.attempt + 1))
        return " ".join(text for text, judged in said if text and judged) or None

    trials = [trial(x, x.model_a, x.model_b, x.winner, question(x), x.reason) for x in record.votes]
    trials += [trial(x, x.system, None, None, record.questions[x.key][0], None) for x in rated.values()]
    order = {session: number for number, session in enumerate(record.sessions)}
    return sorted(trials, key=lambda each: (order[each.place.session], each.place.trial, each.attempt))


def _codes(systems: Iterable[str], seed: int) -> dict[str, str]:
    shuffled = sorted(systems, key=lambda name: derive_seed(seed, "code", name))
    numbered = (f"{code} {number}" for number in itertools.count(2) for code in CODES)
    return {
        name: f"System {code}" for name, code in zip(shuffled, itertools.chain(CODES, numbered), strict=False)
    }


def _is_blind(results: Results) -> bool:
    """Logs this look, unless one at the same votes and ratings is in the log."""
    folder, (votes, ratings) = results.folder, results.counts
    unblindings = study_log.entries(folder, events.Unblinded)
    blind = not any(each.votes >= votes and each.ratings >= ratings for each in unblindings)
    looks: Sequence[events.Looked | events.Unblinded] = (
        study_log.entries(folder, events.Looked) if blind else unblindings
    )
    if (votes or ratings) and not any((each.votes, each.ratings) == (votes, ratings) for each in looks):
        # An archived study may be read-only, and this shows nothing that its log does not allow.
        with contextlib.suppress(OSError):
            kind = events.Looked if blind else events.Unblinded
            study_log.log(folder, kind(author=study_log.author(), votes=votes, ratings=ratings))
    return blind
