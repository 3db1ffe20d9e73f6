"""`talkbooth benchmark gap`: benchmarks against what people prefer."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson
from talkbooth.desktop.cli.benchmark import options
from talkbooth.desktop.cli.benchmark.printing import SIMULATED, figure, paragraph, section, warn
from talkbooth.desktop.cli.terminal import out, print_json

if TYPE_CHECKING:
    from talkbooth.study.analysis.benchmarks.gap.findings import Component, Gap, Test

_COMPONENTS_SHOWN = 5
_TEST = ("Effect", "95% interval", "p", "Adjusted")


def gap(
    context: typer.Context,
    scores: Annotated[
        list[Path],
        typer.Argument(
            metavar="SCORES...", help="A study, or tables of systems by benchmarks, or a folder of them."
        ),
    ],
    votes: Annotated[Path, typer.Option(metavar="SOURCE", help="A study folder or a vote file.")],
    as_json: AsJson = False,
    maps: options.Maps = None,
    items: Annotated[
        bool, typer.Option("--items", help="The columns are items: average each table.")
    ] = False,
    components: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="How many to regress on. By default, one per three systems."),
    ] = None,
    where: options.Where = None,
    ignore: options.Ignore = None,
    metric: options.Metric = None,
    systems_in_columns: options.SystemsInColumns = False,
    seed: options.Seed = 0,
    rehearsal: options.Rehearsal = False,
    model_a: options.ModelA = None,
    model_b: options.ModelB = None,
    winner: options.Winner = None,
    participant: options.Participant = None,
    no_participant: options.NoParticipant = False,
    count: options.Count = None,
    a_wins: options.AWins = None,
    b_wins: options.BWins = None,
    tie: options.Tie = None,
    by_name: options.ByName = False,
) -> None:
    """Measure how well each benchmark, and all together, predict people's votes."""
    from talkbooth.study.analysis.benchmarks.gap.analysis import measure_gap
    from talkbooth.study.analysis.importers.scores import Filters, read_benchmarks

    table = read_benchmarks(
        scores, Filters(where or (), ignore or (), metric, systems_in_columns), items=items
    )
    cast = options.votes_from(votes, context)
    found = measure_gap(table, cast, maps=maps or (), components=components, seed=seed)
    if as_json:
        print_json(asdict(found))
    else:
        _print(found)
    warn(found.warnings)


def _print(found: "Gap") -> None:
    if found.simulated:
        out.print(SIMULATED, style="bold")
    section(
        "Systems with both scores and votes",
        ("System", "In the votes", "Score"),
        ((each.name, each.name_in_votes, figure(each.score, " z.2f")) for each in found.matched),
    )
    section(
        "Each benchmark alone",
        ("Benchmark", "Systems", "Tau", "R²", "By chance", *_TEST),
        (
            (
                x.name,
                str(x.systems),
                figure(x.tau, " z.2f"),
                figure(x.r2),
                figure(x.chance_r2),
                *_cells(x.test),
            )
            for x in sorted(found.benchmarks, key=lambda x: (x.tau is None, -(x.tau or 0)))
        ),
        "Tau is Kendall's, with people's ranking. An effect is the share of votes gained by leading by one standard "
        "deviation. Each interval and p is for one benchmark. Adjusted allows for trying them all.",
    )
    shown = [x for at, x in enumerate(found.components) if at < _COMPONENTS_SHOWN or x.test]
    if len(found.benchmarks) > 1 and shown:
        section(
            "Principal components of the benchmarks",
            ("Component", "Variance", "In all", "Tau", *_TEST),
            (
                (x.name, f"{x.share:.1%}", f"{x.cumulative:.1%}", figure(x.tau, " z.2f"), *_cells(x.test))
                for x in shown
            ),
        )
        for component in shown:
            if component.test:
                paragraph(f"{component.name} loads most on {_heaviest(component)}.", "dim")
    if fit := found.regression:
        out.print()
        paragraph(
            f"{fit.votes:,} votes regressed on {'PC1' if fit.components == 1 else f'PC1 to PC{fit.components}'}: "
            f"marginal R² is {fit.marginal_r2:.3f}. Chance gives {fit.chance_r2:.3f} on average, and "
            f"{fit.chance_r2_high:.3f} one time in twenty (p = {fit.p_value:.2g}, from {fit.permutations:,} orders of "
            f"the systems). A perfect benchmark would give about {fit.ceiling_r2:.3f}."
        )
    out.print()
    paragraph(found.verdict, "bold")


def _cells(test: "Test | None") -> tuple[str, ...]:
    if not test:
        return ("",) * len(_TEST)
    interval = f"{test.low: z.2f} to {test.high: z.2f}"
    return f"{test.effect: z.2f}", interval, f"{test.p_value:.2g}", f"{test.p_adjusted:.2g}"


def _heaviest(component: "Component") -> str:
    loadings = sorted(component.loadings.items(), key=lambda pair: -abs(pair[1]))
    return ", ".join(f"{name} ({loading:z.2f})" for name, loading in loadings[:3])
