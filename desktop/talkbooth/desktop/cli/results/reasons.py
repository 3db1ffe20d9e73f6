"""`talkbooth reasons`: code why people chose. Nothing here names a system."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson, Author, Simulated, StudyEmbedder, StudyFolder
from talkbooth.desktop.cli.result_printing import print_result
from talkbooth.desktop.cli.terminal import out, print_json, printable, showing_progress
from talkbooth.study.base.errors import StudyError

if TYPE_CHECKING:
    from talkbooth.study.analysis.themes.coding import Reason

app = typer.Typer(help="Code participants' reasons. A model suggests, and you confirm.")
_STATES = {"model": "model-labelled", "investigator": "confirmed", None: "not coded"}


@app.command()
def suggest(folder: StudyFolder, embedder: StudyEmbedder = None, rehearsal: Simulated = False) -> None:
    """Suggest codes from the study's codebook.toml, which is written if there is none."""
    from talkbooth.inference.runtime.embedding import embed_texts
    from talkbooth.study.analysis.themes import coding
    from talkbooth.study.analysis.themes.topics import embedder_for
    from talkbooth.study.design import codebook

    folder, reasons, simulated = _read(folder, rehearsal)
    embedder = embedder or embedder_for(folder)
    with showing_progress(quiet=True) as progress:
        embed = functools.partial(embed_texts, model=embedder, progress=progress)
        changed = coding.suggest(folder, reasons, codebook.open_codebook(folder), embed, embedder)
    out.print(f"Model-labelled suggestions that are new or changed: {changed:,}.")
    out.print(printable(f"The codes are in {folder / codebook.FILE_NAME}, which you can edit."))
    out.print(printable(f'Read them with: talkbooth reasons list "{folder}"{_flag(simulated)}'))


@app.command("list")
def list_reasons(folder: StudyFolder, rehearsal: Simulated = False, as_json: AsJson = False) -> None:
    """Show each reason with its codes, and how often each code is given."""
    from talkbooth.study.analysis.themes.coding import count_codes
    from talkbooth.study.reporting.result_tables import themes

    folder, reasons, simulated = _read(folder, rehearsal)
    counts = count_codes(reasons)
    if as_json:
        print_json({"simulated": simulated, "codes": counts, "reasons": reasons})
        return
    if simulated:
        out.print("SIMULATED reasons from a rehearsal", style="bold")
    for each in reasons:
        codes = f": {', '.join(each.codes) or 'none'}" if each.labelled_by else ""
        out.print(printable(f"{each.name}  [{_STATES[each.labelled_by]}{codes}]  {each.text}"))
    out.print()
    print_result(themes.codes(reasons))
    then = f'confirm "{folder}" "{reasons[0].name}"' if counts else f'suggest "{folder}"'
    out.print(printable(f"Next: talkbooth reasons {then}{_flag(simulated)}"))


@app.command()
def confirm(
    folder: StudyFolder,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME...", help="A participant, or one reason such as P007:3."),
    ] = None,
    codes: Annotated[
        str | None, typer.Option(metavar="A,B", help="These codes in place of the suggested ones, or none.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every suggestion, as it stands.")] = False,
    author: Author = None,
    rehearsal: Simulated = False,
) -> None:
    """Confirm or correct codes. They then count as the investigator's, and no suggestion replaces them."""
    from talkbooth.study.analysis.themes import coding
    from talkbooth.study.design import codebook

    if bool(names) == everything or (everything and codes is not None):
        raise StudyError(
            "Either name the reasons, as `talkbooth reasons list` does, or give --all without --codes."
        )
    folder, reasons, _ = _read(folder, rehearsal)
    given = None if codes is None else list(filter(None, map(str.strip, codes.split(","))))
    changed = coding.confirm(folder, reasons, names or None, codebook.open_codebook(folder), given, author)
    out.print(f"Reasons confirmed: {changed:,}.")


def _flag(simulated: bool) -> str:
    return " --rehearsal" if simulated else ""


def _read(path: Path, rehearsal: bool) -> "tuple[Path, list[Reason], bool]":
    from talkbooth.study.analysis.reading.rows import record_of
    from talkbooth.study.analysis.themes.coding import reasons_in

    record = record_of(path, simulated=rehearsal or None)
    folder, reasons, simulated = record.folder, reasons_in(record), record.simulated
    if not reasons:
        raise StudyError(
            f"{folder} has no reason for a {'simulated' if simulated else 'real'} vote that counts."
        )
    return folder, reasons, simulated
