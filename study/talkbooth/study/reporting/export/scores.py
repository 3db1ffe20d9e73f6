"""The tables of an export that are computed from its ratings. Add columns, and never remove or rename one."""

import dataclasses
from pathlib import Path

from talkbooth.ranking.ratings.results import RatingScores
from talkbooth.study.analysis.counted_ratings import CountedRatings
from talkbooth.study.analysis.reading.counting import rated_of
from talkbooth.study.analysis.reading.rows import read_record
from talkbooth.study.analysis.reading.study_reader import Scope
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


def _rated(scope: Scope, folder: Path, sessions: set[str]) -> CountedRatings:
    if not scope.rows("SELECT 1 FROM internal.events WHERE type = 'rated' LIMIT 1"):
        return CountedRatings(path=folder, rows=[], items=[], labels={})
    record = read_record(scope.db, folder, simulated=scope.simulated)
    ratings = [each for each in record.ratings if each.place.session in sessions]
    lapses = [each for each in record.lapses if each.place.session in sessions]
    return rated_of(dataclasses.replace(record, ratings=ratings, lapses=lapses), (), [])


def score_tables(scope: Scope, folder: Path, sessions: list[str]) -> list[ExportTable]:
    """From these sessions alone, so that they can be checked against the exported ratings."""
    found = _rated(scope, folder, set(sessions)).score()
    scales, rubric, rates = found.scales, found.rubric, {each.system: each.rate for each in found.failures}
    measures: list[tuple[str, RatingScores]] = [("scale", each) for each in scales]
    if rubric:
        measures += [("rubric", each) for each in (rubric.overall, *rubric.levels, *rubric.dimensions)]
    means = [
        (
            kind,
            each.name,
            x.name,
            x.mean,
            x.se,
            x.low,
            x.high,
            x.trials,
            x.participants,
            scope.simulated,
            rates[x.name],
        )
        for kind, each in measures
        for x in each.systems
    ]
    differences = [
        (
            kind,
            each.name,
            x.first,
            x.second,
            x.estimate,
            x.se,
            x.low,
            x.high,
            x.separated,
            scope.simulated,
            (x.first, x.second) in each.contested,
        )
        for kind, each in measures
        for x in each.differences
    ]
    return [
        ExportTable(
            "rating_means",
            "One row for each system on each measure, from the exported ratings.",
            _MEANS,
            means,
        ),
        ExportTable(
            "rating_differences",
            "One row for each pair of systems on each measure.",
            _DIFFERENCES,
            differences,
        ),
    ]
