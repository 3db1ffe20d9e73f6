"""Whether the systems that score higher on the benchmarks also win more votes."""

from collections.abc import Iterator

from talkbooth.ranking.gap.results import Component, Test
from talkbooth.study.analysis.gap import Gap
from talkbooth.study.base.wording import interval, number, some
from talkbooth.study.reporting.document import Cells, Paragraph, Shown, cautions, table
from talkbooth.study.reporting.result_tables.cells import figure, percent

_COMPONENTS_SHOWN = 5
_LOADINGS_SHOWN = 3


def findings(found: Gap) -> Iterator[Shown]:
    yield Paragraph(found.verdict, "verdict")
    rows: list[Cells] = [
        {
            "Benchmark": x.name,
            "Systems": x.systems,
            "Tau": figure(x.tau) or "–",
            "R²": figure(x.r2, 3),
            "By chance": figure(x.chance_r2, 3),
            **_test(x.test),
        }
        for x in sorted(found.benchmarks, key=lambda x: (x.tau is None, -(x.tau or 0)))
    ]
    yield table(
        "gap",
        "Each benchmark against the ranking",
        rows,
        "Tau is Kendall's. R² is marginal, beside what a benchmark of noise gives. An effect is the share of votes "
        "gained by leading by one standard deviation. The sample is the systems and not the votes, so p-values "
        "come from giving the systems one another's scores. Each interval and p is for one benchmark, and "
        "Adjusted allows for trying them all (Holm).",
    )
    if len(found.benchmarks) > 1:
        shown = [x for at, x in enumerate(found.components) if at < _COMPONENTS_SHOWN or x.test]
        rows = [
            {
                "Component": x.name,
                "Variance": percent(x.share),
                "In all": percent(x.cumulative),
                "Tau": figure(x.tau),
                **_test(x.test),
            }
            for x in shown
        ]
        loadings = (_loadings(x) for x in shown if x.test)
        yield table("gap-components", "Principal components of the benchmarks", rows, *loadings)
    if fit := found.regression:
        yield Paragraph(
            f"Regressed on {some(fit.components, 'component')}, the {fit.votes:,} votes give a marginal R² of "
            f"{fit.marginal_r2:.3f}. Chance gives {fit.chance_r2:.3f} on average, and {fit.chance_r2_high:.3f} one "
            f"time in twenty (p = {fit.p_value:.2g}, from {fit.permutations:,} orders of the systems). A perfect "
            f"benchmark would give about {fit.ceiling_r2:.3f}."
        )
    rows = [
        {"System": x.name, "In the votes": x.name_in_votes, "Score": number(x.score)} for x in found.matched
    ]
    yield table("gap-systems", "Systems with both scores and votes", rows, words=2, folded=True)
    yield from cautions(found.warnings)


def _test(test: Test | None) -> Cells:
    if test is None:
        return {}
    return {
        "Effect": number(test.effect),
        "95% interval": interval(test.low, test.high),
        "p": f"{test.p_value:.2g}",
        "Adjusted": f"{test.p_adjusted:.2g}",
    }


def _loadings(component: Component) -> str:
    heaviest = sorted(component.loadings.items(), key=lambda pair: -abs(pair[1]))[:_LOADINGS_SHOWN]
    return f"{component.name} loads most on {', '.join(f'{name} ({number(x)})' for name, x in heaviest)}."
