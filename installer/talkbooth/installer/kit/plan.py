"""Working out a kit, and refusing whatever would stop it, before anything is written."""

import hashlib
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from talkbooth.inference.engines.registry import ENGINES
from talkbooth.inference.store import Store, StoredModel
from talkbooth.inference.store.disk import checksum
from talkbooth.inference.store.manifest import Manifest, StoredFile, read_manifest
from talkbooth.inference.systems.kinds import KINDS
from talkbooth.inference.systems.shared_settings import digest
from talkbooth.installer import keys, known_stations
from talkbooth.installer.kit import contents
from talkbooth.installer.kit.bundle import Bundle, choose_bundle
from talkbooth.installer.kit.needs import needs
from talkbooth.installer.streams import require_room
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.consent import require_consent
from talkbooth.study.design.study import Study
from talkbooth.study.design.study_file import FILE_NAME
from talkbooth.study.lifecycle import protocol
from talkbooth.study.lifecycle.station import require_home
from talkbooth.study.record import events, layout

UNFINISHED = "UNFINISHED.txt"
"""Marks a kit that is being written, or whose writing was cut short."""
# What systems put on an empty drive.
_SYSTEM_FOLDERS = ("system volume information", "$recycle.bin", "lost+found")
# The guide, the data sheet, the manifest, the log and the drive's own waste.
_OVERHEAD = 1_000_000


@dataclass(frozen=True)
class KitRequest:
    """`update` leaves out the app, and all that has not changed since the station's first kit."""

    station: str
    app: Path | None = None
    study_only: bool = False
    update: bool = False
    key: Path | None = None
    new_key: bool = False


@dataclass(frozen=True)
class KitFile:
    origin: Path | bytes
    file: StoredFile


@dataclass(frozen=True)
class KitPlan:
    study: Study
    target: Path
    setup: events.Setup
    packed: events.Packed
    """As it will be logged, but for its withdrawals and its author."""
    key: keys.PrivateKey
    key_is_new: bool
    app: tuple[Path, Bundle] | None
    study_files: dict[str, KitFile]
    models: dict[str, tuple[Path, Manifest]]
    sent: frozenset[str]
    size: int
    needs: dict[str, str]
    notes: tuple[str, ...]


def kit_file(origin: Path | bytes) -> KitFile:
    if isinstance(origin, bytes):
        return KitFile(origin, StoredFile(size=len(origin), sha256=hashlib.sha256(origin).hexdigest()))
    return KitFile(origin, StoredFile(size=origin.stat().st_size, sha256=checksum(origin)))


def folder_for_kit(drive: Path, study: Path, request: KitRequest) -> Path:
    kits = known_stations.kits_of(study)
    _, number, prefix = known_stations.identify(request.station, kits)
    return drive / f"Talkbooth {prefix} kit {sum(kit.number == number for kit in kits) + 1}"


