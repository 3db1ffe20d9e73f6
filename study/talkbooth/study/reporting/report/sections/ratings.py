"""Systems that were rated one at a time: on scales, and against the rubric."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator

from talkbooth.study.analysis.findings import Ratings
from talkbooth.study.analysis.labels import ABOUT_THE_QUESTION
from talkbooth.study.base.wording import number_or_dash, slug
from talkbooth.study.reporting.document import Block, Cells, Figure, Paragraph, ResultTable, table
from talkbooth.study.reporting.report import charts, panels
from talkbooth.study.reporting.report.data import SMALLEST_GROUP, ReportData
from talkbooth.study.reporting.report.sections import figures
from talkbooth.study.reporting.result_tables import ratings


def scales(data: ReportData) -> Iterator[Block]:
    found = data.analysis.ratings
    if found and found.scales:
        yield _figure("scales", "Mean ratings", [(each.name, each) for each in found.scales], "Mean rating")
        yield from ratings.scales(found)
        yield from _distributions(data)
        rows = (
            {
                "Scale": x.name,
                "Question": x.text,
                "Points": f"{x.bottom:g} to {x.top:g}",
                "Alpha": number_or_dash(x.reliability.alpha),
            }
            for x in found.scales
        )
        note = "Krippendorff's alpha needs a response that two or more people rated."
        yield table("scale-questions", "The scales", rows, note, words=2, folded=True)
        yield from _splits(found, "scales")


def rubric(data: ReportData) -> Iterator[Block]:
    found = data.analysis.ratings
    if found and found.rubric:
        yield _figure("rubric", "Rubric scores", ratings.rubric_measures(found), "Criteria met, out of 100")
        yield from ratings.rubric(found)
        yield from _splits(found, "rubric")


def _distributions(data: ReportData) -> Iterator[Block]:
    """Of the scales that are asked after a trial."""
    counts: dict[tuple[str, int], dict[str, Counter[float]]] = defaultdict(lambda: defaultdict(Counter))
    for each in data.record.counted_ratings:
        if each.level == "scale" and each.bottom is None:
            counts[each.question, int(each.top)][each.system][each.value] += 1
    words = {(x.id, len(x.points)): x.points for x in (data.settings.scales if data.settings else ())}
    rows: list[Cells | Paragraph] = []
    for place, ((name, top), systems) in enumerate(counts.items(), start=1):
        points = range(1, top + 1)
        shares = {x: [own[n] / own.total() for n in points] for x, own in sorted(systems.items())}
        draw = functools.partial(
            charts.distribution, shares=shares, points=words.get((name, top)) or list(map(str, points))
        )
        yield Figure(
            slug("distribution", str(place), name),
            f"The ratings on {name}",
            "",
            charts.height_for(len(shares)) + 0.4,
            draw,
            "distributions",
        )
        rows.append(Paragraph(name, "heading"))
        rows += [{"System": x, **{str(n): own[n] for n in points}} for x, own in sorted(systems.items())]
    yield table("distributions", "How often each point was given", rows, folded=True)


def _figure(name: str, title: str, named: ratings.Named, unit: str) -> Figure:
    drawn = [
        panels.FigurePanel(
            heading, {x.name: (x.mean, x.low, x.high) for x in each.systems}, (each.bottom, each.top)
        )
        for heading, each in named
    ]
    bare = any(x.low is None for _, each in named for x in each.systems)
    note = "A point with no line has too few raters or items for an interval." if bare else ""
    return figures.in_panels(name, f"{title} with 95% intervals", note, drawn, unit)


def _splits(found: Ratings, kind: str) -> Iterator[ResultTable]:
    for place, split in enumerate(found.splits, 1):
        # The rubric's own table has the dimensions.
        if (kind, split.by) != ("rubric", "dimension"):
            fewest = 0 if split.by in ABOUT_THE_QUESTION else SMALLEST_GROUP
            yield ratings.parts(
                slug(kind, str(place), split.by), split, of_rubric=kind == "rubric", fewest=fewest
            )
