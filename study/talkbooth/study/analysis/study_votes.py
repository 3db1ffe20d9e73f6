"""Reading a study's votes and ratings from its record, which is what unblinding means."""

import dataclasses
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from talkbooth.study.analysis.findings import Attention, Trouble
from talkbooth.study.analysis.labels import Labeller, Place
from talkbooth.study.analysis.study_ratings import Rated, count_left_out, read_ratings
from talkbooth.study.analysis.versions import read_versions, versions_ranked_apart
from talkbooth.study.analysis.votes import FLAGS, LEFT_OUT, Columns, Sides, Variant, Votes, account_for
from talkbooth.study.design.study_file import FILE_NAME, parse_settings, read_text
from talkbooth.study.errors import StudyError
from talkbooth.study.opening import open_folder
from talkbooth.study.record import database, ledger
from talkbooth.study.record.events import Unblinded
from talkbooth.study.record.ingest import damage


class _Row(NamedTuple):
    """`ballot` tells a trial's votes apart: it counts those before this one."""

    place: Place
    ballot: int
    model_a: str
    model_b: str
    winner: str
    left_out: str | None = None
    length_a: int | None = None
    length_b: int | None = None
    latency_a: float | None = None
    latency_b: float | None = None


# Length is in characters, since many scripts do not mark words. A station's clock cannot be trusted with the order.
_VOTES = """
SELECT t.session, t.trial, t.block, t.item, task, s.site, dimension, scenario, capability,
    if(a.turns > 1, '1 to ', '') || t.turn, coalesce(a.ballot, 0),
    model_a, model_b, winner, left_out, a.length, b.length, a.latency, b.latency
FROM votes t JOIN sessions s USING (session)
LEFT JOIN (FROM internal.judged_responses WHERE side = 'a') a USING (session, trial, attempt)
LEFT JOIN (FROM internal.judged_responses WHERE side = 'b') b USING (session, trial, attempt)
WHERE t.simulated = $simulated
ORDER BY s.station NULLS FIRST, s.sequence, if(s.station IS NULL, voted_at, NULL), t.session, t.trial, t.attempt
"""
# A vote is lost by whoever failed in the first failed attempt at what it is about. If both did, both were bad.
_FORFEITS = """
SELECT t.session, t.trial, t.block, t.item, NULL, NULL, NULL, NULL, NULL, NULL, ballot,
    t.model_a, t.model_b,
    CASE WHEN count(DISTINCT f.system) > 1 THEN 'both_bad'
        WHEN min(f.system) = t.system_a THEN 'model_b' ELSE 'model_a' END
FROM failures f JOIN internal.turns t USING (session, trial, attempt) JOIN sessions s USING (session)
LEFT JOIN internal.exclusions x ON x.session = t.session AND x.trial = t.trial
WHERE s.simulated = $simulated AND s.kind != 'pilot' AND NOT t.practice AND t.system_a != t.system_b
    AND NOT s.excluded AND x.excluded IS NOT TRUE
GROUP BY t.session, t.trial, t.attempt, ballot, t.block, t.item, t.system_a, t.model_a, t.model_b
QUALIFY t.attempt = min(t.attempt) OVER (PARTITION BY t.session, t.trial, ballot) ORDER BY t.session, t.trial, ballot
"""
# A check of several turns is one check, and is failed by choosing a side in any of them.
_ATTENTION = """
SELECT session, s.participant, count(DISTINCT trial), count(DISTINCT trial) FILTER (winner IN ('model_a', 'model_b')),
    s.excluded
FROM votes v JOIN attempts t USING (session, trial, attempt) JOIN sessions s USING (session)
WHERE left_out = 'attention_check' AND t.status != 'void' AND s.simulated = $simulated
GROUP BY session, s.participant, s.excluded ORDER BY s.participant, session
"""
# A stored response was cut once, however many people heard it.
_TROUBLES = """
WITH own AS (SELECT session FROM sessions WHERE simulated = $simulated AND kind != 'pilot')
SELECT system, count(*) FILTER (what = 'failure'), count(*) FILTER (what = 'stopped'), count(*) FILTER (what = 'cut')
FROM (
    SELECT system, if(cause = 'stopped', cause, 'failure') AS what FROM failures JOIN own USING (session)
    UNION ALL SELECT DISTINCT ON (reply) system, 'cut' FROM internal.replies JOIN own USING (session) WHERE cut
)
GROUP BY system ORDER BY system
"""
_SIMULATED = (
    "SELECT (SELECT count(*) FROM votes WHERE simulated), (SELECT count(*) FROM ratings WHERE simulated)"
)


