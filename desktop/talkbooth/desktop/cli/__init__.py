"""The `talkbooth` command. Each command imports what it needs itself, so that `--help` stays quick."""

import io
import logging
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from talkbooth.desktop.cli import (
    backup,
    benchmark,
    check,
    field,
    models,
    people,
    power,
    rank,
    rehearse,
    run,
    studies,
)
from talkbooth.desktop.cli.judging import agreement, criteria, judge
from talkbooth.desktop.cli.results import publish, reasons, topics
from talkbooth.desktop.cli.terminal import err, printable
from talkbooth.desktop.errors import ScreenError, in_words

app = typer.Typer(
    help="Blind spoken comparisons of voice assistants, run and ranked on this machine. "
    "With no command, it opens the app.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: tuple[Callable[..., None], ...] = (
    run.demo,
    studies.new,
    power.power,
    check.check,
    rehearse.rehearse,
    rehearse.generate,
    run.run,
    run.unlock,
    rank.rank,
    publish.report,
    publish.export,
    judge.judge,
    agreement.agreement,
    topics.topics,
    rehearse.speed,
    rehearse.converse,
    people.sessions,
    people.exclude,
    people.withdraw,
    studies.amend,
    studies.questionnaire,
    studies.texts,
    backup.backup,
    backup.restore,
    field.ethics,
    field.pack,
    field.unpack,
    field.station,
    field.collect,
    field.merge,
)
for command in COMMANDS:
    app.command()(command)
for name, group in {
    "models": models,
    "criteria": criteria,
    "reasons": reasons,
    "benchmark": benchmark,
}.items():
    app.add_typer(group.app, name=name, no_args_is_help=True)


@app.callback(invoke_without_command=True)
def _without_a_command(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version and exit.")] = False,
) -> None:
    if version:
        import importlib.metadata

        typer.echo(f"talkbooth {importlib.metadata.version('talkbooth')}")
        raise typer.Exit
    if context.invoked_subcommand is not None:
        return
    from talkbooth.desktop.screen import require_screen

    try:
        require_screen()
    except ScreenError as error:
        err.print(f"{error}\nSo the app does not open. These commands work without one.\n")
        typer.echo(context.get_help())
        return
    from talkbooth.desktop.window.application import show_app

    show_app()


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A console that lacks a character of someone's text must not end the command.
            stream.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    try:
        app(prog_name="talkbooth")
    except Exception as error:
        words = in_words(error)
        if words is None:
            raise
        err.print("\n".join(map(printable, words.split("\n"))))
        sys.exit(2)
