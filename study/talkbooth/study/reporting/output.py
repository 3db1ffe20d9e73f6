"""Where a report or an export goes. It appears whole or not at all, and replaces nothing."""

import secrets
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from talkbooth.resources import drives
from talkbooth.resources.renaming import rename
from talkbooth.study.base.errors import StudyError
from talkbooth.study.record import database, durable, layout, outputs, study_log
from talkbooth.study.record.events import Unblinded

Kind = Literal["report", "export"]


@dataclass(frozen=True)
class Written:
    """`erasable` means that it lies within the study, so that a withdrawal of anyone in it deletes it."""

    path: Path
    files: tuple[str, ...]
    erasable: bool


class Destination:
    """Make one before reading the study, so that a withdrawal in between is noticed.

    By default it is a new folder in the study's reports or exports. `out` names a new or empty folder
    instead, or with `one_file` a new file.
    """

    def __init__(
        self, folder: Path, kind: Kind, out: Path | None, *, simulated: bool, one_file: bool = False
    ) -> None:
        self._folder, self._kind, self._simulated, self._one_file = folder, kind, simulated, one_file
        self._out = out and out.expanduser()
        self._withdrawn = study_log.withdrawn_sessions(folder)
        self._path()

    def write(
        self, files: Mapping[str, bytes | Path], *, votes: int, sessions: Sequence[str], logged: bool = False
    ) -> Written:
        """`votes` and `sessions` say what it holds. Real ones are logged before anything can be read.

        A path stands for a copy of that file.
        With `logged`, the unblinding is in the log already, and only a copy beyond reach is added.
        """
        with layout.deciding(self._folder):
            if study_log.withdrawn_sessions(self._folder) != self._withdrawn:
                raise StudyError(f"Someone withdrew while the {self._kind} was being made. Make it again.")
            path = self._path()
            place, home = path.resolve(), self._folder.resolve()
            erasable = place.is_relative_to(home)
            inside = place.is_dir()
            stage = (place if inside else place.parent) / f".{self._kind}-{secrets.token_hex(4)}.part"
            try:
                durable.make_folder(stage)
                if not self._simulated and ((votes and not logged) or (sessions and not erasable)):
                    self._log(votes, None if erasable else place, sessions)
                if erasable:
                    named = {place.name: next(iter(files.values()))} if self._one_file else files
                    root = place.parent if self._one_file else place
                    outputs.save(self._folder, outputs.describe(self._folder, root, named, sessions))
                for name, data in files.items():
                    durable.make_folder((stage / name).parent)
                    if isinstance(data, Path):
                        durable.copy_file(data, stage / name)
                    else:
                        durable.write_file(stage / name, data)
                if self._one_file:
                    rename(stage / next(iter(files)), place)
                elif inside:
                    # The user's own empty folder may be a drive, or the one that their shell is in.
                    for entry in list(stage.iterdir()):
                        rename(entry, place / entry.name)
                else:
                    rename(stage, place)
                durable.sync_folder(stage.parent)
            except OSError as error:
                text = f"{path} cannot be written: {drives.reason_of(error, path)}."
                raise StudyError(text, drives.cause_of(error)) from error
            finally:
                shutil.rmtree(stage, ignore_errors=True)
        database.update(self._folder, verify=False)
        return Written(path, (path.name,) if self._one_file else tuple(files), erasable)

    def _path(self) -> Path:
        if self._out is None:
            stem = f"{'simulated-' if self._simulated else ''}{datetime.now(UTC):%Y%m%d-%H%M%S}"
            return durable.unused(self._folder / f"{self._kind}s" / stem)
        out = self._out
        if any(
            out.resolve().is_relative_to(self._folder.resolve() / x)
            for x in (layout.SESSIONS, layout.LOG, layout.RUNS)
        ):
            raise StudyError(f"{out} is within the study's record. Name another place with --out.")
        if out.exists() and (self._one_file or not out.is_dir()):
            raise StudyError(f"{out} exists already, and nothing is overwritten. Give --out a new name.")
        if out.exists() and any(out.iterdir()):
            raise StudyError(
                f"{out} has files in it, and nothing is overwritten. Give --out a new folder, "
                f"such as {out / self._kind}."
            )
        return out

    def _log(self, votes: int, outside: Path | None, sessions: Sequence[str]) -> None:
        entry = Unblinded(
            author=study_log.author(),
            votes=votes,
            output=self._kind,
            outside=str(outside).encode(errors="backslashreplace").decode() if outside else None,
            sessions=tuple(sessions) if outside else (),
        )
        try:
            study_log.log(self._folder, entry)
        except OSError as error:
            raise StudyError(
                f"Each {self._kind} is logged as unblinding, and {self._folder} cannot be written: "
                f"{drives.reason_of(error, self._folder)}.",
                drives.cause_of(error),
            ) from error
