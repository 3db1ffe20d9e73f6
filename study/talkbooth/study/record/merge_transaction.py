"""Taking many sessions and log entries into a study at once: all of them, or none.

They are gathered in a hidden folder. A mark then makes the decision durable, and each is moved into place.
After a crash, the next command moves the rest if the mark is there, and otherwise throws them all away.
"""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from talkbooth.resources.drives import writing_to
from talkbooth.resources.renaming import delete, rename
from talkbooth.study.base.errors import StudyError
from talkbooth.study.record import durable, layout

FOLDER = ".intake"
_DECIDED = "decided"


class MergeTransaction:
    """A unit is a session's folder, a run's folder or a log entry. One in `folder` replaces the study's."""

    def __init__(self, study: Path) -> None:
        self.study = study
        self.folder = study / FOLDER

    def current(self, unit: str) -> Path:
        """The unit as the study will have it. It need not exist."""
        return self.folder / unit if (self.folder / unit).exists() else self.study / unit

    def editable(self, unit: str) -> Path:
        """A private copy of a session's or a run's folder, which is empty if the study has none."""
        own = self.folder / unit
        if not own.exists() and (self.study / unit).exists():
            # Unlike copytree, this lets an error such as a full disk come out as it is.
            for path in (x for x in (self.study / unit).rglob("*") if x.is_file() and x.suffix != ".lock"):
                copy = own / path.relative_to(self.study / unit)
                copy.parent.mkdir(parents=True, exist_ok=True)
                with writing_to(copy):
                    shutil.copy2(path, copy)
        own.mkdir(parents=True, exist_ok=True)
        return own


@contextlib.contextmanager
def taking_in(study: Path) -> Iterator[MergeTransaction]:
    """Unless the block raises, what it gathered enters the study."""
    with layout.deciding(study):
        _settle(study)
        transaction = MergeTransaction(study)
        durable.make_folder(transaction.folder.absolute())
        try:
            yield transaction
            for path in transaction.folder.rglob("*"):
                if path.is_dir():
                    durable.sync_folder(path)
                else:
                    with path.open("r+b") as file:
                        durable.sync_file(file.fileno())
            durable.write_file(transaction.folder / _DECIDED, b"")
        finally:
            _settle(study)


def finish_merge(study: Path) -> None:
    if (study / FOLDER / _DECIDED).exists():
        with layout.deciding(study):
            _settle(study)
    elif (study / FOLDER).exists():
        # Whoever holds the lock may still be gathering.
        with contextlib.suppress(StudyError), layout.deciding(study, wait_s=0):
            _settle(study)


def _settle(study: Path) -> None:
    folder = study / FOLDER
    try:
        if (folder / _DECIDED).exists():
            # The log first, so that a tombstone is never behind the data.
            for part in (layout.LOG, layout.RUNS, layout.SESSIONS):
                _move_in(folder / part, study / part, folder / f"replaced-{part}")
            delete(folder / _DECIDED)
        if folder.exists():
            shutil.rmtree(folder)
    except OSError as error:
        raise StudyError(
            f"A merge is not finished: {error.filename or study} cannot be moved. "
            "Close any program that has it open. Opening the study again then finishes the job."
        ) from error


def _move_in(source: Path, target: Path, replaced: Path) -> None:
    if not source.is_dir():
        return
    durable.make_folder(target.absolute())
    replaced.mkdir(exist_ok=True)
    for unit in sorted(source.iterdir()):
        if (target / unit.name).is_dir():
            rename(target / unit.name, replaced / unit.name)
        rename(unit, target / unit.name)
    durable.sync_folder(target)
