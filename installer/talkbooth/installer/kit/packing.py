"""Writing a kit. It has no links, needs no run bits, and splits whatever FAT32 could not hold."""

import contextlib
import re
from collections.abc import Callable
from pathlib import Path

from talkbooth.inference.store import Store
from talkbooth.inference.store.disk import blocks
from talkbooth.inference.store.manifest import StoredFile
from talkbooth.installer import keys, site_documents
from talkbooth.installer.kit import bundle, contents, launcher
from talkbooth.installer.kit.manifest import Kit, verify_kit
from talkbooth.installer.kit.plan import UNFINISHED, KitFile, KitPlan, KitRequest, kit_file, plan_kit
from talkbooth.installer.streams import PartWriter, verified
from talkbooth.resources.progress import Progress, StepCounter, no_progress
from talkbooth.resources.renaming import delete
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.study import Study
from talkbooth.study.design.study_file import FILE_NAME
from talkbooth.study.lifecycle import protocol
from talkbooth.study.lifecycle.station import KIT_NAME
from talkbooth.study.record import database, durable, events, layout, study_log
from talkbooth.study.record.session_progress import all_sessions
from talkbooth.study.responses import pregenerate
from talkbooth.study.responses.batch import one_at_a_time

# FAT32 limits the entries of a folder.
FILES_PER_FOLDER = 1000
_FOLDERS = ("app", "models", "study")
_CARRIED = re.compile(
    rf"(app/({bundle.PROGRAM}|{bundle.NOTICES}|{bundle.SOURCE})|study/{FILE_NAME}|(models|study)/(\d+/)?\d+\.bin)"
    r"(\.part\d+)?"
)


def pack(
    study: Study,
    store: Store,
    target: Path,
    request: KitRequest,
    *,
    announce: Callable[[KitPlan], object] = lambda plan: None,
    progress: Progress = no_progress,
) -> KitPlan:
    """`announce` gets the plan before anything is written. If this fails, no kit and no station are left."""
    refusal = f"Another Talkbooth is packing {study.folder}. Try again when it has finished."
    with one_at_a_time(study.folder / ".pack.lock", refusal):
        plan = plan_kit(study, store, target, request)
        # Otherwise each station would make responses of its own, and people would not judge the same ones.
        if pregenerate.complete(study, store, progress):
            plan = plan_kit(study, store, target, request)
        announce(plan)
        _write_or_clear(plan, progress)
    database.update(study.folder, verify=False)
    return plan


def _write_or_clear(plan: KitPlan, progress: Progress) -> None:
    target, existed = plan.target, plan.target.exists()
    try:
        durable.make_folder(target.absolute())
        durable.write_file(target / UNFINISHED, b"This kit is not whole. Pack it again.\n")
        _clear(target)
        _write(plan, progress)
    except BaseException:
        with contextlib.suppress(OSError):
            _clear(target)
            delete(target / UNFINISHED)
            if not existed:
                target.rmdir()
        raise
    delete(target / UNFINISHED)
    durable.sync_folder(target)


def _clear(target: Path) -> None:
    """Of an unfinished kit's files. Anything else that was put there stays."""
    for name in (KIT_NAME, site_documents.GUIDE, site_documents.DATA_SHEET, *launcher.NAMES.values()):
        delete(target / name)
    for path in sorted(
        (x for name in _FOLDERS for x in (target / name, *(target / name).rglob("*"))), reverse=True
    ):
        if path.is_dir() and not any(path.iterdir()):
            path.rmdir()
        elif path.is_file() and _CARRIED.fullmatch(path.relative_to(target).as_posix()):
            delete(path)


