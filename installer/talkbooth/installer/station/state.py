"""What a station's window shows of it. A broken study file still leaves the rest."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from talkbooth.installer.known_stations import last_amendment
from talkbooth.installer.returns.collecting import open_even_if_full
from talkbooth.installer.station.wording import CHANGED
from talkbooth.resources.errors import Cause
from talkbooth.study.analysis.attendance import SessionRow, sessions_in
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.redaction import without_names
from talkbooth.study.design.study import Study
from talkbooth.study.design.study_file import settings_in
from talkbooth.study.lifecycle.station import Station, require_station
from talkbooth.study.lifecycle.study_folder import open_study
from talkbooth.study.record import events, layout, study_log


@dataclass(frozen=True)
class SiteState:
    station: Station
    title: str
    amendment: int
    sessions: list[SessionRow]
    withdrawn: int
    journals_digest: str
    """Changes whenever there is something new to back up."""


def open_station_study(folder: Path) -> Study:
    """The study's own errors could name a system, and the remedy for them all is the same."""
    try:
        return open_study(folder)
    except StudyError as error:
        if error.cause is Cause.DISK_FULL:
            raise
        raise StudyError(CHANGED) from error


def read_state(folder: Path) -> SiteState:
    station, settings = require_station(folder), settings_in(folder)
    sessions, tombstones = sessions_in(open_even_if_full(folder)), study_log.entries(folder, events.Withdrawn)
    return SiteState(
        station=station,
        title=without_names(settings.title, settings) if settings else "Talkbooth",
        amendment=last_amendment(folder),
        sessions=sessions,
        withdrawn=len({x for each in tombstones if each.station == station.name for x in each.sessions}),
        journals_digest=journals_digest(folder),
    )


def journals_digest(folder: Path) -> str:
    sizes = [(path.parent.name, path.stat().st_size) for path in layout.session_journals(folder)]
    return hashlib.sha256(repr(sizes).encode()).hexdigest()
