"""Making and changing a study."""

import sys
from typing import Annotated

import typer

from talkbooth.desktop.cli.arguments import Author, Reason, StudyFolder
from talkbooth.desktop.cli.terminal import err, out


def new(
    folder: StudyFolder,
    template: Annotated[
        str, typer.Option(help="demo, arena, talk-arena, multi-turn, rubric, conversation or hands-free.")
    ] = "demo",
) -> None:
    """Write a commented study.toml."""
    from talkbooth.study.lifecycle.study_folder import create_study

    create_study(folder, template)
    out.print(f"Wrote {folder / 'study.toml'}. Edit it, then:")
    for command in ("models add", "check", "run"):
        out.print(f'  talkbooth {command} "{folder}"')


def amend(folder: StudyFolder, reason: Reason, author: Author = None) -> None:
    """Record a change to a frozen study as a numbered amendment."""
    from talkbooth.inference.store import Store
    from talkbooth.study.lifecycle import protocol
    from talkbooth.study.lifecycle.study_folder import open_study
    from talkbooth.study.record import events, study_log
    from talkbooth.study.record.session_progress import all_sessions

    study = open_study(folder)
    before, setup = protocol.in_force(study), protocol.setup_from(study, Store())
    number, changes = protocol.amend(study, setup, reason, author)
    out.print(f"Amendment {number} is recorded. It changes: {', '.join(changes)}.")
    if before and (renewed := protocol.renewed(before.setup, setup)):
        out.print(f"Systems that changed on their own, and are ranked as new ones from here on: {renewed}.")
    elif "systems" in changes:
        out.print(
            "Each system that goes on keeps its votes. `talkbooth rank --by amendment` shows them apart."
        )
    if study_log.entries(study.folder, events.Packed):
        out.print(f'Send it to each station with: talkbooth pack "{folder}" KIT --station NAME --update')
    if unfinished := [each.started.participant for each in all_sessions(study.folder) if not each.outcome]:
        err.print(
            f"Warning: these sessions began earlier and cannot be resumed under it: {', '.join(unfinished)}."
        )


def texts() -> None:
    """Print every text of a session, to translate and paste into study.toml."""
    from talkbooth.study.design.texts import english_source

    sys.stdout.flush()
    # TOML is UTF-8, whatever the console uses.
    sys.stdout.buffer.write(english_source().encode())
