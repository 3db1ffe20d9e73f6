"""The built app, as `bootstrap.py bundle` leaves it. bundle.json is a stored format."""

import importlib.metadata
import platform
import sys
from pathlib import Path

from talkbooth.inference.store import home_folder
from talkbooth.inference.store.manifest import ManifestPart, Sha256
from talkbooth.resources.errors import Cause
from talkbooth.study.base.errors import StudyError
from talkbooth.study.record.documents import read_document

FORMAT = 1
MANIFEST = "bundle.json"
PROGRAM = "program.tar.gz"
NOTICES = "NOTICES.txt"
SOURCE = "source.zip"
BUILD = "python3 installer/bootstrap.py bundle"


class Bundle(ManifestPart):
    format: int = FORMAT
    version: str
    system: str
    """As `sys.platform` names it."""
    processor: str
    oldest: str
    """The oldest glibc, macOS or Windows that it runs on."""
    instructions: tuple[str, ...]
    driver: int | None
    """The oldest NVIDIA driver, for a CUDA build."""
    installed_size: int
    files: dict[str, Sha256]


def processor() -> str:
    return {"amd64": "x86_64", "aarch64": "arm64"}.get(name := platform.machine().lower(), name)


def usual_place(*, cuda: bool) -> Path:
    return home_folder() / "bundles" / f"{sys.platform}-{processor()}-{'cuda' if cuda else 'cpu'}"


def read_bundle(folder: Path) -> Bundle:
    if not all((folder / name).is_file() for name in (MANIFEST, PROGRAM, NOTICES, SOURCE)):
        raise StudyError(f"{folder} is not a whole app bundle. Name the folder that `{BUILD}` wrote.")
    return read_document(folder / MANIFEST, Bundle, FORMAT, f"Build it again with: {BUILD}")


def choose_bundle(given: Path | None, device: str) -> tuple[Path, Bundle]:
    """The given one, or else this platform's. It must be able to run a study with this `device`."""
    kinds = [True] if device == "cuda" else [False, True]
    built = (place for cuda in kinds if ((place := usual_place(cuda=cuda)) / MANIFEST).exists())
    folder = given or next(built, None)
    build = f"{BUILD} --cuda" if device == "cuda" else BUILD
    if folder is None:
        raise StudyError(
            "The app has not been built for kits on this computer.",
            Cause.APP_NOT_BUILT,
            f"Build it once, with: {build}\n"
            "Or name one that was built elsewhere with --app, or use --study-only for a site that has the app.",
        )
    bundle = read_bundle(folder)
    if bundle.version != (version := importlib.metadata.version("talkbooth")):
        problem = f"{folder} holds Talkbooth {bundle.version}, and this is {version}."
    elif device == "cuda" and bundle.driver is None:
        problem = f'The study sets device = "cuda", and {folder} is a CPU build.'
    else:
        return folder, bundle
    raise StudyError(problem, Cause.APP_NOT_BUILT, f"Run: {build}")
