"""`talkbooth export` and `talkbooth report`."""

import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson, StudyFolder
from talkbooth.desktop.cli.result_printing import warn
from talkbooth.desktop.cli.terminal import err, out, print_json, printable, showing_progress
from talkbooth.resources.errors import Problem

if TYPE_CHECKING:
    from talkbooth.study.reporting.output import Written

Rehearsal = Annotated[bool, typer.Option("--rehearsal", help="Take the simulated votes, headed as such.")]
Unasked = Annotated[
    bool,
    typer.Option(
        "--include-unasked", help="Where the study asks for no consent: vouch that it was given another way."
    ),
]


def report(
    folder: StudyFolder,
    to: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            help="A new or empty folder, or a new .html file. By default, in the study's reports.",
        ),
    ] = None,
    rehearsal: Rehearsal = False,
    include_unasked: Unasked = False,
    as_json: AsJson = False,
) -> None:
    """Write a report as one web page, with its figures as SVG and PDF and its tables as LaTeX."""
    from talkbooth.study.reporting.report import report_study

    with showing_progress(quiet=True) as progress:
        made = report_study(
            folder, to, rehearsal=rehearsal, include_unasked=include_unasked, progress=progress
        )
    beside = (
        ["Its figures, tables and methods are in the same folder."] if len(made.written.files) > 2 else []
    )
    facts = {"votes": made.votes, "participants": made.participants}
    _announce(made.written, made.page, beside, made.warnings, rehearsal, facts, as_json)


def export(
    folder: StudyFolder,
    to: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="A new or empty folder. By default, one in the study's exports."),
    ] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", help="csv, parquet or xlsx. It can be repeated. By default, all three."),
    ] = None,
    rehearsal: Rehearsal = False,
    include_unasked: Unasked = False,
    as_json: AsJson = False,
) -> None:
    """Write the data that participants agreed to share, with a codebook."""
    from talkbooth.study.reporting.export import FORMATS, export_study

    wanted = [name.strip().lower() for given in formats or FORMATS for name in given.split(",")]
    with showing_progress(quiet=True) as progress:
        made = export_study(
            folder, to, wanted=wanted, rehearsal=rehearsal, include_unasked=include_unasked, progress=progress
        )
    facts = dataclasses.asdict(made.held)
    _announce(
        made.written, made.written.path, made.held.sentences(), made.warnings, rehearsal, facts, as_json
    )


def _announce(
    written: "Written",
    path: Path,
    lines: Iterable[str],
    problems: Iterable[Problem],
    simulated: bool,
    facts: Mapping[str, object],
    as_json: bool,
) -> None:
    from talkbooth.study.reporting.document import SIMULATED

    warnings = [each.as_warning() for each in problems]
    if as_json:
        where = {"path": str(path), "files": written.files, "erasable": written.erasable}
        print_json({**where, "simulated": simulated, **facts, "warnings": warnings})
    else:
        if simulated:
            out.print(SIMULATED, style="bold")
        out.print("\n".join([f"Wrote {printable(str(path))}", *lines]))
    warn(warnings)
    if not written.erasable and not simulated:
        err.print("A withdrawal cannot erase this copy. Its place is logged, and a receipt will name it.")
