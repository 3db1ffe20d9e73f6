"""How a station stands. A broken study file still leaves the rest."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from talkbooth.installer.returns.collecting import open_anyway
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
    mark: str
    """Changes whenever there is something new to back up."""


def study_in(folder: Path) -> Study:
    """The study's own errors could name a system, and the remedy for them all is the same."""
    try:
        return open_study(folder)
    except StudyError as error:
        if error.cause is Cause.DISK_FULL:
            raise
        raise StudyError(CHANGED) from error


def read_state(folder: Path) -> SiteState:
    station, settings = require_station(folder), settings_in(folder)
    sessions, tombstones = sessions_in(open_anyway(folder)), study_log.entries(folder, events.Withdrawn)
    return SiteState(
        station=station,
        title=without_names(settings.title, settings) if settings else "Talkbooth",
        amendment=max((each.number for each in study_log.entries(folder, events.Amended)), default=0),
        sessions=sessions,
        withdrawn=len({x for each in tombstones if each.station == station.name for x in each.sessions}),
        mark=mark_of(folder),
    )


def mark_of(folder: Path) -> str:
    sizes = [(path.parent.name, path.stat().st_size) for path in layout.session_journals(folder)]
    return hashlib.sha256(repr(sizes).encode()).hexdigest()
