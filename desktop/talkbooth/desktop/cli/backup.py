"""`talkbooth backup` and `restore`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from talkbooth.desktop.cli.arguments import StudyFolder
from talkbooth.desktop.cli.result_printing import warn
from talkbooth.desktop.cli.terminal import out, printable, showing_progress
from talkbooth.study.base.errors import StudyError

VARIABLE = "TALKBOOTH_BACKUP_PASSPHRASE"


def _passphrase(*, new: bool) -> str:
    if VARIABLE in os.environ:
        return os.environ[VARIABLE]
    if not sys.stdin.isatty():
        raise StudyError(
            f"The backup's passphrase is needed. Put it in the variable {VARIABLE}, or use a terminal."
        )
    return str(typer.prompt("The backup's passphrase", hide_input=True, confirmation_prompt=new))


def backup(
    folder: StudyFolder, drive: Annotated[Path, typer.Argument(help="A folder on a second drive.")]
) -> None:
    """Bring the study's encrypted backup up to date. The first one on a drive asks for a passphrase."""
    from talkbooth.installer import lab_backup
    from talkbooth.study.lifecycle.study_folder import open_folder

    folder = open_folder(folder)
    passphrase = (
        _passphrase(new=True) if drive.is_dir() and lab_backup.needs_passphrase(folder, drive) else ""
    )
    with showing_progress() as progress:
        made = lab_backup.back_up(folder, drive, passphrase, progress)
    out.print(printable(f"Backed up and verified in {made.folder}. Sessions: {made.sessions:,}."))
    warn(made.warnings)


def restore(
    source: Annotated[Path, typer.Argument(metavar="BACKUP", help="The folder that `backup` made.")],
    folder: Annotated[Path, typer.Argument(metavar="STUDY", help="A new folder for the study.")],
) -> None:
    """Make a study's folder again from its backup."""
    from talkbooth.installer import lab_backup

    passphrase = _passphrase(new=False)
    with showing_progress() as progress:
        made = lab_backup.restore(source, folder, passphrase, progress)
    out.print(printable(f"Restored {made.folder}. Sessions: {made.sessions:,}."))
    warn(made.warnings)