def _write(plan: KitPlan, progress: Progress) -> None:
    study, packed = plan.study, plan.packed
    writer = _Writer(plan, StepCounter(progress, "Writing the kit", plan.size))
    start = writer.add_app(*plan.app) if plan.app else None
    for name, page in (
        (site_documents.GUIDE, site_documents.guide(study, packed, plan.needs, start)),
        (site_documents.DATA_SHEET, site_documents.data_sheet(study, packed.station)),
    ):
        writer.add(name, kit_file(page.encode()))
    for folder, manifest in plan.models.values():
        for name, file in manifest.files.items():
            writer.carry("models", KitFile(folder / name, file))
    for place, source in plan.study_files.items():
        writer.carry("study", source, f"study/{FILE_NAME}" if place == FILE_NAME else None)
    verify_kit(plan.target, writer.files, progress)

    # The study changes only now, when little can still go wrong.
    with layout.deciding(study.folder):
        if protocol.freeze(study, plan.setup, "the first kit") != packed.amendment:
            raise StudyError("The study was amended while the kit was being written. Pack it again.")
        log = {place: kit_file(path.read_bytes()) for place, path in contents.decisions(study.folder).items()}
        tombstones = tuple(each.salt for each in study_log.entries(study.folder, events.Withdrawn))
    for source in log.values():
        writer.carry("study", source)
    own = {each.session for each in all_sessions(study.folder) if each.started.station == packed.station}
    kit = Kit(
        **packed.model_dump(
            include={"study", "station", "number", "prefix", "kit", "amendment", "public_key"}
        ),
        secret=plan.key.secret_of(packed.study, packed.number),
        backup_key=plan.key.backup_key_of(packed.study, packed.number),
        excluded=tuple(sorted(own & study_log.excluded_sessions(study.folder))),
        study_files={place: source.file for place, source in (plan.study_files | log).items()},
        models={name: manifest for name, (_, manifest) in plan.models.items()},
        carried=writer.carried,
        files=writer.files,
    )
    if plan.key_is_new:
        keys.save_key(plan.key, plan.key.path)
    facts = {"withdrawals": tombstones, "author": study_log.author()}
    study_log.log(study.folder, packed.model_copy(update=facts))
    durable.write_file(plan.target / KIT_NAME, kit.to_bytes())


class _Writer:
    def __init__(self, plan: KitPlan, advance: Callable[[int], None]) -> None:
        self._target, self._sent, self._advance = plan.target, plan.sent, advance
        self.files: dict[str, StoredFile] = {}
        self.carried: dict[str, tuple[str, ...]] = {}

    def add_app(self, folder: Path, app: bundle.Bundle) -> str:
        """Returns the launcher's name."""
        parts: tuple[str, ...] = ()
        for name, sha256 in app.files.items():
            file = StoredFile(size=(folder / name).stat().st_size, sha256=sha256)
            written = self.add(f"app/{name}", KitFile(folder / name, file))
            parts = written if name == bundle.PROGRAM else parts
        script = launcher.script(app, {part: self.files[part].sha256 for part in parts})
        (name,) = self.add(launcher.NAMES[app.system], kit_file(script))
        # A convenience where the drive keeps it. The guide does not count on it.
        with contextlib.suppress(OSError):
            (self._target / name).chmod(0o755)
        return name

    def carry(self, folder: str, source: KitFile, name: str | None = None) -> None:
        sha256, number = source.file.sha256, len(self.carried) + 1
        if sha256 not in self._sent and sha256 not in self.carried:
            group = f"{number // FILES_PER_FOLDER}/" if number >= FILES_PER_FOLDER else ""
            self.carried[sha256] = self.add(name or f"{folder}/{group}{number:04}.bin", source)

    def add(self, name: str, source: KitFile) -> tuple[str, ...]:
        path, origin = self._target / name, source.origin
        path.parent.mkdir(parents=True, exist_ok=True)
        data = [origin] if isinstance(origin, bytes) else blocks(origin, self._advance)
        problem = f"{name if isinstance(origin, bytes) else origin} does not match its checksum."
        with PartWriter(path) as file:
            for block in verified(
                data, source.file.sha256, f"{problem} Add the model, or build the app, again."
            ):
                file.write(block)
        parts = {
            part.relative_to(self._target).as_posix(): StoredFile(size=part.stat().st_size, sha256=sha256)
            for part, sha256 in file.parts.items()
        }
        self.files |= parts
        return tuple(parts)
