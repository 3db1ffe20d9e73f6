"""Systems that were rated one at a time: on scales, and against the rubric."""

from collections.abc import Iterator, Sequence

from talkbooth.study.analysis import Ratings
from talkbooth.study.analysis.failures import FailureRate, failure_cells
from talkbooth.study.analysis.labels import ABOUT_THE_QUESTION
from talkbooth.study.analysis.ratings import Mean, MeanDifference, RatingScores
from talkbooth.study.base.wording import capital, interval, number, number_or_dash, slug
from talkbooth.study.reporting.document import Block, Figure, Paragraph, ResultTable
from talkbooth.study.reporting.report import panels
from talkbooth.study.reporting.report.data import SMALLEST_GROUP, ReportData
from talkbooth.study.reporting.report.parts import FAILED, told_apart

Named = Sequence[tuple[str, RatingScores]]

_MOST_PAIRS_OPEN = 21


def scales(data: ReportData) -> Iterator[Block]:
    ratings = data.analysis.ratings
    if not ratings or not ratings.scales:
        return
    named = [(each.name, each) for each in ratings.scales]
    yield Paragraph(
        "Each system was rated alone. An interval is for one mean. Whether two systems differ is decided by "
        "their difference, and not by whether their intervals overlap."
    )
    yield _figure("scales", "Mean ratings with 95% intervals", named, "Mean rating")
    yield _means("scales", "Mean ratings", "Scale", [(*each, ratings.failures) for each in named])
    yield from _differences("scale-differences", "Scale", named)
    yield ResultTable(
        "scale-questions",
        "The scales",
        "Krippendorff's alpha needs a response that two or more people rated.",
        "llrr",
        ("Scale", "Question", "Points", "Alpha"),
        [
            (x.name, x.text, f"{x.bottom} to {x.top}", number_or_dash(x.reliability.alpha))
            for x in ratings.scales
        ],
        folded=True,
    )
    yield from _splits(ratings, of_rubric=False)


def rubric(data: ReportData) -> Iterator[Block]:
    ratings = data.analysis.ratings
    if not ratings or not (found := ratings.rubric):
        return
    named = [(each.text, each) for each in (found.overall, *found.levels, *found.dimensions)]
    yield Paragraph(
        f"A score is the share of criteria met, out of 100. {found.overall.verdict} "
        f"{found.overall.reliability.summary}"
    )
    yield _figure("rubric", "Rubric scores with 95% intervals", named, "Criteria met, out of 100")
    yield _means(
        "rubric",
        "Rubric scores by level and dimension",
        "Criteria",
        [(*each, ratings.failures) for each in named],
    )
    yield from _differences("rubric-differences", "Criteria", named)
    yield from _splits(ratings, of_rubric=True)


def _figure(name: str, title: str, named: Named, unit: str) -> Figure:
    drawn = [
        panels.FigurePanel(
            heading, {x.name: (x.mean, x.low, x.high) for x in each.systems}, (each.bottom, each.top)
        )
        for heading, each in named
    ]
    return Figure(
        name,
        title,
        "A point with no line has too few raters or items for an interval."
        * any(x.low is None for _, each in named for x in each.systems),
        panels.height_for(drawn),
        lambda canvas, label: panels.draw(canvas, label, drawn, unit),
    )


def _means(
    name: str,
    title: str,
    what: str,
    named: Sequence[tuple[str, RatingScores, Sequence[FailureRate]]],
    *,
    folded: bool = False,
) -> ResultTable:
    ways = dict.fromkeys(way for _, each, _ in named for way in each.clustered_by)
    return ResultTable(
        name,
        title,
        FAILED + (f"Intervals are clustered by {' and by '.join(ways)}." if ways else ""),
        "llrrrrr",
        (what, "System", "Mean", "95% interval", "Trials", "Raters", "Failed"),
        [
            (
                "" if place else heading,
                x.name,
                *_cells(each, x.mean, x),
                f"{x.trials:,}",
                f"{x.participants:,}",
                *failure_cells(failures, x.name),
            )
            for heading, each, failures in named
            for place, x in enumerate(each.systems)
        ],
        folded=folded,
    )


def _differences(name: str, what: str, named: Named) -> Iterator[ResultTable]:
    rows = [
        (heading, x.first, x.second, *_cells(each, x.estimate, x), told_apart(x, each.contested))
        for heading, each in named
        for x in each.differences
    ]
    if rows:
        yield ResultTable(
            name,
            "Differences between systems",
            "The ratings of people who met both systems are paired. The intervals are Bonferroni-corrected, and "
            "a pair is told apart if its interval excludes zero, with the lowest answers for failed trials too.",
            "lllrrl",
            (what, "First", "Second", "Difference", "Interval", "Told apart"),
            rows,
            folded=len(rows) > _MOST_PAIRS_OPEN,
        )


def _splits(ratings: Ratings, *, of_rubric: bool) -> Iterator[ResultTable]:
    kind = "rubric" if of_rubric else "scales"
    for place, split in enumerate(ratings.splits, 1):
        named = [
            ((part.value or "None") + ("" if of_rubric else f": {each.name}"), each, part.failures)
            for part in split.parts
            for each in (filter(None, [part.rubric]) if of_rubric else part.scales)
            if split.by in ABOUT_THE_QUESTION or each.participants >= SMALLEST_GROUP
        ]
        if named and not (of_rubric and split.by == "dimension"):
            name = slug(kind, str(place), split.by)
            yield _means(name, f"By {split.by}", capital(split.by), named, folded=True)


def _cells(scores: RatingScores, value: float, of: Mean | MeanDifference) -> tuple[str, str]:
    digits = scores.digits
    return number(value, digits), "–" if of.low is None or of.high is None else interval(
        of.low, of.high, digits
    )
