"""`talkbooth benchmark`: static evaluation."""

import typer

from talkbooth.desktop.cli.benchmark import estimate, gap, subset

app = typer.Typer(
    help="Static benchmarks: small subsets, and the gap to what people prefer.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
for command in (subset.subset, estimate.estimate, gap.gap):
    app.command()(command)
