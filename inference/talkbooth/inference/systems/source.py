"""The files that make up a user's module, found without running it."""

import functools
import hashlib
import importlib.util
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from talkbooth.inference.systems.shared_settings import digest

CODE = (".py", ".so", ".pyd")
LIBRARY_FOLDERS = ("site-packages", "dist-packages", "_internal")
# A file past this size, such as weights, is read again only if its size or its time has changed.
LARGE_FILE = 2**24
# By pattern and not by `ast`, since the file can be written for a later Python than this one.
_IMPORT = re.compile(
    r"(?:^|[;:])[ \t]*(?:from[ \t]+(?P<package>[\w.]+)[ \t]+)?import\b[ \t]*"
    r"(?P<names>\([^)]*\)|\*|[\w.]+(?: +as +\w+)?(?: *, *[\w.]+(?: +as +\w+)?)*)[ \t]*(?=$|[#;])",
    re.MULTILINE,
)


@dataclass(frozen=True)
class ModuleSource:
    root: Path
    """The folder that it is imported from."""
    files: Mapping[str, str]
    """Checksums, by path from the root."""
    libraries: frozenset[str]
    """What it imports from elsewhere, apart from Python's own."""

    @property
    def checksum(self) -> str:
        return digest(dict(self.files))


def source_in(root: Path, module: str) -> ModuleSource | None:
    """The module's file or its whole package, and in turn whatever that imports from the same folder."""
    waiting, files, imported = list(_files_of(root, module)), dict[str, str](), set[str]()
    while waiting:
        path = waiting.pop()
        if (name := path.relative_to(root).as_posix()) not in files:
            files[name] = checksum_of(path)
            new = set(_imports(path, name.split("/")[:-1])) - imported
            imported |= new
            if root.name not in LIBRARY_FOLDERS:
                waiting += (file for each in new for file in _files_of(root, each))
    own = {re.split(r"[./]", name)[0] for name in files}
    libraries = {name.partition(".")[0] for name in imported} - own - sys.stdlib_module_names - {""}
    return ModuleSource(root, files, frozenset(libraries)) if files else None


def installed_source(module: str) -> ModuleSource | None:
    """Among Talkbooth's own packages."""
    # Only a dotted name would make this import anything.
    spec = importlib.util.find_spec(module.partition(".")[0])
    places: Iterable[str | None] = (spec.submodule_search_locations or [spec.origin]) if spec else []
    return source_among([each for each in places if each], module)


def source_among(places: Iterable[str], module: str) -> ModuleSource | None:
    """`places` are the file or the folders that an interpreter has for the first part of the module's name."""
    return next(filter(None, (source_in(Path(each).parent, module) for each in places)), None)


def files_under(path: Path) -> list[Path]:
    """A file, or a folder's files without the hidden and the compiled."""
    if path.is_file():
        return [path]
    found = (each for each in path.rglob("*") if each.is_file())
    return sorted(
        x for x in found if not any(y.startswith((".", "__pycache__")) for y in x.relative_to(path).parts)
    )


def checksum_of(path: Path) -> str:
    status = path.stat()
    read = _checksum if status.st_size > LARGE_FILE else _checksum.__wrapped__
    return read(path, status.st_size, status.st_mtime_ns)


@functools.cache
def _checksum(path: Path, *_: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _files_of(folder: Path, module: str) -> list[Path]:
    for part in filter(None, module.split(".")):
        if (folder / part / "__init__.py").is_file():
            return [path for path in files_under(folder / part) if path.suffix in CODE]
        compiled = [path for suffix in CODE[1:] for path in folder.glob(f"{part}.*{suffix[1:]}")]
        if files := [path for path in (folder / f"{part}.py", *compiled) if path.is_file()]:
            return files
        folder /= part
    return []


def _imports(path: Path, package: list[str]) -> Iterator[str]:
    """Every name that could be a module. `package` is the one that the file lies in."""
    text = path.read_text("utf-8-sig", "replace").replace("\\\n", " ") if path.suffix == ".py" else ""
    for found in _IMPORT.finditer(text):
        names = re.findall(r"([\w.]+)(?:\s+as\s+\w+)?", re.sub("#.*", "", found["names"]))
        if start := found["package"]:
            dots = len(start) - len(start.lstrip("."))
            above = package[: len(package) + 1 - dots] if dots else []
            start = ".".join([*above, start[dots:]]).rstrip(".")
            names = [start, *(f"{start}.{name}" for name in names)]
        yield from names
