"""Whether the ranking owes something to biases, to the rules for counting, or to one part of the study."""

from collections.abc import Iterator

from talkbooth.ranking import Ranking
from talkbooth.study.analysis import EFFECT_UNITS, Split
from talkbooth.study.analysis.labels import ABOUT_THE_QUESTION
from talkbooth.study.base.wording import capital, interval, listed, number, slug, some
from talkbooth.study.reporting.document import Block, Figure, Paragraph, ResultTable
from talkbooth.study.reporting.report import charts
from talkbooth.study.reporting.report.data import SMALLEST_GROUP, ReportData
from talkbooth.study.reporting.report.parts import parts_table


def biases(data: ReportData) -> Iterator[Block]:
    usual, held = data.analysis.ranking, data.analysis.controlled
    if not usual.models:
        return
    groups = len({effect.group for effect in held.effects})
    effects = [
        (
            capital(EFFECT_UNITS[each.name]) + f", group {each.group}" * (groups > 1),
            each,
        )
        for each in held.effects
    ]
    clear = [
        f"{EFFECT_UNITS[each.name]} {'helped' if each.low > 0 else 'hurt'}"
        + f" in group {each.group}" * (groups > 1)
        for each in held.effects
        if each.low > 0 or each.high < 0
    ]
    hidden = not data.count("people WHERE (settings ->> '$.blinding.timing') != 'equal'")
    if effects:
        found = (
            f"Whichever system gave a response, {listed(clear)}."
            if clear
            else "No bias is clear from these votes, which does not show that there is none."
        )
        yield Paragraph(
            f"{found} These are associations within the study. Length and speed are also part of what a system "
            "is, so the scores with them held equal do not replace the ranking."
            + " Participants were not shown which response was ready first."
            * hidden
        )
    for warning in held.warnings:
        if warning not in usual.warnings:
            yield Paragraph(f"In this section's fit: {warning}", "caution")
    if not effects:
        return
    rows = [(name, each.estimate, each.low, each.high, each.provisional) for name, each in effects]
    yield Figure(
        "biases",
        "Effects on a response's chance of winning",
        "All are fitted together with the systems' scores. Each interval is for one effect.",
        charts.height_for(len(rows)),
        lambda canvas, _: charts.estimates(canvas, rows, "Change in log-odds, with its 95% interval"),
    )
    yield ResultTable(
        "biases",
        "Biases",
        "Won and lost are plain counts for the response that came first, was longer or was ready later."
        + " † Provisional." * any(each.provisional for each in held.effects),
        "lrrrr",
        ("Effect", "Log-odds", "95% interval", "Won", "Lost"),
        [
            (
                name + " †" * each.provisional,
                number(each.estimate),
                interval(each.low, each.high),
                f"{each.wins:,}",
                f"{each.losses:,}",
            )
            for name, each in effects
        ],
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


def _groups(ranking: Ranking) -> dict[str, int]:
    return {model.name: model.group for model in ranking.models}


def robustness(data: ReportData) -> Iterator[Block]:
    analysis = data.analysis
    if not analysis.ranking.models:
        return
    changes = [check for check in analysis.sensitivity if check.order_changed or check.findings_changed]
    yield Paragraph(
        " ".join(check.summary for check in changes)
        or "None of the other rules below changes the order, or the pairs that can be told apart."
    )
    checks, failed = (sum(getattr(each, key) for each in analysis.attention) for key in ("checks", "failed"))
    if checks:
        people = some(sum(each.failed > 0 for each in analysis.attention), "participant")
        outcome = (
            f"{failed:,} {'was' if failed == 1 else 'were'} failed, by {people}"
            if failed
            else "none was failed"
        )
        yield Paragraph(
            f"Of {some(checks, 'attention check')}, {outcome}. A check shows one reply on both sides, and is "
            "failed by choosing a side. Nobody is excluded for that automatically."
        )
    yield ResultTable(
        "sensitivity",
        "The ranking under other rules for counting",
        "Trials are those that the rule touches. The findings are the pairs that can be told apart.",
        "lrll",
        ("Rule", "Trials", "Order", "Findings"),
        [
            (
                capital(check.description),
                f"{check.trials:,}",
                "Changes" if check.order_changed else "Same",
                "Change" if check.findings_changed else "Same",
            )
            for check in analysis.sensitivity
        ],
    )
    for place, split in enumerate(analysis.splits, 1):
        # These two have sections of their own.
        if split.by not in ("dimension", "turn"):
            yield from _split(split, place, analysis.ranking)


def _split(split: Split, place: int, whole: Ranking) -> Iterator[Block]:
    parts = [
        ((f"{capital(split.by)} " if part.value.isdigit() else "") + (part.value or "None"), part.ranking)
        for part in split.parts
        if split.by in ABOUT_THE_QUESTION or (part.ranking.participants or 0) >= SMALLEST_GROUP
    ]
    if parts:
        hidden = len(split.parts) - len(parts)
        more = f" Parts not shown, as they have fewer than {SMALLEST_GROUP} participants: {hidden}." * bool(
            hidden
        )
        name = slug("part", str(place), split.by)
        yield parts_table(name, f"By {split.by}", parts, whole, more=more, folded=split.by != "amendment")
    elif split.by == "amendment":
        yield Paragraph(f"There is no ranking by amendment, as none had {SMALLEST_GROUP} participants.")
