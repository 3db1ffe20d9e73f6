"""Reading a study's votes from its record, which is what unblinding means."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from talkbooth.study.analysis.findings import Attention, Trouble
from talkbooth.study.analysis.votes import FLAGS, Columns, Variant, Votes, account_for
from talkbooth.study.design.items import find_file, read_tags
from talkbooth.study.errors import StudyError
from talkbooth.study.opening import open_folder
from talkbooth.study.record import database, ledger
from talkbooth.study.record.events import Unblinded
from talkbooth.study.record.ingest import damage

_OWN_LABELS = ("block", "task", "tag", "site", "turn", "dimension", "scenario", "capability")


class _Row(NamedTuple):
    session: str
    trial: int
    block: int
    item: str | None
    model_a: str
    model_b: str
    winner: str
    attempt: int
    left_out: str | None = None
    task: int | None = None
    site: str | None = None
    turn: int | None = None
    dimension: str | None = None
    scenario: str | None = None
    capability: str | None = None
    length_a: int | None = None
    length_b: int | None = None
    latency_a: float | None = None
    latency_b: float | None = None


# Length is in characters, since many scripts do not mark words. A vote judges the turns since the one before it.
_VOTES = """
WITH judged AS (
    SELECT *, coalesce(max(turn) OVER earlier, 0) AS after_turn FROM votes WHERE simulated = $simulated
    WINDOW earlier AS (PARTITION BY session, trial ORDER BY turn RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
), heard AS (
    SELECT v.session, v.trial, v.attempt, r.side, length(r.text) AS characters, r.ready_s
    FROM judged v JOIN responses r ON (r.session, r.trial) = (v.session, v.trial)
    WHERE r.attempt <= v.attempt AND r.turn > v.after_turn AND r.turn <= v.turn
    QUALIFY r.attempt = max(r.attempt) OVER (PARTITION BY v.session, v.trial, v.attempt, r.turn)
), measured AS (
    SELECT session, trial, attempt,
        sum(characters) FILTER (side = 'a') AS length_a, sum(characters) FILTER (side = 'b') AS length_b,
        avg(ready_s) FILTER (side = 'a') AS latency_a, avg(ready_s) FILTER (side = 'b') AS latency_b
    FROM heard GROUP BY ALL
)
SELECT session, trial, block, item, model_a, model_b, winner, attempt, left_out, task, s.site,
    turn, dimension, scenario, capability, length_a, length_b, latency_a, latency_b
FROM judged JOIN sessions s USING (session) LEFT JOIN measured USING (session, trial, attempt)
ORDER BY voted_at, session, trial, attempt
"""
# A trial is lost by whoever failed in its first failed attempt. If both did, both were bad.
_FORFEITS = """
SELECT t.session, t.trial, t.block, t.item, a.competitor, b.competitor,
    CASE WHEN count(DISTINCT f.system) > 1 THEN 'both_bad'
        WHEN min(f.system) = t.system_a THEN 'model_b' ELSE 'model_a' END,
    t.attempt
FROM failures f JOIN attempts t USING (session, trial, attempt) JOIN sessions s USING (session)
JOIN internal.competitors a ON a.session = t.session AND a.system = t.system_a
JOIN internal.competitors b ON b.session = t.session AND b.system = t.system_b
LEFT JOIN internal.exclusions x ON x.session = t.session AND x.trial = t.trial
WHERE s.simulated = $simulated AND s.kind != 'pilot' AND NOT t.practice AND t.system_a != t.system_b
    AND NOT s.excluded AND x.excluded IS NOT TRUE
GROUP BY t.session, t.trial, t.attempt, t.block, t.item, t.system_a, a.competitor, b.competitor
QUALIFY t.attempt = min(t.attempt) OVER (PARTITION BY t.session, t.trial) ORDER BY t.session, t.trial
"""
_ATTENTION = """
SELECT session, s.participant, count(*), count(*) FILTER (winner IN ('model_a', 'model_b')), s.excluded
FROM votes v JOIN attempts t USING (session, trial, attempt) JOIN sessions s USING (session)
WHERE left_out = 'attention_check' AND t.status != 'void' AND s.simulated = $simulated
GROUP BY session, s.participant, s.excluded ORDER BY s.participant, session
"""
_TROUBLES = """
SELECT system, count(*) FILTER (what = 'failure'), count(*) FILTER (what = 'stopped'), count(*) FILTER (what = 'cut')
FROM (
    SELECT session, system, if(cause = 'stopped', cause, 'failure') AS what FROM failures
    UNION ALL SELECT session, system, 'cut' FROM responses WHERE cut
) JOIN sessions USING (session)
WHERE simulated = $simulated AND kind != 'pilot' GROUP BY system ORDER BY system
"""


def read_study(folder: Path, *, rehearsal: bool = False, by: Sequence[str] | None = ()) -> Votes:
    """The real votes, which is logged as unblinding, or else the simulated ones. The two never mix.

    `by` names the labels to read. None reads all but typed answers, which can give a person away.
    """
    folder, kind = open_folder(folder), {"simulated": rehearsal}
    with database.reading(folder) as db:
        rows, forfeits = ([_Row(*row) for row in db.execute(x, kind).fetchall()] for x in (_VOTES, _FORFEITS))
        checks = db.execute(_ATTENTION, kind).fetchall()
        troubles = tuple(Trouble(*row) for row in db.execute(_TROUBLES, kind).fetchall())
        stored = db.execute("SELECT session, settings FROM sessions ORDER BY session").fetchall()
        answers = db.execute("SELECT session, question, answer FROM answers").fetchall()
        simulated = db.execute("SELECT count(*) FROM votes WHERE simulated").fetchall()[0][0]
        warnings = damage(db)
    settings = {session: json.loads(text) for session, text in stored}
    counted = [row for row in rows if row.left_out is None]
    labels = _labels(folder, counted, settings, answers, by, warnings)
    variants = _variants(rows, forfeits, {session for session, _, _, failed, _ in checks if failed}, settings)
    if not rehearsal and (counted or any(variant.trials for variant in variants.values())):
        warnings += log_unblinding(folder, len(counted))

    if rehearsal:
        warnings.append("These votes are simulated. They say nothing about the systems.")
    elif simulated:
        warnings.append(f"Simulated votes left out: {simulated}. Rank them with --rehearsal.")
    left_out, reasons = account_for(Counter(row.left_out for row in rows if row.left_out))
    attention = tuple(Attention(*row[1:]) for row in checks)
    return Votes(
        **vars(_columns(counted, settings)),
        path=folder,
        simulated=rehearsal,
        warnings=(*warnings, *reasons, *_cautions(counted, attention, troubles)),
        measures={
            # A reply that is only a recording has no text to measure.
            "length": ([row.length_a or None for row in counted], [row.length_b or None for row in counted]),
            "latency": ([row.latency_a for row in counted], [row.latency_b for row in counted]),
        },
        labels=labels,
        variants=variants,
        attention=attention,
        left_out=left_out,
        troubles=troubles,
    )


def log_unblinding(folder: Path, votes: int) -> list[str]:
    """Warnings. Where nothing can be written, only standings that were seen before are shown."""
    try:
        ledger.log(folder, Unblinded(author=ledger.author(), votes=votes))
    except OSError as error:
        if any(entry.votes == votes for entry in ledger.entries(folder, Unblinded)):
            return [f"This look at the standings is not logged, as {folder} cannot be written."]
        raise StudyError(
            f"Ranking is logged as unblinding, and {folder} cannot be written: {error.strerror}. "
            "Make it writable, or rank a copy of the folder."
        ) from error
    database.update(folder, verify=False)
    return []


def _item_set(row: _Row, settings: dict[str, Any]) -> str:
    """The folder that the row's item came from, as the session's own settings name it."""
    blocks = settings[row.session]["blocks"]
    return (blocks[row.block - 1].get("items") if row.block <= len(blocks) else None) or ""


def _columns(rows: Sequence[_Row], settings: dict[str, Any]) -> Columns:
    return Columns(
        model_a=[row.model_a for row in rows],
        model_b=[row.model_b for row in rows],
        winner=[row.winner for row in rows],
        participant=[row.session for row in rows],
        item=[row.item and f"{_item_set(row, settings)}/{row.item}" for row in rows],
    )


def _variants(
    rows: list[_Row], forfeits: list[_Row], inattentive: set[str], settings: dict[str, Any]
) -> dict[str, Variant]:
    counted = [row for row in rows if row.left_out is None]
    lost_at = {(row.session, row.trial): row.attempt for row in forfeits}
    unfailed = [row for row in counted if row.attempt < lost_at.get((row.session, row.trial), math.inf)]
    flagged = [row for row in rows if row.left_out in FLAGS]
    attentive = [row for row in counted if row.session not in inattentive]
    return {
        "failures_as_losses": Variant(_columns(unfailed + forfeits, settings), len(forfeits)),
        "flagged_put_back": Variant(_columns(counted + flagged, settings), len(flagged)),
        "inattentive_left_out": Variant(_columns(attentive, settings), len(counted) - len(attentive)),
    }


def _labels(
    folder: Path,
    rows: list[_Row],
    settings: dict[str, Any],
    answers: list[tuple[Any, ...]],
    by: Sequence[str] | None,
    warnings: list[str],
) -> dict[str, list[tuple[str, ...]]]:
    questions = {each["id"]: each for study in settings.values() for each in study.get("screening", ())}
    ids = {f"answer:{name}" if name.casefold() in _OWN_LABELS else name: name for name in questions}
    known = {name.casefold(): name for name in (*_OWN_LABELS, *ids)}
    if unknown := [name for name in by or () if name.casefold() not in known]:
        raise StudyError(
            f"{folder} has no {unknown[0]!r} to rank by. Choose from: {', '.join(known.values())}."
        )
    if by is None:
        by = [*_OWN_LABELS, *(name for name, question in ids.items() if questions[question]["choices"])]
    given = {(session, question): answer for session, question, answer in answers}

    labels = {}
    for name in (known[each.casefold()] for each in by):
        if name == "tag":
            labels[name] = _tags(folder, rows, settings, warnings)
            continue
        values = (given.get((row.session, ids[name])) if name in ids else getattr(row, name) for row in rows)
        labels[name] = [() if value is None else (str(value),) for value in values]
    return labels


def _tags(
    folder: Path, rows: list[_Row], settings: dict[str, Any], warnings: list[str]
) -> list[tuple[str, ...]]:
    """From the item tables as they are now, so that items can be tagged after the study has run."""
    tags: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
    for name in sorted({_item_set(row, settings) for row in rows if row.item} - {""}):
        try:
            tags[name] = read_tags(find_file(folder, name))
        except StudyError as error:
            warnings.append(f"The items in {name} count as having no tag. {error}")
    return [tags[_item_set(row, settings)].get(row.item or "", ()) for row in rows]


def _cautions(rows: list[_Row], attention: Sequence[Attention], troubles: Sequence[Trouble]) -> list[str]:
    warnings = []
    if failed := sum(each.failed for each in attention):
        warnings.append(f"Attention checks failed: {failed}. Nobody is excluded for this automatically.")
    kinds = {"failed": "Failed replies", "cut": "Replies cut at the limit", "stopped": "Stopped replies"}
    for kind, what in kinds.items():
        warnings += [
            f"{what} of {each.system}: {count}." for each in troubles if (count := getattr(each, kind))
        ]
    names = {name for row in rows for name in (row.model_a, row.model_b)}
    stems = Counter(name.rpartition("@")[0] for name in names if "@" in name)
    for name in sorted(stem for stem, versions in stems.items() if versions > 1):
        warnings.append(f"{name} changed during the study, so each version is ranked as its own system.")
    return warnings
