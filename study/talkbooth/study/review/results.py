"""All of a study's judged trials from one quick reading, and the standings among any part of them."""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from talkbooth.inference.hardware.placement import default_threads
from talkbooth.study.analysis.labels import Labeller, Place, Values, parts, telling
from talkbooth.study.analysis.standings import Standings
from talkbooth.study.analysis.study_ratings import Rated, Rating, read_ratings
from talkbooth.study.analysis.study_votes import log_unblinding
from talkbooth.study.analysis.versions import read_versions, versions_ranked_apart
from talkbooth.study.analysis.votes import Columns
from talkbooth.study.design.schedule import derive_seed
from talkbooth.study.design.settings import Settings
from talkbooth.study.opening import open_folder
from talkbooth.study.record import database, events, ledger
from talkbooth.study.record.ingest import damage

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

VERSIONS = "An amendment changed one system or more, so each version has its own code and is ranked apart."

_VOTED = """
SELECT session, trial, attempt, participant, block, item, task, dimension, scenario, capability,
    model_a, model_b, winner, question, reason_text, left_out
FROM votes WHERE simulated = $simulated
"""
_RATED = """
SELECT DISTINCT ON (session, trial) session, trial, attempt, r.participant, r.block, r.item, r.task, r.dimension,
    r.scenario, r.capability, system, NULL, NULL, coalesce(corrected_transcript, transcript), NULL, left_out
FROM ratings r JOIN attempts USING (session, trial, attempt) WHERE r.simulated = $simulated
ORDER BY session, trial, attempt DESC
"""
_SESSIONS = """
SELECT session, simulated, kind, site, settings FROM sessions ORDER BY station NULLS FIRST, sequence, started_at
"""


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
    """While `coded`, no system's name is in any of this but the keys of `names`."""

    folder: Path
    simulated: bool
    coded: bool
    has_both: bool
    """The study has simulated sessions and others."""
    names: Mapping[str, str]
    settings: Settings | None
    trials: Sequence[Trial]
    ratings: Sequence[Rating]
    labeller: Labeller
    labels: Mapping[str, Values]
    warnings: tuple[str, ...]

    @property
    def filters(self) -> dict[str, list[str]]:
        """Each label that parts the trials, with its values. An empty one is for those that have none."""
        return {by: list(parts(self.folder, by, self.labels[by])) for by in telling(self.labels)}

    def name_of(self, system: str) -> str:
        return self.names.get(system, "Unknown system") if self.coded else system

    def only(self, by: str | None, value: str) -> Sequence[Trial]:
        if by is None:
            return self.trials
        return [
            trial for trial, own in zip(self.trials, self.labels[by], strict=True) if value in (own or ("",))
        ]

    def standings(self, trials: Sequence[Trial]) -> Standings:
        votes = [each for each in trials if each.winner and not each.left_out]
        ranking = Columns(
            model_a=[each.system_a for each in votes],
            model_b=[each.system_b or "" for each in votes],
            winner=[each.winner or "" for each in votes],
            participant=[each.place.session for each in votes],
            item=[self.labeller.item_key(each.place) for each in votes],
        ).ranking()
        chosen = {(each.place.session, each.place.trial) for each in trials}
        rows = [x for x in self.ratings if not x.left_out and (x.place.session, x.place.trial) in chosen]
        items = [self.labeller.item_key(row.place) for row in rows]
        rated = Rated(path=self.folder, rows=rows, items=items, labels={}, left_out=())
        return Standings(ranking, rated.score() if rows else None, bool(votes))

    @property
    def counts(self) -> tuple[int, int]:
        """The votes and the ratings that count."""
        votes = sum(bool(each.winner and not each.left_out) for each in self.trials)
        return votes, sum(not each.left_out for each in self.ratings)


