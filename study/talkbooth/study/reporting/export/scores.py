"""The tables of an export that are computed from its ratings. Add columns, and never remove or rename one."""

import dataclasses
from collections.abc import Set

from talkbooth.study.analysis.reading.counting import rated_of
from talkbooth.study.analysis.reading.rows import read_record
from talkbooth.study.analysis.reading.study_reader import StudyReader
from talkbooth.study.reporting.export.tables import Column, ExportTable

_MEASURE = (
    Column("kind", "text", "scale, or rubric for a share of criteria out of 100."),
    Column("measure", "text", "The scale's id. For the rubric: overall, a level or a dimension."),
)
_ERROR = (
    Column("se", "number", "Its standard error, clustered by participant, and by item if there are items."),
    Column("low", "number", "The lower end of its 95% interval. Empty if too few rated it."),
    Column("high", "number", "The upper end."),
)
_SIMULATED = Column("simulated", "boolean", "True if made up in a rehearsal.")
_MEANS = (
    *_MEASURE,
    Column("system", "text", "The system, as named in ratings."),
    Column("mean", "number", "The mean of its ratings that count."),
    *_ERROR,
    Column("trials", "integer", "The trials in which it was rated."),
    Column("participants", "integer", "The people who rated it."),
    _SIMULATED,
    Column("failure_rate", "number", "The share of its rating trials in which it failed or was stopped."),
)
_DIFFERENCES = (
    *_MEASURE,
    Column("first", "text", "The system with the higher mean."),
    Column("second", "text", "The other system."),
    Column("difference", "number", "The first's mean less the second's."),
    *_ERROR,
    Column("separated", "boolean", "The interval, which is Bonferroni-corrected, excludes zero."),
    _SIMULATED,
    Column("contested", "boolean", "It is separated, but not if each failed trial gets the lowest answers."),
)


def score_tables(study: StudyReader, sessions: Set[str]) -> list[ExportTable]:
    """From these sessions alone, so that they can be checked against the exported ratings."""
    means, differences = [], []
    if study.count("ratings"):
        record = read_record(study)
        ratings = [each for each in record.ratings if each.place.session in sessions]
        lapses = [each for each in record.lapses if each.place.session in sessions]
        found = rated_of(dataclasses.replace(record, ratings=ratings, lapses=lapses), (), []).score()
        rates = {each.system: each.rate for each in found.failures}
        rubric = (
            (found.rubric.overall, *found.rubric.levels, *found.rubric.dimensions) if found.rubric else ()
        )
        for kind, each in (*(("scale", x) for x in found.scales), *(("rubric", x) for x in rubric)):
            shared = {"kind": kind, "measure": each.name, "simulated": study.simulated}
            means += [
                shared | vars(x) | {"system": x.name, "failure_rate": rates[x.name]} for x in each.systems
            ]
            differences += [
                shared
                | vars(x)
                | {"difference": x.estimate, "contested": (x.first, x.second) in each.contested}
                for x in each.differences
            ]
    per_system = "One row for each system on each measure, from the exported ratings."
    per_pair = "One row for each pair of systems on each measure."
    return [
        ExportTable.of("rating_means", per_system, _MEANS, means),
        ExportTable.of("rating_differences", per_pair, _DIFFERENCES, differences),
    ]
