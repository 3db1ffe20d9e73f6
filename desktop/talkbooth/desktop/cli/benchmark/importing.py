"""`talkbooth benchmark import`: a published set, as item sets and `[[benchmarks]]`."""

from pathlib import Path
from typing import Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson, StudyFolder
from talkbooth.desktop.cli.result_printing import warn
from talkbooth.desktop.cli.terminal import err, out, print_json, print_table, printable, showing_progress


def import_set(
    source: Annotated[
        str,
        typer.Argument(help="humans, mtalk or voicebench, which is downloaded. Or its folder, or one file."),
    ],
    folder: StudyFolder,
    parts: Annotated[
        list[str] | None,
        typer.Option("--part", metavar="NAME", help="Only this subset, such as n50 or ifeval. Repeatable."),
    ] = None,
    tools: Annotated[
        Path | None, typer.Option(metavar="FILE", help="HUMANS's functions.json, if it is not with the data.")
    ] = None,
    for_sessions: Annotated[
        bool,
        typer.Option("--for-sessions", help="Make MTalk-Bench the study's trials, and its models systems."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add a published benchmark to a study. Importing it again changes nothing."""
    from talkbooth.study.authoring.published.for_sessions import use_in_sessions
    from talkbooth.study.authoring.published.importing import import_sets
    from talkbooth.study.authoring.published.sets import find
    from talkbooth.study.lifecycle.study_folder import open_folder

    folder = open_folder(folder)
    with showing_progress(quiet=True) as progress:
        found = find(source, parts or (), progress)
    for line in found.terms():
        (err if as_json else out).print(printable(line))
    with showing_progress(quiet=True) as progress:
        done = import_sets(folder, found, tools, progress)
    notes = [*done.notes(), *(use_in_sessions(folder, done.benchmarks) if for_sessions else ())]
    if as_json:
        sources = [
            {"set": x.of.title, "part": x.name, "revision": x.revision, "licence": x.licence}
            for x in found.parts
        ]
        print_json(
            {
                "benchmarks": [each.model_dump() for each in done.benchmarks],
                "left_out": [each.model_dump() for each in done.left_out],
                "sources": sources,
                "new": done.new,
                "warnings": notes,
            }
        )
    else:
        rows = [(x.name, f"{x.items:,}", printable(", ".join(x.systems) or "–")) for x in done.benchmarks]
        print_table(("Benchmark", "Items", "Recorded systems"), rows)
        out.print(
            printable(
                f'Run them with: talkbooth benchmark run "{folder}"'
                if done.new
                else "The study had these already."
            )
        )
    warn(notes)
