"""How each system took turns in hands-free conversations, and how its tasks went."""

from collections.abc import Iterator, Sequence

from talkbooth.ranking.timing.estimates import TimingEstimate
from talkbooth.ranking.timing.measures import RULES, TASKS, TURN_TAKING, Measure
from talkbooth.study.analysis.findings import Timing, TimingMeasure, TimingPart
from talkbooth.study.base.wording import capital, listed, some
from talkbooth.study.reporting.document import Cells, DrawnInterval, Paragraph, ResultTable, Shown, table

INTERVALS = (
    "A time is the median of the events, and a percentage is their share. Each interval is for one value, "
    "clustered by participant, and is not corrected for their number."
)


def findings(timing: Timing | None) -> Iterator[Shown]:
    if timing:
        yield from tables(timing)
        for each in timing.left_out:
            yield Paragraph(f"Conversations left out, {each.description}: {each.conversations:,}.", "detail")


def tables(timing: Timing) -> Iterator[ResultTable]:
    source = (
        f"from {some(timing.conversations, 'conversation')} with {some(timing.participants, 'participant')}"
    )
    yield table("timing", f"Turn-taking, {source}", _rows(timing, TURN_TAKING), RULES, INTERVALS)
    yield table("tasks", "Tasks", _rows(timing, TASKS), INTERVALS)


def part(found: TimingPart) -> ResultTable:
    title = f"Timing for {found.by} {found.value or '(none)'}"
    return table("", title, _rows(found.timing, (*TURN_TAKING, *TASKS)), folded=True)


def axis_of(measure: TimingMeasure) -> tuple[float, float]:
    ends = [x.high or x.value or 0 for x in measure.systems]
    return 0, (1 if measure.kind == "share" else 1.05 * max(ends, default=0) or 1)


def _rows(timing: Timing, wanted: Sequence[Measure]) -> Iterator[Cells | Paragraph]:
    names, eventless = {each.name for each in wanted}, []
    for measure in (each for each in timing.measures if each.name in names):
        if any(each.events for each in measure.systems):
            yield from (Paragraph(measure.title, "heading"), Paragraph(measure.meaning))
            yield from (_cells(measure, each) for each in measure.systems)
        else:
            eventless.append(f"“{measure.title}”")
    if eventless:
        yield Paragraph("Not measured", "heading")
        yield Paragraph(f"No conversation had an event for {listed(eventless)}.")


def _cells(measure: TimingMeasure, found: TimingEstimate) -> Cells:
    def written(value: float) -> str:
        return f"{value:.0%}" if measure.kind == "share" else f"{value:.{2 if axis[1] < 20 else 0}f} s"

    axis, value, low, high = axis_of(measure), found.value, found.low, found.high
    span = capital(found.missing or "")
    if low is not None:
        span = f"{written(low)} or more" if high is None else f"{written(low)} to {written(high)}"
    end = axis[1] if high is None else high
    return {
        "System": found.system,
        "Drawn": None if value is None else DrawnInterval(value, low, end, axis, axis[: 1 + (axis[1] == 1)]),
        "Value": "–" if value is None else written(value),
        "95% interval": span,
        "Events": found.events,
        "People": found.participants,
    }