def plan_kit(study: Study, store: Store, target: Path, request: KitRequest) -> KitPlan:
    folder = study.folder
    require_home(folder, "be packed")
    require_consent(study.settings)
    _require_empty(target, folder)
    kits = known_stations.kits_of(folder)
    name, number, prefix = known_stations.identify(request.station, kits)
    earlier = [kit for kit in kits if kit.number == number]
    if request.update and not earlier:
        known = ", ".join(dict.fromkeys(kit.station for kit in kits)) or "none"
        raise StudyError(f"{name} has had no kit to update. The study's stations are: {known}.")
    if request.app and (request.study_only or request.update):
        raise StudyError("--app cannot go with --study-only or --update, which leave the app out.")
    app = (
        None
        if request.study_only or request.update
        else choose_bundle(request.app, study.settings.machine.device)
    )
    setup, frozen = protocol.setup_from(study, store), protocol.in_force(study)
    if frozen and (changes := protocol.changes(frozen.setup, setup)):
        raise protocol.AmendmentNeededError(study, changes)

    study_id, public = kits[0].study if kits else secrets.token_hex(8), known_stations.newest_key(kits)
    available = keys.available_keys(request.key)
    # A key that was replaced for one station serves the others too.
    key_is_new = public is None or (request.new_key and public not in (each.public for each in available))
    key = keys.key_for(public, available) if public and not key_is_new else keys.new_key(study_id)
    for place, what in ((folder, "the study's folder"), (target, "the kit")):
        if key.path.resolve().is_relative_to(place.resolve()):
            raise StudyError(f"The private key, {key.path}, must not lie within {what}. Move one of them.")

    stored = study.systems_config.resolve(store)
    models = {each: (store.folder / each, _portable(store.folder / each)) for each in stored}
    origins: dict[str, Path | bytes] = {
        FILE_NAME: contents.station_study_file(study, name),
        **contents.inputs(study),
    }
    study_files = {place: kit_file(origin) for place, origin in origins.items()}
    parts = {_content_id(place, [each.file]): [each.file] for place, each in study_files.items()}
    parts |= {_content_id(f"/{name}", own := [*x.files.values()]): own for name, (_, x) in models.items()}
    # What every earlier kit held is there whichever of them were installed. The study file always travels,
    # so that the newest kit alone can repair it.
    held = set(list(parts)[1:]).intersection(*(kit.carried for kit in earlier)) if request.update else set()
    sizes = {file.sha256: file.size for files in parts.values() for file in files}
    sent = sizes.keys() - {file.sha256 for content in parts.keys() - held for file in parts[content]}
    size = _OVERHEAD + sum(size for each, size in sizes.items() if each not in sent)
    size += sum((app[0] / each).stat().st_size for each in app[1].files) if app else 0
    require_room(target, size, "The kit")
    packed = events.Packed(
        study=study_id,
        station=name,
        number=number,
        prefix=prefix,
        kit=len(earlier) + 1,
        amendment=frozen.number if frozen else 0,
        public_key=key.public,
        key_number=max((kit.key_number for kit in kits), default=0) + key_is_new,
        carried=tuple(parts),
        withdrawals=(),
        author="",
    )
    return KitPlan(
        study=study,
        target=target,
        setup=setup,
        packed=packed,
        key=key,
        key_is_new=key_is_new,
        app=app,
        study_files=study_files,
        models=models,
        sent=frozenset(sent),
        size=size,
        needs=needs(study, stored, app and app[1], sum(sizes.values())),
        notes=tuple(_notes(study, stored, packed, frozen=frozen is not None, whole=not request.update)),
    )


def _content_id(place: str, files: list[StoredFile]) -> str:
    return digest([place, sorted(file.sha256 for file in files)])[:24]


def _require_empty(target: Path, study: Path) -> None:
    if any(
        target.resolve().is_relative_to(study.resolve() / x)
        for x in (layout.SESSIONS, layout.LOG, layout.RUNS)
    ):
        raise StudyError(f"{target} is within the study's record. Name another place for the kit.")
    if target.exists() and not target.is_dir():
        raise StudyError(f"{target} is a file. Name a new folder for the kit.")
    names = [path.name for path in target.iterdir()] if target.exists() else []
    if UNFINISHED not in names and any(x[0] != "." and x.lower() not in _SYSTEM_FOLDERS for x in names):
        raise StudyError(
            f"{target} has files in it, and nothing is overwritten. Name a new folder for the kit."
        )


def _portable(folder: Path) -> Manifest:
    """A local source is kept by its last part, since the folders above it can name a person."""
    manifest = read_manifest(folder)
    assert manifest
    if manifest.recipe.on_hub:
        return manifest
    paths = {
        key: Path(value).name for key in ("source", "projector") if (value := getattr(manifest.recipe, key))
    }
    return manifest.model_copy(update={"recipe": manifest.recipe.model_copy(update=paths), "stamp": None})


def _notes(
    study: Study, models: Mapping[str, StoredModel], packed: events.Packed, *, frozen: bool, whole: bool
) -> Iterator[str]:
    if not frozen:
        yield "This freezes the study. A later change needs an amendment, which an update carries."
    if packed.kit > 1 and whole:
        yield f"{packed.station} has had a kit before. For a second computer, use a name of its own."
    if any(question.quota for question in study.settings.screening):
        yield "Each station fills the quotas by itself, as it cannot know of the others."
    if study.settings.blinding.reveal:
        yield "With reveal = true, the station's screen names the systems after each trial."
    for registry, used in (
        (KINDS, {spec.kind for spec in study.settings.systems}),
        (ENGINES, {model.engine for model in models.values()}),
    ):
        for name in sorted(used - registry.built_in.keys()):
            yield (
                f"The {registry.noun} {name!r} is a package's. "
                "The station has it only in an app built with that package installed."
            )
    yield from dict.fromkeys(
        x for spec in study.settings.systems for x in spec.station_needs(study.systems_config)
    )
