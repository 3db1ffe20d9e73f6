"""Who has taken part, and how that stands against the plan. It holds no standings."""

import dataclasses
import logging
from collections.abc import Iterator
from pathlib import Path

from talkbooth.study.design.settings import Settings
from talkbooth.study.design.study_file import settings_in
from talkbooth.study.lifecycle.study_folder import open_folder
from talkbooth.study.record import database, study_log
from talkbooth.study.record.ingest import damage


@dataclasses.dataclass(frozen=True)
class SessionRow:
    participant: str
    kind: str
    started_at: str
    votes: int
    outcome: str | None
    excluded: bool
    amendment: int | None
    rated: int
    """Trials."""
    station: str | None

    @property
    def state(self) -> str:
        outcome = (self.outcome or "unfinished").replace("_", " ")
        return f"{outcome}, excluded" if self.excluded else outcome


def list_sessions(path: Path) -> list[SessionRow]:
    return sessions_in(open_folder(path))


def sessions_in(folder: Path) -> list[SessionRow]:
    # Counted from the events, since the views of votes and ratings take many times as long.
    query = """
        SELECT s.participant, kind, strftime(started_at, '%Y-%m-%d %H:%M'), coalesce(n, 0), outcome, excluded,
            amendment, coalesce(rated, 0), station
        FROM sessions s
        LEFT JOIN (
            SELECT writer AS session, count(DISTINCT trial) FILTER (type != 'voted') AS rated,
                count(DISTINCT (trial, turn)) FILTER (type = 'voted') AS n
            FROM internal.events JOIN (
                SELECT writer, trial, attempt, coalesce(data ->> 'turn', '1') AS turn
                FROM internal.events WHERE type = 'asked'
            ) USING (writer, trial, attempt)
            WHERE type IN ('voted', 'rated', 'item_answered') GROUP BY ALL
        ) USING (session)
        ORDER BY station NULLS FIRST, sequence, started_at
    """
    with database.reading(folder) as db:
        for message in damage(db):
            logging.getLogger(__name__).warning("%s", message)
        return [SessionRow(*row) for row in db.execute(query).fetchall()]


@dataclasses.dataclass(frozen=True)
class Attendance:
    """Counts are of real sessions. `quotas` are sentences on how full each is."""

    sessions: list[SessionRow]
    planned: int | None
    completed: int
    unfinished: int
    excluded: int
    withdrawn: int
    quotas: list[str]
    has_items: bool


def attendance(folder: Path) -> Attendance:
    sessions, settings = list_sessions(folder), settings_in(folder)
    counted = [each for each in sessions if each.kind == "real" and not each.excluded]
    return Attendance(
        sessions=sessions,
        planned=settings.participants if settings else None,
        completed=sum(each.outcome == "completed" for each in counted),
        unfinished=sum(each.outcome is None for each in counted),
        excluded=sum(each.kind == "real" and each.excluded for each in sessions),
        withdrawn=len(study_log.withdrawn_sessions(folder)),
        quotas=list(_quotas(folder, settings)) if settings else [],
        has_items=bool(settings and any(block.items for block in settings.trial_blocks.values())),
    )


def _quotas(folder: Path, settings: Settings) -> Iterator[str]:
    query = """
        SELECT answer, count(*) FROM answers JOIN sessions USING (session)
        WHERE question = ? AND kind = 'real' AND outcome = 'completed' AND NOT excluded GROUP BY ALL
    """
    for question in (each for each in settings.screening if each.quota):
        with database.reading(folder) as db:
            counts = dict(db.execute(query, [question.id]).fetchall())
        yield from (
            f"{answer}: {counts.get(answer, 0)} of {most}." for answer, most in question.quota.items()
        )
