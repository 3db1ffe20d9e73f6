"""All that a study's findings are made from, as rows. Reading it logs nothing, and its names can be coded."""

import dataclasses
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from talkbooth.ranking.ratings.consistency import Consistency
from talkbooth.study.analysis import cautions
from talkbooth.study.analysis.counted_conversations import HeldConversation
from talkbooth.study.analysis.counted_ratings import Lapse, Rating
from talkbooth.study.analysis.findings import Trouble
from talkbooth.study.analysis.labels import AttemptKey, Labeller, Place
from talkbooth.study.analysis.reading import questionnaires
from talkbooth.study.analysis.reading.study_reader import StudyReader, open_reader
from talkbooth.study.record.derived import Period

# A station's clock cannot be trusted with the order.
_SESSIONS = """
SELECT session, participant, simulated, site, excluded, station, sequence FROM sessions
ORDER BY station NULLS FIRST, sequence, started_at
"""
_VOTES = """
SELECT session, trial, block, item, task, dimension, scenario, capability, turn,
    attempt, model_a, model_b, winner, left_out, question, reason_text
FROM votes WHERE simulated = ? ORDER BY voted_at, session, trial, attempt
"""
_VOID = "SELECT writer, trial, attempt FROM internal.events WHERE type = 'voided'"
# How long a free conversation ran is an outcome, so only an item's turns are a label.
_RATINGS = """
SELECT session, trial, block, item, task, dimension, scenario, capability,
    if(item IS NULL, NULL, if(turn > 1, '1 to ' || turn, '1')),
    attempt, system, question, level, text, value, top, left_out, said
FROM ratings LEFT JOIN (
    SELECT session, trial, md5(string_agg(concat(text, audio), '|' ORDER BY attempt)) AS said
    FROM internal.replies WHERE stored AND status != 'void' GROUP BY ALL
) USING (session, trial)
WHERE simulated = ? ORDER BY rated_at, session, trial
"""
# Length is in characters, since many scripts do not mark words.
_MEASURES = "SELECT session, trial, attempt, side, length, latency FROM internal.judged_sides"
_FAILURES = "SELECT session, trial, attempt, competitor, cause FROM failures"
# Stored responses that took more than one try. A run in which a system answered nothing tells only of an outage.
_RETRIED = """
WITH tries AS (
    SELECT writer, type, data ->> 'key' AS key, coalesce(data ->> '$.response.system', data ->> 'system') AS system,
        data ->> '$.response.fingerprint' AS fingerprint, (data ->> '$.response.seed')::BIGINT AS seed
    FROM internal.events WHERE type IN ('generated', 'not_generated')
), made AS (FROM tries WHERE type = 'generated')
SELECT session, trial, attempt, competitor, seed FROM responses SEMI JOIN (
    FROM made WHERE key IN (SELECT key FROM tries SEMI JOIN made USING (writer, system) WHERE type = 'not_generated')
) USING (fingerprint, seed)
"""
_TRIALS = """
SELECT session, trial, block, item, task, model_a, model_b FROM internal.assignments
ANTI JOIN (FROM internal.exclusions WHERE excluded) USING (session, trial)
WHERE NOT practice AND system_a IS DISTINCT FROM system_b ORDER BY session, trial
"""
# A stored response was cut once, however many people heard it.
_CUT = """
SELECT session, competitor, reply FROM internal.replies WHERE cut
UNION SELECT session, system, (session, trial, attempt, start_s)::VARCHAR FROM conversation_turns WHERE cut
"""
_QUESTIONS = """
SELECT session, trial, attempt, coalesce(corrected_transcript, transcript, said), status = 'voted' FROM attempts
LEFT JOIN (
    SELECT session, trial, attempt, string_agg(text, ' ' ORDER BY start_s) AS said
    FROM conversation_turns WHERE speaker = 'user' GROUP BY ALL
) USING (session, trial, attempt)
ORDER BY session, trial, turn, attempt
"""
# A pair's conversations have the turn that its vote has.
_CONVERSATIONS = """
SELECT session, trial, block, NULL, task, NULL, NULL, NULL, if(model_b IS NULL, NULL, '1'), system, left_out, cases
FROM conversations JOIN (SELECT session, trial, model_b FROM internal.assignments) USING (session, trial)
LEFT JOIN (
    SELECT session, trial, attempt, list((measure, measured)) AS cases FROM (
        SELECT session, trial, attempt, measure, list(coalesce(value, 'inf') ORDER BY at_s) AS measured
        FROM timing_events GROUP BY ALL
    ) GROUP BY ALL
) USING (session, trial, attempt)
WHERE simulated = ? ORDER BY session, trial, attempt
"""
_CODES = "SELECT session, trial, attempt, codes, labelled_by FROM reason_codes"
_SIMULATED = """
SELECT count(*) FILTER (type = 'voted'), count(*) FILTER (type = 'rated') FROM internal.events
WHERE writer IN (SELECT session FROM sessions WHERE simulated)
"""