def read_study(folder: Path, *, rehearsal: bool = False, by: Sequence[str] | None = ()) -> Votes:
    """The real votes and ratings, which is logged as unblinding, or else the simulated ones. The two never mix.

    `by` names the labels to read. None reads all but typed answers, which can give a person away.
    """
    folder, kind, size = open_folder(folder), {"simulated": rehearsal}, len(dataclasses.fields(Place))
    with database.reading(folder) as db:
        rows, forfeits = (
            [_Row(Place(*row[:size]), *row[size:]) for row in db.execute(query, kind).fetchall()]
            for query in (_VOTES, _FORFEITS)
        )
        ratings = read_ratings(db, simulated=rehearsal)
        checks = db.execute(_ATTENTION, kind).fetchall()
        troubles = tuple(Trouble(*row) for row in db.execute(_TROUBLES, kind).fetchall())
        stored = db.execute("SELECT session, settings, kind FROM sessions ORDER BY session").fetchall()
        answers = db.execute("SELECT session, question, answer FROM answers").fetchall()
        (simulated,) = db.execute(_SIMULATED).fetchall()
        warnings, versions = damage(db), read_versions(db, simulated=rehearsal)
    settings = {session: json.loads(text) for session, text, _ in stored}
    labeller = Labeller(
        folder, settings, {(session, question): answer for session, question, answer in answers}
    )
    counted, rated = [x for x in rows if x.left_out is None], [x for x in ratings if x.left_out is None]
    labels = labeller.labels([row.place for row in counted], by, warnings)
    variants = _variants(rows, forfeits, {session for session, _, _, failed, _ in checks if failed}, labeller)
    answered = Rated(
        path=folder,
        rows=rated,
        items=[labeller.item_key(row.place) for row in rated],
        labels=labeller.labels([row.place for row in rated], by, warnings),
        left_out=count_left_out(ratings, LEFT_OUT),
    )
    if not rehearsal and (counted or rated or any(variant.trials for variant in variants.values())):
        warnings += log_unblinding(folder, len(counted), len(rated))

    own = [
        settings[session] for session, _, which in stored if which == ("rehearsal" if rehearsal else "real")
    ]
    kinds = _kinds(folder, own)
    compares, rates = bool(counted) or "pair" in kinds, bool(rated) or "rating" in kinds
    warnings += _about_simulation(rehearsal, *simulated, compares=compares, rates=rates)
    left_out, reasons = account_for(Counter(row.left_out for row in rows if row.left_out))
    reasons += [f"Rated trials left out, {each.description}: {each.trials:,}." for each in answered.left_out]
    attention = tuple(Attention(*row[1:]) for row in checks)
    cautions = versions_ranked_apart(
        [*(x for row in counted for x in (row.model_a, row.model_b)), *(x.system for x in rated)], versions
    )
    return Votes(
        **vars(_columns(counted, labeller)),
        path=folder,
        simulated=rehearsal,
        warnings=(*dict.fromkeys(warnings), *reasons, *_mishaps(attention, troubles), *cautions),
        cautions=cautions,
        measures=_measures(counted),
        labels=labels,
        variants=variants,
        attention=attention,
        left_out=left_out,
        troubles=troubles,
        compares=compares,
        rated=answered if rates else None,
    )


