"""Making and changing a study."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from talkbooth.desktop.cli.arguments import Author, Reason, StudyFolder
from talkbooth.desktop.cli.terminal import err, out, printable

Language = Annotated[str, typer.Option(metavar="CODE", help="de, es, fr, pt, zh, hi and ar come with texts.")]


def new(
    folder: StudyFolder,
    template: Annotated[
        str,
        typer.Option(
            help="demo, arena, talk-arena, multi-turn, rubric, conversation, hands-free,"
            " voice-preference or voice-mos."
        ),
    ] = "demo",
    language: Language = "en",
) -> None:
    """Write a commented study.toml."""
    from talkbooth.study.lifecycle.study_folder import create_study

    create_study(folder, template, code=language)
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


def questionnaire(
    source: Annotated[str, typer.Argument(metavar="TABLE", help="A table with a row for each item, or sus.")],
    folder: StudyFolder,
    scoring: Annotated[
        str | None, typer.Option(help="sus, ueq-s or sassi. By default, the table's own.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--id", help="By default, the scoring's or the table's name.")
    ] = None,
) -> None:
    """Add a questionnaire to study.toml."""
    from talkbooth.study.authoring import drafts
    from talkbooth.study.authoring.questionnaire_import import scorings, with_questionnaire
    from talkbooth.study.design.study_file import FILE_NAME, read_text
    from talkbooth.study.design.toml_text import parse_toml
    from talkbooth.study.lifecycle.study_folder import open_folder

    folder = open_folder(folder)
    parse_toml(folder / FILE_NAME, text := read_text(folder))
    named = source in scorings() and not Path(source).exists()
    text, made = with_questionnaire(text, None if named else Path(source), source if named else scoring, name)
    drafts.save(folder, text)
    out.print(printable(made.summary))
    out.print(
        f'To use it, add a [[blocks]] table with kind = "questionnaire" and questionnaire = "{printable(made.id)}".'
    )


def texts(language: Language = "en") -> None:
    """Print every text of a session, to reword and paste into study.toml."""
    import tomlkit

    from talkbooth.study.design.languages import language_code
    from talkbooth.study.design.texts import usual_texts

    sys.stdout.flush()
    # TOML is UTF-8, whatever the console uses.
    sys.stdout.buffer.write(tomlkit.dumps({"texts": usual_texts(language_code(language))}).encode())
