"""`talkbooth benchmark`: static evaluation."""

import typer

from talkbooth.desktop.cli.benchmark import estimate, gap, importing, run, subset

app = typer.Typer(help="Static benchmarks: scores, small subsets, and the gap to what people prefer.")
app.command("import")(importing.import_set)
for command in (run.run, subset.subset, estimate.estimate, gap.gap, run.drop):
    app.command()(command)