def log_unblinding(folder: Path, votes: int, ratings: int = 0) -> list[str]:
    """Warnings. Where nothing can be written, only standings that were seen before are shown."""
    try:
        ledger.log(folder, Unblinded(author=ledger.author(), votes=votes, ratings=ratings))
    except OSError as error:
        if any(
            (entry.votes, entry.ratings) == (votes, ratings) for entry in ledger.entries(folder, Unblinded)
        ):
            return [f"This look at the standings is not logged, as {folder} cannot be written."]
        raise StudyError(
            f"Ranking is logged as unblinding, and {folder} cannot be written: {error.strerror}. "
            "Make it writable, or rank a copy of the folder."
        ) from error
    database.update(folder, verify=False)
    return []


def _kinds(folder: Path, sessions: list[Any]) -> set[str]:
    """Of the blocks that count, as these sessions' settings had them, or before there are any, as the file does."""
    try:
        studies = sessions or [parse_settings(read_text(folder), folder / FILE_NAME).model_dump()]
    except StudyError:
        studies = []
    blocks = (block for study in studies for block in study.get("blocks", ()) if block.get("trials"))
    return {block.get("kind", "pair") for block in blocks if not block.get("practice")} or {"pair"}


def _about_simulation(rehearsal: bool, votes: int, ratings: int, *, compares: bool, rates: bool) -> list[str]:
    if rehearsal:
        what = " and ".join(["votes"] * compares + ["ratings"] * rates)
        return [f"These {what} are simulated. They say nothing about the systems."]
    others = (("votes", votes), ("ratings", ratings))
    return [
        f"Simulated {what} left out: {count}. Rank them with --rehearsal." for what, count in others if count
    ]


def _columns(rows: Sequence[_Row], labeller: Labeller) -> Columns:
    return Columns(
        model_a=[row.model_a for row in rows],
        model_b=[row.model_b for row in rows],
        winner=[row.winner for row in rows],
        participant=[row.place.session for row in rows],
        item=[labeller.item_key(row.place) for row in rows],
    )


def _measures(rows: Sequence[_Row]) -> dict[str, Sides]:
    """Beside live trials, stored responses count as equally quick, since nobody waited for either."""
    live = 0.0 if any(row.latency_a is not None for row in rows) else None
    waits = [
        (live, live) if x.place.item and x.latency_a is None else (x.latency_a, x.latency_b) for x in rows
    ]
    return {
        "length": ([row.length_a for row in rows], [row.length_b for row in rows]),
        "latency": ([a for a, _ in waits], [b for _, b in waits]),
    }


def _variants(
    rows: list[_Row], forfeits: list[_Row], inattentive: set[str], labeller: Labeller
) -> dict[str, Variant]:
    def variant(votes: list[_Row], touched: Iterable[_Row]) -> Variant:
        return Variant(
            _columns(votes, labeller), len({(row.place.session, row.place.trial) for row in touched})
        )

    counted = [row for row in rows if row.left_out is None]
    lost = {(row.place.session, row.place.trial, row.ballot) for row in forfeits}
    unfailed = [row for row in counted if (row.place.session, row.place.trial, row.ballot) not in lost]
    flagged = [row for row in rows if row.left_out in FLAGS]
    return {
        "failures_as_losses": variant(unfailed + forfeits, forfeits),
        "flagged_put_back": variant(counted + flagged, flagged),
        "inattentive_left_out": variant(
            [row for row in counted if row.place.session not in inattentive],
            (row for row in counted if row.place.session in inattentive),
        ),
    }


def _mishaps(attention: Sequence[Attention], troubles: Sequence[Trouble]) -> list[str]:
    warnings = []
    if failed := sum(each.failed for each in attention):
        warnings.append(f"Attention checks failed: {failed}. Nobody is excluded for this automatically.")
    kinds = {"failed": "Failed replies", "cut": "Replies cut at the limit", "stopped": "Stopped replies"}
    for kind, what in kinds.items():
        warnings += [
            f"{what} of {each.system}: {count}." for each in troubles if (count := getattr(each, kind))
        ]
    return warnings
