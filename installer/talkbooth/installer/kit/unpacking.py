"""Installing a kit as a station, or updating or repairing a station. No session is touched."""

import contextlib
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store import Store
from talkbooth.inference.store.disk import blocks, checksum
from talkbooth.inference.store.manifest import Manifest, StoredFile, read_manifest
from talkbooth.installer.kit.manifest import COPY_AGAIN, Kit, read_kit, verify_kit
from talkbooth.installer.streams import require_room, verified
from talkbooth.resources.progress import Progress, StepCounter, no_progress
from talkbooth.resources.renaming import delete
from talkbooth.study.base.errors import StudyError, TooNewError
from talkbooth.study.lifecycle import station, withdrawal
from talkbooth.study.lifecycle.erasure import Erasure
from talkbooth.study.record import database, durable, layout
from talkbooth.study.record.merge_transaction import finish_merge
from talkbooth.study.record.session_progress import all_sessions
from talkbooth.study.responses.loading import own_store

T = TypeVar("T")
_RECORD = (f"{layout.LOG}/", f"{layout.RUNS}/")


@dataclass(frozen=True)
class Unpacked:
    kit: Kit
    """The one in force, which an older kit does not replace."""
    notes: tuple[str, ...]


def unpack(source: Path, folder: Path, progress: Progress = no_progress) -> Unpacked:
    """If it is cut short, doing it again finishes it."""
    offered = read_kit(source)
    before, installed = _existing_station(folder, offered)
    kit = installed if installed and installed.kit > offered.kit else offered
    verify_kit(source, offered.files, progress)
    files = {name: file for name, file in kit.study_files.items() if not _has(folder, name, file)}
    models = {name: store for name in kit.models if (store := _store_that_lacks(kit, name, progress))}
    wanted = [*files.values(), *(file for name in models for file in kit.models[name].files.values())]
    if lacking := sum(file.sha256 not in offered.carried for file in wanted):
        other = (
            "the newest kit" if kit is not offered else "one of the station's earlier kits, and then this one"
        )
        raise StudyError(
            f"This computer lacks {lacking} of the files, and this kit leaves them out. Install {other}."
        )
    total = sum(file.size for file in wanted)
    require_room(Store().folder if models else folder, total, "The study")

    advance = StepCounter(progress, "Installing", total)
    for name, store in models.items():
        with store.receiving(name, kit.models[name]) as draft:
            for part, file in kit.models[name].files.items():
                _copy(source, offered, file, draft / part, advance)
    durable.make_folder(folder.absolute())
    facts = kit.model_dump(include={"study", "number", "prefix", "excluded"})
    facts |= (
        before.model_dump(include={"install", "returns"}) if before else {"install": secrets.token_hex(4)}
    )
    station.save_station(folder, station.Station(name=kit.station, **facts))
    earlier = installed.study_files if installed else {}
    outdated = [name for name in earlier.keys() - kit.study_files.keys() if not name.startswith(_RECORD)]
    copies = [
        durable.keep_copy(folder / name)
        for name in (*outdated, *files)
        if not name.startswith(_RECORD)
        and (folder / name).is_file()
        and not (name in earlier and _has(folder, name, earlier[name]))
    ]
    for name in outdated:
        delete(folder / name)
    for name, file in files.items():
        _copy(source, offered, file, folder / name, advance)
    durable.write_file(folder / station.KIT_NAME, kit.to_bytes())
    finish_merge(folder)
    erased = withdrawal.carry_out(folder)
    database.update(folder)
    return Unpacked(kit, tuple(_notes(folder, kit, offered, erased, len(copies))))


def _existing_station(folder: Path, offered: Kit) -> tuple[station.Station | None, Kit | None]:
    """What the folder holds, as far as that can be read."""
    if folder.exists() and not folder.is_dir():
        raise StudyError(f"{folder} is a file. Name a new folder for the station.")
    before = _unless_damaged(station.station_of, folder)
    installed = _unless_damaged(read_kit, folder) if (folder / layout.LOG).is_dir() else None
    known = before or installed
    if known and (known.study, known.number) != (offered.study, offered.number):
        whose = "another study" if known.study != offered.study else "another station of this study"
        raise StudyError(f"{folder} belongs to {whose}. Unpack this kit into a folder of its own.")
    visible = folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir())
    if visible and not known and not (folder / station.FILE_NAME).exists():
        raise StudyError(f"{folder} has files in it, and is not a station. Name a new folder.")
    return before, installed


def _unless_damaged(read: Callable[[Path], T], folder: Path) -> T | None:
    try:
        return read(folder)
    except TooNewError:
        raise
    except StudyError:
        return None


def _has(folder: Path, name: str, file: StoredFile) -> bool:
    """A journal may have grown here since it was sent home."""
    path, grows = folder / name, name.endswith(layout.JOURNAL)
    return (
        path.is_file()
        and (grows or path.stat().st_size == file.size)
        and checksum(path, limit=file.size) == file.sha256
    )


def _store_that_lacks(kit: Kit, name: str, progress: Progress) -> Store | None:
    """A model goes into the computer's store, unless its name is another model's there."""
    shared, own = Store(), own_store(kit.study)
    taken = name in shared.names() and not _same(read_manifest(shared.folder / name), kit.models[name])
    store = own if taken or name in own.names() else shared
    with contextlib.suppress(ModelError):
        if _same(read_manifest(store.folder / name), kit.models[name]):
            store.verify(name, progress=progress)
            return None
    return store


def _same(stored: Manifest | None, wanted: Manifest) -> bool:
    return stored is not None and stored.model_in(Path()).sha256 == wanted.model_in(Path()).sha256


def _copy(source: Path, kit: Kit, file: StoredFile, target: Path, advance: Callable[[int], None]) -> None:
    parts = [source / part for part in kit.carried[file.sha256]]
    data = (block for part in parts for block in blocks(part, advance))
    durable.make_folder(target.absolute().parent)
    durable.write_file(
        target, verified(data, file.sha256, f"{parts[0]} changed while it was read. {COPY_AGAIN}")
    )


def _notes(folder: Path, kit: Kit, offered: Kit, erased: Erasure, copies: int) -> Iterator[str]:
    if kit is not offered:
        yield f"This is kit {offered.kit}. The station stays with the newer kit {kit.kit}."
    if copies:
        yield f"Study files that had changed here: {copies}. Each is kept beside the kit's, as NAME.original."
    if count := len(erased.sessions):
        yield f"Withdrawals that came with the kit erased {count} of the sessions here. Make a new backup."
        yield from withdrawal.notes_on(erased)
    stranded = [
        each.started.participant
        for each in all_sessions(folder)
        if not each.outcome and each.started.amendment not in (None, kit.amendment)
    ]
    if stranded:
        yield f"These sessions began before the amendment and cannot be resumed: {', '.join(stranded)}."
