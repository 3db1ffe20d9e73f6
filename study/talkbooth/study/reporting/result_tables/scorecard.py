"""Each system's votes, ratings, task success, timing and benchmark scores in one table."""

import itertools
from collections.abc import Iterator, Sequence

from talkbooth.study.analysis.scorecard import Entry, Measure, Scorecard
from talkbooth.study.base.wording import listed, number, some
from talkbooth.study.reporting.document import Paragraph, ResultTable, Shown

# So many fit across a page.
SYSTEMS_IN_A_TABLE = 4
MOST_DISAGREEMENTS = 10
NOTE = (
    "Each cell has a value and its 95% interval, and * marks the best value in a row. On benchmarks a failure counts "
    "as wrong. Votes and ratings tell two systems apart by their own corrected tests, and the other measures where "
    "the intervals do not overlap."
)


def findings(card: Scorecard) -> Iterator[Shown]:
    """Nothing, unless there are two measures to set side by side."""
    if len(card.measures) < 2:
        return
    yield Paragraph(_verdict(card), "verdict")
    for each in card.disagreements[:MOST_DISAGREEMENTS]:
        yield Paragraph(
            f"{each.first} is ahead of {each.second} on {_quoted(each.for_first)}, and behind it on "
            f"{_quoted(each.for_second)}.",
            "caution",
        )
    starts = range(0, len(card.systems), SYSTEMS_IN_A_TABLE)
    for place, start in enumerate(starts, start=1):
        systems, part = (
            card.systems[start : start + SYSTEMS_IN_A_TABLE],
            f", part {place}" if starts[1:] else "",
        )
        yield ResultTable(
            f"scorecard-{place}",
            f"Scorecard{part}",
            NOTE if start == starts[-1] else "",
            "l".ljust(len(systems) + 1, "r"),
            ("Measure", *systems),
            list(_rows(card, systems)),
        )


def _verdict(card: Scorecard) -> str:
    if count := len(card.disagreements):
        return f"The measures disagree about {some(count, 'pair')} of systems, by more than chance would explain."
    bests = [set(best) for each in card.measures if (best := each.best(card.systems))]
    if len(bests) < 2:
        return "Fewer than two measures put the systems in any order."
    if everywhere := set.intersection(*bests):
        return f"No measure has a better value than that of {listed(sorted(everywhere))}, which may be by chance."
    return "The measures put different systems first, but none is shown to reverse another."


def _rows(card: Scorecard, systems: Sequence[str]) -> Iterator[Sequence[str] | Paragraph]:
    for family, measures in itertools.groupby(card.measures, lambda each: each.family):
        yield Paragraph(family, "heading")
        for each in measures:
            best, way = each.best(card.systems), " (lower is better)" if each.lower_is_better else ""
            yield (each.title + way, *(_cell(each, each.entries.get(x), best=x in best) for x in systems))


def _cell(measure: Measure, entry: Entry | None, *, best: bool) -> str:
    def written(value: float) -> str:
        large = any(abs(each.value) >= 20 for each in measure.entries.values())
        return number(100 * value, 0) if measure.unit == "share" else number(value, 0 if large else 2)

    if entry is None:
        return "–"
    unit = {"share": "%", "seconds": " s", "number": ""}[measure.unit]
    span = (
        ""
        if entry.low is None
        else f" ({written(entry.low)} to {'∞' if entry.high is None else written(entry.high)})"
    )
    return f"{'* ' if best else ''}{written(entry.value)}{unit}{span}"


def _quoted(titles: Sequence[str]) -> str:
    return listed([f"“{each}”" for each in titles])
