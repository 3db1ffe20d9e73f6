"""Systems that were rated one at a time: on scales, and against the rubric."""

from collections.abc import Iterable, Iterator, Sequence

from talkbooth.ranking.ratings.consistency import Consistency
from talkbooth.ranking.ratings.results import RatingScores
from talkbooth.study.analysis.failures import FailureRate
from talkbooth.study.analysis.findings import RatedSplit, Ratings, Standings
from talkbooth.study.base.wording import capital, number, number_or_dash, some
from talkbooth.study.reporting.document import (
    Cells,
    DrawnInterval,
    Paragraph,
    ResultTable,
    Shown,
    cautions,
    table,
)
from talkbooth.study.reporting.result_tables import cells, ranking

# Measures, each with its heading.
Named = Sequence[tuple[str, RatingScores]]


def findings(standings: Standings, *, alone: bool = False) -> Iterator[Shown]:
    """Where they stand `alone`, or no ranking comes before them, they carry the study's own warnings."""
    if ratings := standings.ratings:
        yield Paragraph(ratings.verdict, "verdict")
        yield from scales(ratings)
        yield from rubric(ratings)
        yield from cautions(ratings.warnings)
        yield from ranking.warnings(standings) if alone or not standings.compares else ()


def rubric_measures(ratings: Ratings) -> Named:
    found = ratings.rubric
    return [(x.text, x) for x in (found.overall, *found.levels, *found.dimensions)] if found else []


def scales(ratings: Ratings) -> Iterator[ResultTable]:
    rows = []
    for each in ratings.scales:
        rows += _rows(f"{each.name}: {each.text} ({each.bottom:g} to {each.top:g})", each, ratings.failures)
        rows.append(Paragraph(each.reliability.summary if each.reliability.units else "", "note"))
    yield table("scales", f"Mean ratings, {_source(ratings)}", rows, *_notes(ratings.scales))
    yield _differences("scale-differences", "on the scales", [(each.name, each) for each in ratings.scales])
    yield reliability("subscale-reliability", ratings.subscales)


def reliability(name: str, subscales: Sequence[Consistency]) -> ResultTable:
    rows: Iterator[Cells] = (
        {
            "Subscale": x.name,
            "Items": x.items,
            "Cronbach's alpha": number_or_dash(x.alpha),
            "95% interval": cells.span(x.low, x.high),
            "Forms": x.forms,
            "People": x.people,
        }
        for x in subscales
        if x.items > 1
    )
    note = (
        "From the forms with every item answered. A dash means too few of them, or no spread in their scores."
    )
    return table(name, "Reliability of the subscales", rows, note)


def rubric(ratings: Ratings) -> Iterator[ResultTable]:
    if found := ratings.rubric:
        named = rubric_measures(ratings)
        yield table(
            "rubric",
            f"Rubric scores, {_source(ratings)}",
            [row for heading, each in named for row in _rows(heading, each, ratings.failures)],
            "A score is the share of criteria met, out of 100.",
            *_notes(each for _, each in named),
            found.overall.reliability.summary,
        )
        yield _differences("rubric-differences", "on the rubric", named)


def parts(name: str, split: RatedSplit, *, of_rubric: bool, fewest: int = 0) -> ResultTable:
    """A part with under `fewest` participants is left out."""
    rows = []
    for part in split.parts:
        which = f"{capital(split.by)} {part.value or '(none)'}"
        for each in filter(None, [part.rubric]) if of_rubric else part.scales:
            if each.participants >= fewest:
                rows += _rows(which if of_rubric else f"{which}: {each.name}", each, part.failures)
    title = f"{'Rubric scores' if of_rubric else 'Mean ratings'} by {split.by}"
    return table(name, title, rows, cells.PARTS_ALONE, folded=True)


def _rows(heading: str, scores: RatingScores, failures: Sequence[FailureRate]) -> list[Cells | Paragraph]:
    axis = (scores.bottom, scores.top)
    means: list[Cells] = [
        {
            "System": x.name,
            "Drawn": DrawnInterval(x.mean, x.low, x.high, axis, axis),
            "Mean": number(x.mean, scores.digits),
            "95% interval": cells.span(x.low, x.high, scores.digits),
            "Trials": x.trials,
            "Raters": x.participants,
            "Failed": cells.failed(failures, x.name),
        }
        for x in scores.systems
    ]
    unscored = cells.only_failed(failures, {x.name for x in scores.systems})
    return [Paragraph(heading, "heading"), *means, *unscored, Paragraph(scores.verdict)]


def _differences(name: str, what: str, named: Named) -> ResultTable:
    rows: list[Cells | Paragraph] = []
    for heading, each in named:
        rows.append(Paragraph(heading if each.differences else "", "heading"))
        rows += [
            cells.difference(pair, each.contested, each.comparisons, each.digits) for pair in each.differences
        ]
    return table(
        name,
        f"Differences {what}",
        rows,
        "The ratings of people who met both systems are paired. Intervals and p are Bonferroni-corrected, and a "
        "pair is told apart if its interval excludes zero, with the lowest answers for failed trials too.",
        words=2,
        folded=sum(len(each.differences) for _, each in named) > cells.MOST_PAIRS_OPEN,
    )


def _notes(measures: Iterable[RatingScores]) -> tuple[str, ...]:
    ways = " and ".join(dict.fromkeys(way for each in measures for way in each.clustered_by))
    return (
        f"Each interval is for one mean{f', clustered by {ways}' if ways else ''}, and a dash means too few raters "
        "or items for one. Verdicts allow for comparing every pair, so overlapping intervals do not decide them.",
        cells.FAILED,
    )


def _source(ratings: Ratings) -> str:
    return f"from {some(ratings.trials, 'trial')} by {some(ratings.participants, 'participant')}"
