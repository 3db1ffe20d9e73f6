"""What a study's record comes to: its ranking, and who took part."""

import dataclasses
import logging
from pathlib import Path

from talkbooth.ranking import Ranking
from talkbooth.study.analysis import diagnostics
from talkbooth.study.analysis.study_votes import read_study
from talkbooth.study.opening import open_folder
from talkbooth.study.record import database
from talkbooth.study.record.ingest import damage


def rank_study(folder: Path, *, rehearsal: bool = False) -> Ranking:
    """Rank the real votes, which is logged as unblinding, or else the simulated ones. The two never mix."""
    votes = read_study(folder, rehearsal=rehearsal)
    return diagnostics.with_changes(votes.rank(), diagnostics.sensitivity(votes))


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
