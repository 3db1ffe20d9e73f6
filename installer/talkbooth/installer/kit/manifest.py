"""kit.json: what a kit holds, with a checksum of every file and of itself. This is a stored format."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import AfterValidator

from talkbooth.inference.store.disk import checksum
from talkbooth.inference.store.manifest import Manifest, ManifestPart, Sha256, StoredFile
from talkbooth.inference.store.recipes import is_name
from talkbooth.resources.progress import Progress, StepCounter
from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle.station import KIT_NAME
from talkbooth.study.record.documents import parse_document, read_limited

FORMAT = 1
MOST_LISTED = 10
COPY_AGAIN = "Ask the investigator for a new copy of the kit."
_WRONG_FOLDER = "Choose the kit's own folder."
_BLANK = b"0" * 64
# In every format, so that damage is never taken for a newer one.
_OWN_CHECKSUM = re.compile(rb'(?<="checksum": ")[0-9a-f]{64}')


def _inside(path: str) -> str:
    if not path or path.startswith("/") or re.search(r"\\|^\w:", path) or ".." in PurePosixPath(path).parts:
        raise ValueError("leads outside")
    return path


def _model_name(name: str) -> str:
    if not is_name(name):
        raise ValueError("is no model's name")
    return name


InsidePath = Annotated[str, AfterValidator(_inside)]
Name = Annotated[str, AfterValidator(_model_name)]


class Kit(ManifestPart):
    format: int = FORMAT
    checksum: str = _BLANK.decode()
    """Of this file, with zeros here."""
    study: Name
    station: str
    number: int
    prefix: str
    kit: int
    amendment: int
    public_key: str
    secret: str
    backup_key: str
    excluded: tuple[str, ...]
    study_files: dict[InsidePath, StoredFile]
    """All that the station's folder should hold, even what an update leaves out."""
    models: dict[Name, Manifest]
    carried: dict[Sha256, tuple[InsidePath, ...]]
    """For each of those files that is in the kit, by its checksum: its parts."""
    files: dict[InsidePath, StoredFile]
    """Every other file of the kit. Their names are numbers, so that no message about one names a model."""

    def to_bytes(self) -> bytes:
        return _with_own_checksum(self.model_dump_json(indent=1).encode() + b"\n")


def _with_own_checksum(data: bytes) -> bytes:
    digest = hashlib.sha256(_OWN_CHECKSUM.sub(_BLANK, data, count=1)).hexdigest()
    return _OWN_CHECKSUM.sub(digest.encode(), data, count=1)


def read_kit(folder: Path, remedy: str = "") -> Kit:
    path = folder / KIT_NAME
    if not path.is_file():
        raise StudyError(f"{folder} has no {KIT_NAME}, so it is not a whole kit. {remedy or _WRONG_FOLDER}")
    remedy = remedy or COPY_AGAIN
    data = read_limited(path, remedy)
    if not _OWN_CHECKSUM.search(data) or data != _with_own_checksum(data):
        raise StudyError(f"{path} is damaged. {remedy}")
    return parse_document(data, path, Kit, FORMAT, remedy)


def verify_kit(folder: Path, files: Mapping[str, StoredFile], progress: Progress) -> None:
    """Reads every byte, and names each file that is not as it was packed."""
    faults = list(_faults(folder, files, progress))
    if len(faults) > MOST_LISTED:
        faults[MOST_LISTED:] = [f"{len(faults) - MOST_LISTED} more files are damaged or missing."]
    if faults:
        raise StudyError("\n".join([f"The kit in {folder} is damaged.", *faults, COPY_AGAIN]))


def _faults(folder: Path, files: Mapping[str, StoredFile], progress: Progress) -> Iterator[str]:
    advance = StepCounter(progress, "Checking the kit", sum(file.size for file in files.values()))
    for name, file in files.items():
        try:
            if (size := (folder / name).stat().st_size) != file.size:
                yield f"{name} has {size:,} bytes in place of {file.size:,}."
            elif checksum(folder / name, advance) != file.sha256:
                yield f"{name} has changed since it was packed."
        except FileNotFoundError:
            yield f"{name} is missing."
        except OSError as error:
            yield f"{name} cannot be read: {error.strerror}."
