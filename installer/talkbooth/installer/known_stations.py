"""What the investigator's study knows of its stations."""

import re
from dataclasses import dataclass
from pathlib import Path

from talkbooth.study.base.errors import StudyError
from talkbooth.study.record import study_log
from talkbooth.study.record.events import Amended, Merged, Packed, Withdrawn
from talkbooth.study.record.session_progress import all_sessions

LONGEST_NAME = 40
LONGEST_PREFIX = 12
# The ids at home begin with these.
_RESERVED = ("p", "sim")


@dataclass(frozen=True)
class StationState:
    name: str
    kits: int
    returns: int
    completed: int
    unfinished: int
    awaits: tuple[str, ...]
    """What its last kit did not yet carry."""
    is_behind: bool
    """Its returns show that it has not installed its last kit."""


def kits_of(folder: Path) -> list[Packed]:
    """Station by station, each one's in order."""
    return sorted(study_log.entries(folder, Packed), key=lambda kit: (kit.number, kit.kit))


def identify(name: str, kits: list[Packed]) -> tuple[str, int, str]:
    """A station's name as first written, its number and the prefix of its ids. A new name gets new ones."""
    name = " ".join(name.split())
    if not (name.isprintable() and len(name) <= LONGEST_NAME and any(c.isalnum() for c in name)):
        raise StudyError(f"A station's name has 1 to {LONGEST_NAME} characters, such as North or Clinic 2.")
    for kit in kits:
        if study_log.canonical(kit.station) == study_log.canonical(name):
            return kit.station, kit.number, kit.prefix
    number = max((kit.number for kit in kits), default=0) + 1
    prefix = re.sub(r"[\W_]+", "", name.upper())[:LONGEST_PREFIX]
    taken = {*_RESERVED, *(study_log.canonical(kit.prefix) for kit in kits)}
    while study_log.canonical(prefix) in taken:
        prefix += str(number)
    return name, number, prefix


def newest_key(kits: list[Packed]) -> str | None:
    """The public key that the next kit carries."""
    return max(kits, key=lambda kit: kit.key_number).public_key if kits else None


def last_amendment(folder: Path) -> int:
    return max((each.number for each in study_log.entries(folder, Amended)), default=0)


def states(folder: Path) -> list[StationState]:
    kits, sessions, merged = kits_of(folder), all_sessions(folder), study_log.entries(folder, Merged)
    amendment = last_amendment(folder)
    found = []
    for name, last in {kit.station: kit for kit in kits}.items():
        own = [each for each in sessions if each.started.station == name and each.started.kind == "real"]
        installed = {
            x.install: x.kit for x in sorted(merged, key=lambda x: (x.sequence, x.kit)) if x.station == name
        }
        awaits = (
            ("an amendment", last.amendment < amendment),
            ("a withdrawal", not {x.salt for x in _withdrawals_for(folder, name)} <= set(last.withdrawals)),
            ("the new key", last.public_key != newest_key(kits)),
        )
        found.append(
            StationState(
                name=name,
                kits=last.kit,
                returns=sum(each.station == name for each in merged),
                completed=sum(each.outcome == "completed" for each in own),
                unfinished=sum(each.outcome is None for each in own),
                awaits=tuple(what for what, is_due in awaits if is_due),
                is_behind=any(kit < last.kit for kit in installed.values()),
            )
        )
    return found


def _withdrawals_for(folder: Path, station: str) -> list[Withdrawn]:
    """Those whose data the station may still hold, since none of its returns has shown otherwise."""
    returns = [each for each in study_log.entries(folder, Merged) if each.station == station]
    held = {session for each in returns for session in each.sessions}
    held -= {session for each in returns for session in each.withdrawn}
    return [
        each
        for each in study_log.entries(folder, Withdrawn)
        if not each.sessions or held & set(each.sessions)
    ]
