"""Arguments that the benchmark commands share."""

from pathlib import Path
from typing import Annotated

import typer

ItemTables = Annotated[
    list[Path],
    typer.Argument(
        metavar="SCORES...",
        help="A study, or tables of systems by items, one for each task, or a folder of them.",
    ),
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE", help="Use only these rows of the scores. Repeatable."),
]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="A column that is no score. Repeatable.")
]
Metric = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column of scores, as in a file for each system.")
]
SystemsInColumns = Annotated[
    bool, typer.Option("--systems-in-columns", help="Each row is an item, and each column a system.")
]
Maps = Annotated[
    list[str] | None, typer.Option("--map", metavar="NAME=NAME", help="Two names for one system. Repeatable.")
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="The seed of all that is drawn by lot.")]
