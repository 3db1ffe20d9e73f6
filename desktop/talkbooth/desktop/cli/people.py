"""Listing, excluding and erasing participants."""

import dataclasses
from typing import Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson, Author, Reason, StudyFolder, Yes
from talkbooth.desktop.cli.result_printing import print_result
from talkbooth.desktop.cli.terminal import confirm, out, print_json, print_table, printable

Participant = Annotated[str, typer.Argument(help="A participant's id or withdrawal code.")]


def sessions(
    folder: StudyFolder,
    show: Annotated[
        str | None, typer.Option(metavar="ID", help="Show all that this participant gave.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List who has taken part. This shows no standings."""
    from talkbooth.study.analysis.attendance import list_sessions
    from talkbooth.study.reporting.result_tables.session import session_detail

    if show is not None:
        parts = session_detail(folder, show).parts
        print_json({"parts": parts}) if as_json else print_result(parts)
        return
    rows = list_sessions(folder)
    if as_json:
        print_json({"sessions": rows})
    elif not rows:
        out.print(f'There are no sessions yet. Start one with: talkbooth run "{folder}"')
    else:
        columns = {
            "Participant": [row.participant for row in rows],
            "Kind": ["simulated" if row.kind == "rehearsal" else row.kind for row in rows],
            "Started (UTC)": [row.started_at for row in rows],
            "Votes": [str(row.votes) for row in rows],
            "Rated": [str(row.rated) for row in rows],
            "Outcome": [row.state for row in rows],
            "Amendment": ["" if row.amendment is None else str(row.amendment) for row in rows],
        }
        if not any(row.rated for row in rows):
            del columns["Rated"]
        elif not any(row.votes for row in rows):
            del columns["Votes"]
        print_table(tuple(columns), list(zip(*columns.values(), strict=True)))


def exclude(
    folder: StudyFolder,
    participant: Participant,
    reason: Reason,
    trial: Annotated[int | None, typer.Option(help="Only this trial, by its number in the data.")] = None,
    author: Author = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the exclusion back.")] = False,
) -> None:
    """Leave a participant's votes out of the ranking. Nothing is deleted."""
    from talkbooth.study.lifecycle import participants
    from talkbooth.study.lifecycle.study_folder import open_folder

    participants.exclude(open_folder(folder), participant, trial, reason, author, undo=undo)
    what = f"Trial {trial} of {participant}" if trial else participant
    out.print(f"{what} is {'no longer ' if undo else ''}excluded.")


def withdraw(
    folder: StudyFolder,
    participant: Participant,
    author: Author = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase a participant's audio, text and votes for good, and print a receipt."""
    from talkbooth.study.lifecycle import withdrawal
    from talkbooth.study.lifecycle.study_folder import open_folder

    folder = open_folder(folder)
    found = withdrawal.sessions_to_erase(folder, participant)
    name = found[0].started.participant if found else participant
    if not (yes or confirm(f"Erase all the data of {name} from {folder}? {withdrawal.caution(found)}")):
        out.print("Nothing was erased.")
        return
    receipt = withdrawal.withdraw(folder, participant, author)
    if as_json:
        print_json({"participant": name, **dataclasses.asdict(receipt)})
        return
    out.print(f"Receipt for the withdrawal of {name}, ", style="bold", end="")
    out.print("\n".join(map(printable, receipt.as_text().split("\n"))))