def read_results(folder: Path, simulated: bool | None = None) -> Results:
    """By default the real sessions, unless there are only simulated ones.

    Real names are coded, unless an unblinding of at least as many votes is in the log. A look at coded
    standings is logged too, since it could still decide when a study stops.
    """
    folder = open_folder(folder)
    with database.reading(folder) as db:
        # No session is running while someone looks at results.
        db.execute(f"SET threads = {default_threads()}")
        sessions = db.execute(_SESSIONS).fetchall()
        kinds = {bool(row[1]) for row in sessions}
        simulated = kinds == {True} if simulated is None else simulated
        rates = bool(db.execute("SELECT 1 FROM internal.events WHERE type = 'rated' LIMIT 1").fetchall())
        ratings = read_ratings(db, simulated=simulated) if rates else []
        trials = _trials(db, {row[0]: row[3] for row in sessions}, simulated=simulated, rates=rates)
        answers = {
            row[:2]: row[2] for row in db.execute("SELECT session, question, answer FROM answers").fetchall()
        }
        warnings, versions = damage(db), read_versions(db, simulated=simulated)
    parse = functools.cache(json.loads)
    labeller = Labeller(folder, {row[0]: parse(row[4]) for row in sessions}, answers)
    settings = Settings.model_validate_json(sessions[-1][4]) if sessions else None
    systems = {name for each in trials for name in (each.system_a, each.system_b) if name}
    results = Results(
        folder=folder,
        simulated=simulated,
        coded=False,
        has_both=len(kinds) > 1,
        names=_codes(systems, settings),
        settings=settings,
        trials=trials,
        ratings=ratings,
        labeller=labeller,
        labels=labeller.labels([each.place for each in trials], None, warnings),
        warnings=(),
    )
    ranked = (name for x in trials if not x.left_out for name in (x.system_a, x.system_b) if name)
    cautions = versions_ranked_apart(ranked, versions)
    if simulated or not _is_blind(results):
        return dataclasses.replace(results, warnings=(*warnings, *cautions))
    code = results.names
    return dataclasses.replace(
        results,
        coded=True,
        trials=[
            x._replace(system_a=code[x.system_a], system_b=x.system_b and code[x.system_b]) for x in trials
        ],
        ratings=[each._replace(system=code[each.system]) for each in ratings],
        warnings=(*warnings, *[VERSIONS] * bool(cautions)),
    )


def unblind(results: Results) -> None:
    log_unblinding(results.folder, *results.counts)


def _trials(
    db: duckdb.DuckDBPyConnection, sites: Mapping[str, Any], *, simulated: bool, rates: bool
) -> list[Trial]:
    """In the order of `sites`, which has each session's."""
    coded = db.execute("SELECT session, trial, attempt, codes, labelled_by FROM reason_codes").fetchall()
    codes = {row[:3]: (tuple(row[3]), row[4]) for row in coded}
    trials = []
    for query in (_VOTED, *[_RATED] * rates):
        for row in db.execute(query, {"simulated": simulated}).fetchall():
            session, trial, attempt, participant, block, item, task, *labels = row[:10]
            a, b, winner, question, reason, left_out = row[10:]
            place = Place(session, trial, block, item, task, sites[session], *labels)
            own, coder = codes.get((session, trial, attempt), ((), None))
            trials.append(
                Trial(place, attempt, participant, a, b, winner, question, reason, left_out, own, coder)
            )
    order = {session: number for number, session in enumerate(sites)}
    return sorted(trials, key=lambda each: (order[each.place.session], each.place.trial, each.attempt))


def _codes(systems: Iterable[str], settings: Settings | None) -> dict[str, str]:
    """Systems that have had no trial yet get theirs too, so that no code moves when they do."""
    seed, planned = (settings.seed, [spec.name for spec in settings.systems]) if settings else (0, [])
    shuffled = sorted({*systems, *planned}, key=lambda name: derive_seed(seed, "code", name))
    return {
        name: f"System {CODES[place % len(CODES)]}" + f" {place // len(CODES) + 1}" * (place >= len(CODES))
        for place, name in enumerate(shuffled)
    }


def _is_blind(results: Results) -> bool:
    """Logs this look, unless one at the same votes and ratings is in the log."""
    folder, (votes, ratings) = results.folder, results.counts
    unblindings = ledger.entries(folder, events.Unblinded)
    blind = not any(each.votes >= votes and each.ratings >= ratings for each in unblindings)
    looks: Sequence[events.Looked | events.Unblinded] = (
        ledger.entries(folder, events.Looked) if blind else unblindings
    )
    if (votes or ratings) and not any((each.votes, each.ratings) == (votes, ratings) for each in looks):
        # An archived study may be read-only, and this shows nothing that its log does not allow.
        with contextlib.suppress(OSError):
            kind = events.Looked if blind else events.Unblinded
            ledger.log(folder, kind(author=ledger.author(), votes=votes, ratings=ratings))
    return blind
