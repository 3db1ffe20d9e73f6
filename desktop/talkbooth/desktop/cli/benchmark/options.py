"""Arguments that the benchmark commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from talkbooth.study.analysis.importers.scores.grid import Filters

ItemTables = Annotated[
    list[Path],
    typer.Argument(
        metavar="SCORES...",
        help="A study, or tables of systems by items, one for each task, or a folder of them.",
    ),
]
FILTERS = {
    "where": Annotated[
        list[str], typer.Option(metavar="COLUMN=VALUE", help="Use only these rows of the scores. Repeatable.")
    ],
    "ignore": Annotated[
        list[str], typer.Option(metavar="COLUMN", help="A column that is no score. Repeatable.")
    ],
    "metric": Annotated[
        str, typer.Option(metavar="COLUMN", help="The column of scores, as in a file for each system.")
    ],
    "systems_in_columns": Annotated[
        bool, typer.Option("--systems-in-columns", help="Each row is an item, and each column a system.")
    ],
}
Maps = Annotated[
    list[str] | None, typer.Option("--map", metavar="NAME=NAME", help="Two names for one system. Repeatable.")
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="The seed of all that is drawn by lot.")]


def filters(flags: Mapping[str, Any]) -> "Filters":
    from talkbooth.study.analysis.importers.scores.grid import Filters

    return Filters(**{name: flags[name] for name in FILTERS if flags[name]})
