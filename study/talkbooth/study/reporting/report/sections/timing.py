"""The timing of hands-free conversations, and their tasks."""

from collections.abc import Iterator

from talkbooth.study.analysis.findings import TimingMeasure
from talkbooth.study.reporting.document import Block
from talkbooth.study.reporting.report import panels
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.report.sections import figures
from talkbooth.study.reporting.result_tables.timing import axis_of, tables


def timing(data: ReportData) -> Iterator[Block]:
    if found := data.analysis.timing:
        if drawn := [panel for panel in map(_panel, found.measures) if panel.rows]:
            note = "The tables define each measure, and say why a point or a line is missing."
            yield figures.in_panels("timing", "Timing and tasks with 95% intervals", note, drawn, "")
        yield from tables(found)


def _panel(measure: TimingMeasure) -> panels.FigurePanel:
    scale, unit = (100, "Per cent") if measure.kind == "share" else (1, "Median, in seconds")
    end = axis_of(measure)[1]
    rows = {
        x.system: (scale * x.value, x.low and scale * x.low, scale * (end if x.high is None else x.high))
        for x in measure.systems
        if x.value is not None
    }
    return panels.FigurePanel(measure.title, rows, (0, scale * end), unit=unit)
