"""To a field site and back: `pack`, `unpack`, `station`, `collect`, `merge` and `ethics`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson, StudyFolder
from talkbooth.desktop.cli.result_printing import warn
from talkbooth.desktop.cli.terminal import out, print_json, printable, showing_progress

if TYPE_CHECKING:
    from talkbooth.installer.kit.plan import KitPlan

KitFolder = Annotated[Path, typer.Argument(metavar="KIT", help="The kit's folder.")]
KeyFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A second copy of the study's private key, if it is not here."),
]


def pack(
    folder: StudyFolder,
    target: KitFolder,
    station: Annotated[str, typer.Option(metavar="NAME", help="Give each computer a name of its own.")],
    bundle: Annotated[
        Path | None,
        typer.Option("--app", metavar="BUNDLE", help="The built app. By default, this platform's."),
    ] = None,
    study_only: Annotated[bool, typer.Option("--study-only", help="For a site that has the app.")] = False,
    update: Annotated[
        bool, typer.Option("--update", help="A small kit with what is new: amendments and withdrawals.")
    ] = False,
    key: KeyFile = None,
    new_key: Annotated[bool, typer.Option("--new-key", help="Replace a private key that is lost.")] = False,
) -> None:
    """Make a kit for a station with no network. This freezes the study."""
    from talkbooth.inference.store import Store
    from talkbooth.installer import keys, site_documents
    from talkbooth.installer.kit import packing
    from talkbooth.installer.kit.plan import KitRequest
    from talkbooth.study.lifecycle.study_folder import open_study

    order = KitRequest(station, bundle, study_only, update, key, new_key)
    with showing_progress() as progress:
        plan = packing.pack(open_study(folder), Store(), target, order, announce=_announce, progress=progress)
    out.print(printable(f"Wrote and verified {target}. The site starts with its {site_documents.GUIDE}."))
    if plan.key_is_new:
        out.print(f"\nThe study's private key is {plan.key.path}", style="bold")
        out.print(keys.SECOND_COPY)


def _announce(plan: "KitPlan") -> None:
    from talkbooth.inference.store import size_in_words

    out.print(f"Kit {plan.packed.kit} for {plan.packed.station}: {size_in_words(plan.size)}", style="bold")
    out.print("The site needs:")
    for topic, text in plan.needs.items():
        out.print(f"  {topic + ':':12}{text}")
    for note in plan.notes:
        out.print(note)


def unpack(source: KitFolder, folder: StudyFolder) -> None:
    """Verify a kit, and install it as a station or update one. No session is touched."""
    from talkbooth.installer.kit import unpacking

    with showing_progress() as progress:
        done = unpacking.unpack(source, folder, progress)
    out.print(printable(f"{folder} is the station {done.kit.station}, with kit {done.kit.kit}."))
    for note in done.notes:
        out.print(note)
    out.print(f'Open it with: talkbooth station "{folder}"')


def station(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[STUDY]", help="By default, the station on this computer.")
    ] = None,
    kit: Annotated[Path | None, typer.Option(help="Install this kit first, and run the check.")] = None,
) -> None:
    """Open a station's window, which shows no standings and names no system."""
    from talkbooth.desktop.screen import require_screen
    from talkbooth.study.lifecycle.station import FILE_NAME, require_station

    if folder and not kit and not (folder / FILE_NAME).exists():
        require_station(folder)
    require_screen()
    from talkbooth.desktop.window.application import show_station

    show_station(folder, kit)


def collect(
    folder: StudyFolder,
    target: Annotated[str, typer.Argument(metavar="RETURN", help="A new file, or a folder to make one in.")],
) -> None:
    """Write all of a station's sessions to a return, which only the investigator can open."""
    from talkbooth.inference.store import size_in_words
    from talkbooth.installer.returns import collecting

    with showing_progress() as progress:
        done = collecting.collect(folder, Path(target), progress, within=target.endswith(("/", os.sep)))
    out.print(
        printable(f"Wrote and verified {done.path} ({size_in_words(done.size)}). Sessions: {done.sessions}.")
    )
    warn(done.warnings)


def merge(
    folder: StudyFolder,
    returns: Annotated[
        list[Path],
        typer.Argument(metavar="RETURN...", help="Return files, or folders with returns or backups."),
    ],
    key: KeyFile = None,
    as_json: AsJson = False,
) -> None:
    """Take in stations' returns, all or none, in any order and any number of times."""
    from talkbooth.installer.returns import merging
    from talkbooth.study.lifecycle.study_folder import open_folder

    with showing_progress() as progress:
        found = merging.merge(open_folder(folder), returns, key, progress)
    if as_json:
        print_json({"stations": found})
        return
    for each in found:
        out.print(printable(each.station), style="bold")
        for line in each.lines():
            out.print(printable(f"  {line}"))


def ethics(
    folder: StudyFolder,
    to: Annotated[
        Path | None, typer.Option("--out", "-o", help="A new .html file. By default, in the study's reports.")
    ] = None,
) -> None:
    """Write a data sheet for an ethics board: what is recorded, where it is kept, and who can open it."""
    from talkbooth.installer.site_documents import write_data_sheet
    from talkbooth.study.lifecycle.study_folder import open_study

    out.print(printable(f"Wrote {write_data_sheet(open_study(folder), to)}"))
