"""What a study's record comes to: its ranking, and who took part."""

import dataclasses
import logging
from collections import Counter
from pathlib import Path

from talkbooth.ranking import Ranking, rank
from talkbooth.study.errors import StudyError
from talkbooth.study.opening import open_folder
from talkbooth.study.record import database, ledger
from talkbooth.study.record.events import Unblinded
from talkbooth.study.record.ingest import damage

LEFT_OUT = {
    "pilot": "from pilot sessions",
    "practice": "from practice",
    "attention_check": "from attention checks",
    "void": "from trials that the moderator voided",
    "excluded": "excluded by the investigator",
    "named_itself": "where a system named itself",
    "identity_question": "where the question asked who was answering",
}


def rank_study(folder: Path, *, rehearsal: bool = False) -> Ranking:
    """Rank the real votes, which is logged as unblinding, or else the simulated ones. The two never mix."""
    folder = open_folder(folder)
    with database.reading(folder) as db:
        rows = db.execute(
            "SELECT model_a, model_b, winner, session, left_out, simulated, item FROM votes ORDER BY session, trial"
        ).fetchall()
        warnings = damage(db)
        troubles = db.execute(_TROUBLES, {"simulated": rehearsal}).fetchall()
    others = sum(row[5] != rehearsal for row in rows)
    rows = [row for row in rows if row[5] == rehearsal]
    counted = [row for row in rows if row[4] is None]
    if counted and not rehearsal:
        warnings += _log_unblinding(folder, len(counted))
    a, b, winners, sessions = ([row[column] for row in counted] for column in range(4))
    ranking = rank(a, b, winners, participant=sessions)

    if rehearsal:
        warnings.append("These votes are simulated. They say nothing about the systems.")
    elif others:
        warnings.append(f"Simulated votes left out: {others}. Rank them with --rehearsal.")
    for cause, count in sorted(Counter(row[4] for row in rows if row[4]).items()):
        warnings.append(f"Votes left out, {LEFT_OUT.get(cause, cause)}: {count}.")
    if failed := sum(row[4] == "attention_check" and row[2] in ("model_a", "model_b") for row in rows):
        warnings.append(f"Attention checks failed: {failed}. Nobody is excluded for this automatically.")
    warnings += [f"{what} of {system}: {count}." for what, system, count in troubles]
    stems = Counter(name.rpartition("@")[0] for name in {*a, *b} if "@" in name)
    for name in sorted(stem for stem, versions in stems.items() if versions > 1):
        warnings.append(f"{name} changed during the study, so each version is ranked as its own system.")
    judged = {(row[6], row[3]) for row in counted if row[6]}
    if len(judged) > len({item for item, _ in judged}):
        warnings.append(
            "Several people judged the same items. The intervals hold for these items, "
            "and are too narrow for a claim about questions in general."
        )
    return dataclasses.replace(ranking, warnings=(*ranking.warnings, *warnings))


_TROUBLES = """
SELECT what, system, count(*) FROM (
    SELECT session, system, if(cause = 'stopped', 'Stopped replies', 'Failed replies') AS what FROM failures
    UNION ALL SELECT session, system, 'Replies cut at the limit' FROM responses WHERE cut
) JOIN sessions USING (session)
WHERE simulated = $simulated AND kind != 'pilot' GROUP BY ALL ORDER BY ALL
"""


def _log_unblinding(folder: Path, votes: int) -> list[str]:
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


@dataclasses.dataclass(frozen=True)
class SessionRow:
    participant: str
    kind: str
    started_at: str
    votes: int
    outcome: str | None
    excluded: bool
    amendment: int | None


def list_sessions(folder: Path) -> list[SessionRow]:
    query = """
        SELECT s.participant, kind, strftime(started_at, '%Y-%m-%d %H:%M'), coalesce(n, 0), outcome, excluded, amendment
        FROM sessions s LEFT JOIN (SELECT session, count(DISTINCT trial) AS n FROM votes GROUP BY ALL) USING (session)
        ORDER BY started_at
    """
    with database.reading(open_folder(folder)) as db:
        for message in damage(db):
            logging.getLogger(__name__).warning("%s", message)
        return [SessionRow(*row) for row in db.execute(query).fetchall()]
