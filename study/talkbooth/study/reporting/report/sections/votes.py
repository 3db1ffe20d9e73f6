"""The ranking, its pairs, and whether it owes something to biases, to the rules or to one part of the study."""

import dataclasses
from collections.abc import Iterator

from talkbooth.ranking import Ranking
from talkbooth.study.analysis.failures import failure_caution
from talkbooth.study.analysis.labels import ABOUT_THE_QUESTION
from talkbooth.study.base.wording import capital, listed, slug, some
from talkbooth.study.reporting.document import Block, Figure, Paragraph, sentences
from talkbooth.study.reporting.report import charts
from talkbooth.study.reporting.report.data import SMALLEST_GROUP, ReportData
from talkbooth.study.reporting.report.sections import figures
from talkbooth.study.reporting.result_tables import checks, ranking


def scores(data: ReportData) -> Iterator[Block]:
    result = data.analysis.ranking
    yield ranking.scores(result)
    if result.models:
        yield Figure(
            "ranking",
            "Scores with 95% intervals",
            sentences(
                "Zero is the average system.",
                figures.hollow(x.provisional for x in result.models),
                *failure_caution(result.failures, "scores"),
            ),
            charts.height_for(len(result.models)) + 0.5 * (result.models[-1].group - 1),
            lambda canvas, label: charts.scores(canvas, label, result),
        )
        yield ranking.other_scales(result)
        yield ranking.elo(data.analysis.elo)


def head_to_head(data: ReportData) -> Iterator[Block]:
    result = data.analysis.ranking
    if len(result.models) > 2:
        yield from checks.cycles(data.analysis.transitivity)
    if result.models:
        yield Figure(
            "win-matrix",
            "Win matrix",
            "The row's share of the votes against the column, with a tie as half. A dash means that they never met.",
            min(0.9 + 0.46 * len(result.models), 6.9),
            lambda canvas, label: charts.win_matrix(canvas, label, result),
        )
        yield ranking.matrix(result)
        yield ranking.differences(result)


def biases(data: ReportData) -> Iterator[Block]:
    usual, held = data.analysis.ranking, data.analysis.controlled
    if usual.models:
        yield from checks.biases(held, usual.warnings)
    if not held.effects:
        return
    hidden = not data.count("people WHERE (settings ->> '$.blinding.timing') != 'equal'")
    yield figures.effects(
        "biases",
        "Effects on a response's chance of winning",
        sentences(
            "All are fitted together with the systems' scores. Each interval is for one effect.",
            "Participants were not shown which response was ready first." if hidden else "",
        ),
        [
            (capital(checks.effect_name(x, held)), x.estimate, x.low, x.high, x.provisional)
            for x in held.effects
        ],
        "Change in log-odds, with its 95% interval",
    )
    # Scores are centred within a group, so the two rankings share an axis only if their groups are the same.
    if _groups(held) == _groups(usual):
        words = f"With {listed(list(dict.fromkeys(each.name for each in held.effects)))} held equal"
        yield Figure(
            "controlled",
            "Scores with the biases held equal",
            f"With them held equal, {sum(x.separated for x in held.differences) - len(held.contested):,} of "
            f"{some(len(held.differences), 'pair')} can be told apart.",
            0.95 + 0.42 * len(usual.models) + 0.5 * (usual.models[-1].group - 1),
            lambda canvas, label: charts.scores(canvas, label, usual, (words, held)),
        )


def robustness(data: ReportData) -> Iterator[Block]:
    analysis = data.analysis
    if not analysis.ranking.models:
        return
    if analysis.attention:
        yield checks.attention(analysis.attention)
    yield from checks.sensitivity(analysis.sensitivity)
    for place, split in enumerate(analysis.splits, 1):
        # These two have sections of their own.
        if split.by in ("dimension", "turn"):
            continue
        fewest = 0 if split.by in ABOUT_THE_QUESTION else SMALLEST_GROUP
        large = tuple(part for part in split.parts if (part.ranking.participants or 0) >= fewest)
        hidden = len(split.parts) - len(large)
        yield ranking.parts(
            slug("part", str(place), split.by),
            f"Ranking by {split.by}",
            ranking.parts_of(dataclasses.replace(split, parts=large)),
            analysis.ranking.warnings,
            f"Parts not shown, as they have fewer than {fewest} participants: {hidden}." if hidden else "",
            folded=split.by != "amendment",
        )
        if split.by == "amendment" and not large:
            yield Paragraph(f"There is no ranking by amendment, as none had {fewest} participants.")


def _groups(of: Ranking) -> dict[str, int]:
    return {model.name: model.group for model in of.models}
