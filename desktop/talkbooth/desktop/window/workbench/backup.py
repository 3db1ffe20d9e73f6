"""Backing the study up to a second drive, and restoring one."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.widgets.plain import hidden, label, line_edit, show_text
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.installer import lab_backup


def back_up(page: WorkbenchPage, *, ask: bool = True) -> None:
    """Without `ask`, to the last drive if it is there."""
    folder, last = page.folder, lab_backup.state_of(page.folder).drive
    known = last and not ask and not lab_backup.needs_passphrase(folder, Path(last))
    drive = Path(last) if known else dialogs.choose_folder(page, "Choose the backup drive", last)
    if drive is None:
        return
    passphrase = _new_passphrase(page) if lab_backup.needs_passphrase(folder, drive) else ""
    if passphrase is not None:
        page.work(
            "Backing up",
            lambda progress: lab_backup.back_up(folder, drive, passphrase, progress),
            lambda made: page.announce(
                f"Backed up and verified in {made.folder}. Sessions: {made.sessions:,}.", made.warnings
            ),
        )


def _new_passphrase(parent: QWidget) -> str | None:
    first, second = line_edit("Passphrase", secret=True), line_edit("Once more", secret=True)
    about = label(
        "The backup is encrypted. Keep its passphrase away from this computer: nobody can restore it without."
    )
    problem = hidden(label(role="notice"))
    fields = dialogs.form({"Passphrase": first, "Once more": second})
    dialog = dialogs.Dialog(parent, "Choose a passphrase", about, fields, problem, yes="Back up")

    def is_sound() -> bool:
        short = (
            f"Use at least {lab_backup.SHORTEST_PASSPHRASE} characters."
            if len(first.text()) < lab_backup.SHORTEST_PASSPHRASE
            else ""
        )
        show_text(problem, short or ("" if first.text() == second.text() else "The two differ."))
        return not problem.text()

    dialog.may_accept = is_sound
    dialog.require(first, second)
    return first.text() if dialog.ask() else None


def ask_what_to_restore(parent: QWidget) -> tuple[Path, Path, str] | None:
    """The backup, the study's new folder and the passphrase."""
    source, target = (
        dialogs.FolderField("The backup"),
        dialogs.FolderField("New folder", str(Path.home() / "Talkbooth" / "restored")),
    )
    passphrase = line_edit("Passphrase", secret=True)
    fields = dialogs.form({"The backup": source, "New folder": target, "Passphrase": passphrase})
    about = label("The backup is a folder whose name begins “Talkbooth study”.", "soft")
    dialog = dialogs.Dialog(parent, "Restore a backup", about, fields, yes="Restore")
    dialog.require(source.edit, target.edit, passphrase)
    return (
        (source.path, target.path, passphrase.text())
        if dialog.ask() and source.path and target.path
        else None
    )
