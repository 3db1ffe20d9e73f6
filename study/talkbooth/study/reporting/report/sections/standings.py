"""The ranking, and how each pair fared."""

from collections.abc import Iterator

from talkbooth.ranking import ModelScore
from talkbooth.study.analysis import ELO_NOTE
from talkbooth.study.analysis.failures import failure_cells
from talkbooth.study.base.wording import interval, number
from talkbooth.study.reporting.document import Block, Figure, Paragraph, ResultTable
from talkbooth.study.reporting.report import charts
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.report.parts import FAILED, told_apart


def ranking(data: ReportData) -> Iterator[Block]:
    analysis, result = data.analysis, data.analysis.ranking
    if not result.models:
        return
    groups = result.models[-1].group
    yield Paragraph(
        "Scores are log-odds: a lead of 1 means taking 73% of the votes, with a tie as half. Each interval is "
        "for one system. Whether two systems differ is decided by their difference, in the next section, and "
        "not by whether their intervals overlap."
    )
    provisional = any(model.provisional for model in result.models)
    yield Figure(
        "ranking",
        "Scores with 95% intervals",
        "Zero is the average system." + " A hollow point is provisional." * provisional,
        charts.height_for(len(result.models)) + 0.5 * (groups - 1),
        lambda canvas, label: charts.scores(canvas, label, result),
    )
    elo = {each.name: each.rating for each in analysis.elo}
    yield ResultTable(
        "ranking",
        "Ranking",
        "Places are ranges that hold for all systems at once with 95% confidence. The rating is the score on "
        "the scale where 1000 is average and 400 points are tenfold odds. Ties include “both are bad”. "
        + FAILED
        + ELO_NOTE
        + " † Provisional." * provisional,
        "llrrrrrrrr",
        ("Place", "System", "Score", "95% interval", "Rating", "Wins", "Ties", "Losses", "Failed", "Elo"),
        [
            (
                f"Group {model.group}: " * (groups > 1) + _places(model),
                model.name + " †" * model.provisional,
                number(model.score),
                interval(model.low, model.high),
                number(model.rating, 0),
                *(f"{votes:,}" for votes in (model.wins, model.ties, model.losses)),
                *failure_cells(result.failures, model.name),
                number(elo[model.name], 0),
            )
            for model in result.models
        ],
    )


def _places(model: ModelScore) -> str:
    return "–".join(dict.fromkeys(map(str, (model.best_rank, model.worst_rank))))


def head_to_head(data: ReportData) -> Iterator[Block]:
    result = data.analysis.ranking
    if not result.models:
        return
    transitivity = data.analysis.transitivity
    if any(cycle.significant for cycle in transitivity.cycles):
        yield Paragraph(transitivity.verdict, "caution")
    elif len(result.models) > 2:
        yield Paragraph(
            f"One score for each system assumes that preferences are transitive. {transitivity.verdict}"
        )
    yield Figure(
        "win-matrix",
        "Win matrix",
        "The row's share of the votes against the column, with a tie as half. A dash means that they never met.",
        min(0.9 + 0.46 * len(result.models), 6.9),
        lambda canvas, label: charts.win_matrix(canvas, label, result),
    )
    met = {(pair.first, pair.second): (pair.wins, pair.ties, pair.losses) for pair in result.pairs}
    yield ResultTable(
        "pairs",
        "Every pair",
        "Wins, ties and losses are the first system's. A difference in score draws on all the votes, and not "
        "on that pair's alone. The intervals are Bonferroni-corrected, so they hold together with 95% "
        "confidence. A pair is told apart if its interval excludes zero, with failures counted as losses too.",
        "llrrrrrl",
        ("First", "Second", "Wins", "Ties", "Losses", "Difference", "Interval", "Told apart"),
        [
            (
                pair.first,
                pair.second,
                *(f"{votes:,}" for votes in met.get((pair.first, pair.second), (0, 0, 0))),
                number(pair.estimate),
                interval(pair.low, pair.high),
                told_apart(pair, result.contested),
            )
            for pair in result.differences
        ],
        folded=len(result.differences) > 21,
    )
