"""Finding out whether a stored model's files are still the ones in its manifest."""

from contextlib import suppress
from pathlib import Path

from talkbooth.inference.store.disk import checksum
from talkbooth.inference.store.manifest import MANIFEST, Manifest
from talkbooth.resources.progress import Progress, StepCounter

NOTE = "damaged.txt"
"""Left by a failed checksum, so that the quick check knows of damage that no size shows."""


def visible_damage(folder: Path, manifest: Manifest) -> str | None:
    """What is wrong, as far as can be told without reading the weights."""
    if wrong_size := _wrong_size(folder, manifest):
        return wrong_size
    if (folder / NOTE).exists():
        return (folder / NOTE).read_text(encoding="utf-8", errors="replace").strip() or "a checksum failed"
    return None


def any_damage(folder: Path, manifest: Manifest, progress: Progress) -> str | None:
    """What is wrong, after reading every byte. The verdict is remembered unless the store is read-only."""
    if wrong_size := _wrong_size(folder, manifest):
        return wrong_size
    advance = StepCounter(progress, "checking", sum(file.size for file in manifest.files.values()))
    for name, file in manifest.files.items():
        if checksum(folder / name, advance) != file.sha256:
            damage = f"{name} does not match its checksum"
            with suppress(OSError):
                (folder / NOTE).write_text(damage + "\n", encoding="utf-8")
            return damage
    with suppress(OSError):
        (folder / NOTE).unlink(missing_ok=True)
        (folder / MANIFEST).touch()
    return None


def is_whole(folder: Path, manifest: Manifest, progress: Progress) -> bool:
    """Reads the weights only if they were written to since their last check."""
    if visible_damage(folder, manifest):
        return False
    checked = (folder / MANIFEST).stat().st_mtime_ns
    if all((folder / name).stat().st_mtime_ns < checked for name in manifest.files):
        return True
    return any_damage(folder, manifest, progress) is None


def _wrong_size(folder: Path, manifest: Manifest) -> str | None:
    for name, file in manifest.files.items():
        if not (folder / name).is_file():
            return f"{name} is missing"
        size = (folder / name).stat().st_size
        if size != file.size:
            fault = "is truncated" if size < file.size else "has grown"
            return f"{name} {fault} ({size:,} bytes instead of {file.size:,})"
    return None
