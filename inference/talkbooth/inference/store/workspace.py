"""The place where one process at a time builds a model, and from which it enters the store in one step."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from talkbooth.resources.progress import Progress
from talkbooth.resources.renaming import rename


class Workspace:
    def __init__(self, models: Path, name: str) -> None:
        self.root = models / ".partial" / name
        self.downloads = self.root / "downloads"
        self.draft = self.root / "draft"
        self._replaced = self.root / "replaced"
        self._model = models / name
        self._lock = models / ".locks" / f"{name}.lock"

    @contextmanager
    def held(self, progress: Progress) -> Iterator[None]:
        """Wait for any other process. However the block ends, only unfinished downloads stay behind."""
        from filelock import FileLock, Timeout  # Slow to import, and only writers need it.

        self._lock.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._lock)
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            progress("waiting for another Talkbooth that is working on it", 0, 0)
            held = lock.acquire()
        with held:
            try:
                self._tidy()
                self.downloads.mkdir(parents=True, exist_ok=True)
                self.draft.mkdir()
                yield
            finally:
                self._tidy()

    def publish(self) -> None:
        """Make the draft the stored model."""
        if self._model.exists():
            rename(self._model, self._replaced)
        rename(self.draft, self._model)
        self.drop_downloads()

    def discard_model(self) -> None:
        """Take the model out of the store in one step, so that an interruption cannot leave half of it."""
        if self._model.is_symlink():
            self._model.unlink()
        elif self._model.exists():
            rename(self._model, self.draft / "removed")
        self.drop_downloads()

    def drop_downloads(self) -> None:
        shutil.rmtree(self.downloads, ignore_errors=True)

    def _tidy(self) -> None:
        if self._replaced.exists() and not self._model.exists():
            rename(self._replaced, self._model)  # A repair was stopped between its two renames.
        if self._replaced.is_symlink():
            self._replaced.unlink()
        shutil.rmtree(self._replaced, ignore_errors=True)
        shutil.rmtree(self.draft, ignore_errors=True)
        with suppress(OSError):
            self.downloads.rmdir()
        with suppress(OSError):
            self.root.rmdir()
