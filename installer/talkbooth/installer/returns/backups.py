"""A station's backup: a folder of small returns, one for each session and one for the rest.

So a backup writes only what has changed, a damaged file costs one session, and the investigator can merge the
folder if the laptop is lost. Each is sealed to the investigator and to a key that the station's kit holds.
"""

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from talkbooth.inference.store.disk import checksum
from talkbooth.installer.kit.manifest import Kit
from talkbooth.installer.returns import archive
from talkbooth.installer.returns.archive import ReturnHeader
from talkbooth.installer.returns.collecting import (
    Listing,
    keyring_of,
    open_even_if_full,
    read_record,
    seal,
    size_of,
)
from talkbooth.installer.returns.importing import finish_import, importing
from talkbooth.installer.streams import require_room
from talkbooth.resources.progress import Progress, StepCounter, no_progress
from talkbooth.resources.renaming import delete, rename
from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle import withdrawal
from talkbooth.study.record import study_log
from talkbooth.study.record.session_progress import all_sessions

# A session's file, or one that was never finished.
_OURS = re.compile(
    rf"([0-9a-f]{{8}}-(?P<session>{archive.WRITER})(-[0-9a-f]{{8}})?{re.escape(archive.SUFFIX)}"
    r"|\.[0-9a-f]{32}\.unfinished)(\.part\d+)?"
)


@dataclass(frozen=True)
class Backup:
    folder: Path
    install: str
    sessions: int
    warnings: tuple[str, ...]


def back_up(folder: Path, drive: Path, progress: Progress = no_progress) -> Backup:
    """Afterwards every session has been read back from the drive, and no withdrawn one is left there."""
    folder = open_even_if_full(folder)
    record, warnings = read_record(folder), []
    if not drive.is_dir():
        raise StudyError(f"{drive} is not there. Plug in the backup drive, or choose another.")
    if drive.resolve().is_relative_to(folder.resolve()):
        raise StudyError(f"{drive} is within the station's own folder. Choose a second drive.")
    place, install = _backup_folder(drive, record.kit), record.station.install
    withdrawn = study_log.withdrawn_sessions(folder)
    for path in place.glob("*"):
        if (ours := _OURS.fullmatch(path.name)) and ours["session"] in {*withdrawn, None}:
            delete(path)
    # The log of a computer that this one replaced can tell of them too. This one's takes over the rest of it.
    others = (x for x in place.glob(f"[!.]*-log{archive.SUFFIX}") if not x.name.startswith(install))
    outdated = {
        x: own for x in others if (own := _read_back(x, record.kit, None)) and withdrawn & set(own.sessions)
    }
    if outdated:
        try:
            with importing(folder, outdated, keyring_of(record.kit), progress):
                pass
            finish_import(folder)
        except (StudyError, OSError):
            # The sessions must get out even when this computer's own disk is full.
            outdated = {}
            warnings.append(
                "Notes on someone who withdrew are still in the backup. Make room here, and back up again."
            )
        record = read_record(folder)
    total = sum(map(size_of, [record.rest, *record.sessions.values()]))
    advance = StepCounter(progress, "Backing up and checking", total)
    for session, listing in record.sessions.items():
        path, header = place / f"{install}-{session}{archive.SUFFIX}", record.header(listing, None)
        stored = _read_back(path, record.kit, advance)
        if stored is None or stored.files != header.files:
            require_room(place, size_of(listing), "The backup")
            if stored and not _only_grew(stored, listing):
                rename(path, path.with_stem(f"{path.stem}-{stored.id[:8]}"))
            seal(path, header, listing, record.kit, lambda amount: advance(amount // 2), backup=True)
    header = record.header(record.rest, record.next_sequence())
    seal(
        place / f"{install}-log{archive.SUFFIX}", header, record.rest, record.kit, lambda _: None, backup=True
    )
    for path in outdated:
        delete(path)
    if drive.stat().st_dev == folder.stat().st_dev:
        warnings.append(
            "This backup is on the same drive as the station, and would be lost with it. Use a second drive."
        )
    return Backup(place, install, len(record.sessions), (*warnings, *record.warnings))


def restore(folder: Path, drive: Path, progress: Progress = no_progress) -> Backup:
    """Adds to what the station has. A damaged file is named, and does not hold up the others."""
    record = read_record(folder)
    kit = record.kit
    place, keyring = _backup_folder(drive, kit), keyring_of(kit)
    paths = sorted(place.glob(f"[!.]*{archive.SUFFIX}"))
    if not paths:
        raise StudyError(f"{drive} has no backup of this station. It would be in the folder “{place.name}”.")
    advance = StepCounter(progress, "Checking the backup", sum(path.stat().st_size for path in paths))
    headers, warnings = {}, []
    for path in paths:
        try:
            headers[path] = archive.read_archive(path, keyring, advance).without_files()
        except (StudyError, OSError):
            warnings.append(f"{path.name} is damaged or sealed to an earlier key, and was left out.")
    with importing(folder, headers, keyring, progress) as (_, arrivals):
        restored = sum(len(each.seen) for each in arrivals.values())
    warnings += withdrawal.notes_on(finish_import(folder))
    present = {each.session for each in all_sessions(folder)} | study_log.withdrawn_sessions(folder)
    if lost := {session for header in headers.values() for session in header.sessions} - present:
        warnings.append(
            f"Sessions that the backup lists and does not hold: {len(lost)}. Tell the investigator."
        )
    if (newest := max((header.kit for header in headers.values()), default=0)) > kit.kit:
        warnings.append(f"The other computer had kit {newest}. Install it here too before the next session.")
    return Backup(place, record.station.install, restored, tuple(warnings))


def _backup_folder(drive: Path, kit: Kit) -> Path:
    """The user may have chosen the backup's own folder."""
    name = f"Talkbooth backup {kit.prefix} {kit.study[:8]}"
    return drive if drive.name == name else drive / name


def _read_back(path: Path, kit: Kit, advance: Callable[[int], None] | None) -> ReturnHeader | None:
    """None unless the whole file reads back."""
    with contextlib.suppress(StudyError, OSError):
        return archive.read_archive(path, keyring_of(kit), advance)
    return None


def _only_grew(stored: ReturnHeader, listing: Listing) -> bool:
    """If not, the laptop's copy has been damaged since, and must not replace the good one."""
    return all(
        name in listing and checksum(listing[name][0], limit=file.size) == file.sha256
        for name, file in stored.files.items()
    )
