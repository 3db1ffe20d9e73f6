"""`talkbooth benchmark`: static evaluation."""

import typer

from talkbooth.desktop.cli.benchmark import estimate, gap, run, subset

app = typer.Typer(
    help="Static benchmarks: scores, small subsets, and the gap to what people prefer.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
for command in (run.run, subset.subset, estimate.estimate, gap.gap, run.drop):
    app.command()(command)