class SessionFacts(NamedTuple):
    participant: str
    simulated: bool
    site: str | None
    excluded: bool
    station: str | None
    sequence: int | None


class Vote(NamedTuple):
    """`ballot` tells a trial's votes apart: it counts those before this one that stand."""

    place: Place
    attempt: int
    model_a: str
    model_b: str
    winner: str
    left_out: str | None
    question: str | None = None
    reason: str | None = None
    ballot: int = 0
    void: bool = False

    @property
    def key(self) -> AttemptKey:
        return self.place.session, self.place.trial, self.attempt


@dataclass(frozen=True, kw_only=True)
class StudyRecord:
    """The real sessions with their pilots, or the simulated ones. `sessions` has all, in the order that they ran.

    `questions` has each attempt's words, in the order of the turns, and whether it was judged. `codes` has those of
    each reason, and who gave them. `measures` has each side's length and latency. `quotable` are the sessions that may
    be quoted. `simulated_rows` counts the study's simulated votes and ratings.

    While `coded`, only `periods` and `labeller` hold a system's name.
    """

    folder: Path
    simulated: bool
    sessions: Mapping[str, SessionFacts]
    periods: Sequence[Period]
    labeller: Labeller
    votes: Sequence[Vote]
    ratings: Sequence[Rating]
    subscales: tuple[Consistency, ...]
    conversations: Sequence[HeldConversation]
    lapses: Sequence[Lapse]
    troubles: Sequence[Trouble]
    questions: Mapping[AttemptKey, tuple[str | None, bool]]
    codes: Mapping[AttemptKey, tuple[tuple[str, ...], str]]
    quotable: Set[str]
    measures: Mapping[tuple[str, int, int, str], tuple[int | None, float | None]]
    damage: Sequence[str]
    early_looks: int
    simulated_rows: tuple[int, int]
    coded: bool = False

    @property
    def counted_votes(self) -> list[Vote]:
        return [vote for vote in self.votes if vote.left_out is None]

    @property
    def counted_ratings(self) -> list[Rating]:
        return [rating for rating in self.ratings if rating.left_out is None]

    @property
    def systems(self) -> set[str]:
        """Those that are yet to have a trial too."""
        planned = (label for period in self.periods for label in period.labels.values())
        voted = (name for vote in self.votes for name in (vote.model_a, vote.model_b))
        return {
            *planned,
            *voted,
            *(each.system for rows in (self.ratings, self.conversations) for each in rows),
        }

    def with_codes(self, code: Mapping[str, str]) -> "StudyRecord":
        def coded(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(code[name] for name in names)

        return dataclasses.replace(
            self,
            coded=True,
            votes=[x._replace(model_a=code[x.model_a], model_b=code[x.model_b]) for x in self.votes],
            ratings=[x._replace(system=code[x.system]) for x in self.ratings],
            conversations=[x._replace(system=code[x.system]) for x in self.conversations],
            lapses=[
                x._replace(systems=coded(x.systems), first=coded(x.first), failed=coded(x.failed))
                for x in self.lapses
            ],
            troubles=[dataclasses.replace(x, system=code[x.system]) for x in self.troubles],
        )


def read_record(study: StudyReader, *, measures: bool = False) -> StudyRecord:
    sessions = {row[0]: SessionFacts(*row[1:]) for row in study.rows(_SESSIONS)}
    ran_under = {session: x for own in study.all_periods.values() for x in own for session in x.sessions}
    labeller = Labeller(
        study.folder,
        {session: x.setup.settings for session, x in ran_under.items()},
        {row[:2]: row[2] for row in study.rows("SELECT session, question, answer FROM answers")},
    )

    def place(row: Sequence[Any]) -> Place:
        return Place(*row)._replace(site=sessions[row[0]].site, amendment=ran_under[row[0]].amendment)

    cast = [Vote(place(row[:9]), *row[9:]) for row in study.rows(_VOTES, study.simulated)]
    votes = _in_order(cast, set(study.rows(_VOID)), sessions)
    own = {session for period in study.periods for session in period.sessions}
    failures, retried, cut = (
        [x for x in study.rows(query) if x[0] in own] for query in (_FAILURES, _RETRIED, _CUT)
    )
    lapsed = {row[:2] for row in (*failures, *retried) if not sessions[row[0]].excluded}
    trials = {row[:2]: (place(row[:5]), row[5:]) for row in study.rows(_TRIALS) if row[:2] in lapsed}
    return StudyRecord(
        folder=study.folder,
        simulated=study.simulated,
        sessions=sessions,
        periods=study.periods,
        labeller=labeller,
        votes=votes,
        ratings=[
            *(Rating(place(row[:9]), *row[9:]) for row in study.rows(_RATINGS, study.simulated)),
            *(
                Rating(
                    place(x.place),
                    x.attempt,
                    x.system,
                    x.name,
                    "scale",
                    x.text,
                    x.value,
                    x.most,
                    x.left_out,
                    None,
                    x.least,
                )
                for x in questionnaires.scores(study)
                if x.system
            ),
        ],
        subscales=tuple(questionnaires.consistencies(study, of_systems=True)),
        conversations=[
            HeldConversation(place(row), system, left_out, dict(cases or ()))
            for *row, system, left_out, cases in study.rows(_CONVERSATIONS, study.simulated)
        ],
        lapses=list(_lapses([row[:4] for row in (*failures, *retried)], trials, votes, labeller)),
        troubles=_troubles(failures, retried, {row[1:] for row in cut}),
        questions={row[:3]: row[3:] for row in study.rows(_QUESTIONS)},
        codes={row[:3]: (tuple(row[3]), row[4]) for row in study.rows(_CODES)},
        quotable={session for (session,) in study.rows("SELECT session FROM people WHERE quotes")},
        measures={row[:4]: row[4:] for row in study.rows(_MEASURES)} if measures else {},
        damage=study.damage,
        early_looks=0 if study.simulated else sum(cautions.early_looks(study.db)),
        simulated_rows=study.rows(_SIMULATED)[0],
    )


def record_of(folder: Path, *, simulated: bool | None = False, unasked: bool = False) -> StudyRecord:
    """For those who need nothing else of the study. The options are those of `open_reader`."""
    with open_reader(folder, simulated=simulated, unasked=unasked) as study:
        return read_record(study)


def _in_order(votes: list[Vote], void: set[Any], sessions: Mapping[str, SessionFacts]) -> list[Vote]:
    """Each with its ballot, and with the turns that it judged as its turn."""
    standing, whole = Counter[tuple[str, int]](), {}
    for vote in sorted(votes, key=lambda each: each.attempt):
        trial, turn = (vote.place.session, vote.place.trial), int(vote.place.turn or 1)
        judged = f"1 to {turn}" if turn > standing[trial] + 1 else str(turn)
        is_void = vote.key in void
        place = vote.place._replace(turn=judged)
        whole[vote.key] = vote._replace(place=place, ballot=standing[trial], void=is_void)
        standing[trial] += not is_void

    def order(key: AttemptKey) -> tuple[object, ...]:
        session = sessions[key[0]]
        return () if session.station is None else (session.station, session.sequence or 0, *key)

    return [whole[key] for key in sorted((vote.key for vote in votes), key=order)]


def _lapses(
    failures: list[Any],
    trials: Mapping[Any, tuple[Place, Sequence[str | None]]],
    votes: Sequence[Vote],
    labeller: Labeller,
) -> Iterator[Lapse]:
    """From each failure's session, trial, attempt and system. Only those in `trials` count."""
    standing, turns = defaultdict(list), {}
    for vote in (each for each in votes if not each.void):
        standing[vote.place.session, vote.place.trial].append(vote.attempt)
        turns[vote.place.block, vote.place.item, vote.ballot] = vote.place.turn

    def ballot_of(row: Sequence[Any]) -> tuple[str, int, int]:
        return row[0], row[1], sum(attempt < row[2] for attempt in standing[row[0], row[1]])

    for (*trial, ballot), own in itertools.groupby(sorted(x for x in failures if x[:2] in trials), ballot_of):
        (place, systems), rows = trials[*trial], list(own)
        yield Lapse(
            place=labeller.described(place, turns.get((place.block, place.item, ballot))),
            ballot=ballot,
            systems=tuple(filter(None, systems)),
            first=tuple({row[3] for row in rows if row[2] == rows[0][2]}),
            failed=tuple({row[3] for row in rows}),
        )


def _troubles(failures: list[Any], retried: list[Any], cut: set[Any]) -> list[Trouble]:
    counts = Counter(row[3:] for row in failures)
    counts.update((system, "failure") for system, _ in {row[3:] for row in retried})
    counts.update((system, "cut") for system, _ in cut)
    return [
        Trouble(system, counts[system, "failure"], counts[system, "stopped"], counts[system, "cut"])
        for system in {system for system, _ in counts}
    ]
