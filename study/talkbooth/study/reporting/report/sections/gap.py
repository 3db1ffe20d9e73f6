"""Whether the systems that score higher on the benchmarks also win more votes."""

from collections.abc import Iterator, Sequence

from talkbooth.study.analysis.benchmarks.gap.analysis import measure_gap
from talkbooth.study.analysis.benchmarks.gap.findings import Test
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.wording import interval, number, number_or_dash, some
from talkbooth.study.reporting.document import Block, Figure, Paragraph, ResultTable
from talkbooth.study.reporting.report import charts
from talkbooth.study.reporting.report.data import ReportData

_TEST = ("Effect", "95% interval", "Adjusted p")


def gap(data: ReportData) -> Iterator[Block]:
    if data.item_scores is None or not data.analysis.ranking.votes:
        return
    try:
        found = measure_gap(data.item_scores.by_task(), data.analysis.votes)
    except StudyError:
        yield Paragraph("Comparing benchmarks with votes takes three systems that have both.")
        return
    yield Paragraph(
        f"{found.verdict} The sample here is the systems and not the votes, so p-values come from giving the "
        "systems one another's scores. Higher is better on every benchmark: a transcription counts as the share "
        "of words that were right."
    )
    yield from (Paragraph(caution, "caution") for caution in found.cautions)
    tested = [(x.name, x.test.effect, x.test.low, x.test.high, False) for x in found.benchmarks if x.test]
    if tested:
        unit = "Share of votes gained by leading by one standard deviation"
        yield Figure(
            "gap",
            "Each benchmark's link to the votes",
            "From a mixed model with a lean for each participant, fitted for each benchmark alone. The verdict "
            "rests on the adjusted p-values, and not on these intervals.",
            charts.height_for(len(tested)),
            lambda canvas, label: charts.estimates(canvas, [(label(x[0]), *x[1:]) for x in tested], unit),
        )
    yield ResultTable(
        "gap",
        "Benchmarks against the ranking",
        "Tau is Kendall's. R² is marginal, beside what a benchmark of noise gives. The adjustment is Holm's.",
        "lrrrrrr",
        ("Benchmark", "Tau", "R²", "By chance", *_TEST),
        [
            (x.name, *map(number_or_dash, (x.tau, x.r2, x.chance_r2)), *_cells(x.test))
            for x in found.benchmarks
        ],
    )
    if (fit := found.regression) and len(found.benchmarks) > 1:
        yield ResultTable(
            "gap-components",
            "Principal components of the benchmarks",
            f"Regressed on {some(fit.components, 'component')}, the votes give a marginal R² of "
            f"{fit.marginal_r2:.3f} (p = {fit.p_value:.2g}). Chance gives {fit.chance_r2:.3f}, and a perfect "
            f"benchmark would give about {fit.ceiling_r2:.3f}.",
            "lrrrrr",
            ("Component", "Variance", "Tau", *_TEST),
            [(x.name, f"{x.share:.1%}", number_or_dash(x.tau), *_cells(x.test)) for x in found.components],
        )


def _cells(test: Test | None) -> Sequence[str]:
    return (number(test.effect), interval(test.low, test.high), f"{test.p_adjusted:.2g}") if test else "–––"
