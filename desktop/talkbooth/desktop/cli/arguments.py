"""Arguments that several commands share."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

StudyFolder = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Write one JSON document.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Author = Annotated[str | None, typer.Option(help="Who decided this. By default, your login name.")]
Reason = Annotated[str, typer.Option(help="Why, for the study's log.")]
Embedder = Annotated[str, typer.Option(metavar="MODEL", help="The model that embeds texts.")]
StudyEmbedder = Annotated[
    str | None,
    typer.Option(metavar="MODEL", help="By default minilm, or minilm-multilingual outside English."),
]
Simulated = Annotated[
    bool, typer.Option("--rehearsal", help="Take the simulated sessions, though there are real ones.")
]
Command = Callable[..., None]


def also_takes(options: Mapping[str, Any]) -> Callable[[Command], Command]:
    """Gives a command these annotated options, as its `**flags`. One that is not given is None."""

    def extended(command: Command) -> Command:
        *own, flags = inspect.signature(command).parameters.values()
        more = (
            flags.replace(name=x, kind=flags.KEYWORD_ONLY, default=None, annotation=options[x])
            for x in options
        )
        vars(command)["__signature__"] = inspect.Signature([*own, *more])
        return command

    return extended
