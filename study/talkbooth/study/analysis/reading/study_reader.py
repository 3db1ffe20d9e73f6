"""A study, opened once for reading. Every analysis, report and export starts here."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from talkbooth.study.lifecycle.study_folder import open_folder
from talkbooth.study.record import database
from talkbooth.study.record.derived import Period, read_periods
from talkbooth.study.record.ingest import damage
from talkbooth.study.record.snapshot import use_snapshot

_ONLY_REHEARSED = """
SELECT bool_or(simulated) AND NOT bool_or(kind = 'real' OR (? AND kind = 'pilot')) FROM sessions
"""
_OFFERED = """
CREATE TABLE offered AS
SELECT *, coalesce(json_type(settings, '$.consent') = 'OBJECT', false) AS asked FROM sessions WHERE kind = ?
"""
# Choices that someone was offered are never overridden, even where the line with their answer was lost.
_PEOPLE = """
CREATE TABLE people AS
SELECT *, coalesce(may_share, $unasked AND NOT asked) AS shares, coalesce(may_quote, $unasked AND NOT asked) AS quotes
FROM offered WHERE slot IS NOT NULL
"""


@dataclass(frozen=True)
class StudyReader:
    """The real sessions or the simulated ones, as they stood at one moment. Reading logs nothing."""

    folder: Path
    db: duckdb.DuckDBPyConnection
    simulated: bool

    def rows(self, query: str, *parameters: object) -> list[Any]:
        """Beside the views, a query may use `offered`: these `sessions`, never pilots, with whether they were `asked`.

        `people` are those of them that reached the trials, with whether each one `shares` and `quotes`.
        """
        return self.db.execute(query, parameters).fetchall()

    def count(self, source: str) -> int:
        return int(self.rows(f"SELECT count(*) FROM {source}")[0][0])

    @functools.cached_property
    def all_periods(self) -> dict[str, list[Period]]:
        return read_periods(self.db)

    @property
    def periods(self) -> list[Period]:
        return self.all_periods["rehearsal" if self.simulated else "real"]

    @functools.cached_property
    def damage(self) -> tuple[str, ...]:
        """What is wrong with the journals. It names sessions."""
        return tuple(damage(self.db))


@contextlib.contextmanager
def open_reader(
    path: Path, *, simulated: bool | None = False, unasked: bool = False, pilots: bool = False
) -> Iterator[StudyReader]:
    """With `simulated` None, the real sessions, unless there are simulated ones and no real ones or `pilots`.

    Where a study asks for no consent, nobody has agreed to anything. With `unasked`, the investigator vouches
    for consent that was given another way. Simulated participants need none.
    """
    folder = open_folder(path)
    with database.reading(folder) as db:
        use_snapshot(db)
        if simulated is None:
            simulated = bool(db.execute(_ONLY_REHEARSED, [pilots]).fetchall()[0][0])
        db.execute(_OFFERED, ["rehearsal" if simulated else "real"])
        db.execute(_PEOPLE, {"unasked": unasked or simulated})
        yield StudyReader(folder, db, simulated)
