"""A list, with checksums, of each report, export and data sheet within a study's folder. This is a stored format.

It is how Talkbooth knows which files are its own and unchanged, and whose data they can hold.
"""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from talkbooth.inference.store.manifest import ManifestPart, StoredFile
from talkbooth.study.base.errors import StudyError, TooNewError
from talkbooth.study.record import durable, layout
from talkbooth.study.record.documents import read_document

FORMAT = 1


class Output(ManifestPart):
    format: int = FORMAT
    place: str
    """The folder that its files' names start from, relative to the study's."""
    files: dict[str, StoredFile]
    sessions: tuple[str, ...]
    """Those whose data it can hold."""


def describe(folder: Path, place: Path, files: Mapping[str, bytes | Path], sessions: Iterable[str]) -> Output:
    return Output(
        place=place.resolve().relative_to(folder.resolve()).as_posix(),
        files={name: _stored(data) for name, data in files.items()},
        sessions=tuple(sessions),
    )


def _stored(source: bytes | Path) -> StoredFile:
    data = source.read_bytes() if isinstance(source, Path) else source
    return StoredFile(size=len(data), sha256=hashlib.sha256(data).hexdigest())


def save(folder: Path, output: Output) -> Path:
    """Do this before its files are written, so that none is ever there without it."""
    path = folder / layout.OUTPUTS / f"{layout.new_writer()}.json"
    durable.make_folder(path.parent.absolute())
    durable.write_file(path, output.model_dump_json(indent=1).encode() + b"\n")
    return path


def listed(folder: Path) -> dict[Path, Output]:
    """By the file that lists each. A damaged list proves nothing, and is passed over."""
    found = {}
    for path in sorted((folder / layout.OUTPUTS).glob("[!.]*.json")):
        try:
            found[path] = read_document(path, Output, FORMAT, "")
        except TooNewError:
            raise
        except StudyError:
            continue
    return found


def is_unchanged(path: Path, file: StoredFile) -> bool:
    if path.is_symlink() or not path.is_file() or path.stat().st_size != file.size:
        return False
    with path.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest() == file.sha256
