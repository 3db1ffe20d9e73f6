"""The tables of an export that are computed from its ratings. Add columns, and never remove or rename one."""

from talkbooth.study.analysis.ratings import Scores
from talkbooth.study.analysis.study_ratings import score_sessions
from talkbooth.study.publishing.consent import Scope
from talkbooth.study.publishing.export.tables import Column, Table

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
)
_DIFFERENCES = (
    *_MEASURE,
    Column("first", "text", "The system with the higher mean."),
    Column("second", "text", "The other system."),
    Column("difference", "number", "The first's mean less the second's."),
    *_ERROR,
    Column("separated", "boolean", "The interval, which is Bonferroni-corrected, excludes zero."),
    _SIMULATED,
)


def score_tables(scope: Scope, sessions: list[str]) -> list[Table]:
    """From these sessions alone, so that they can be checked against the exported ratings."""
    scales, rubric = score_sessions(scope.db, set(sessions), simulated=scope.simulated)
    measures: list[tuple[str, Scores]] = [("scale", each) for each in scales]
    if rubric:
        measures += [("rubric", each) for each in (rubric.overall, *rubric.levels, *rubric.dimensions)]
    means = [
        (kind, each.name, x.name, x.mean, x.se, x.low, x.high, x.trials, x.participants, scope.simulated)
        for kind, each in measures
        for x in each.systems
    ]
    differences = [
        (kind, each.name, x.first, x.second, x.estimate, x.se, x.low, x.high, x.separated, scope.simulated)
        for kind, each in measures
        for x in each.differences
    ]
    return [
        Table(
            "rating_means",
            "One row for each system on each measure, from the exported ratings.",
            _MEANS,
            means,
        ),
        Table(
            "rating_differences",
            "One row for each pair of systems on each measure.",
            _DIFFERENCES,
            differences,
        ),
    ]
