"""The checks on a ranking: biases, cycles, attention, and other rules for counting."""

from collections.abc import Collection, Iterator, Sequence

from talkbooth.ranking import Effect, Ranking, Transitivity
from talkbooth.study.analysis.diagnostics import EFFECT_UNITS
from talkbooth.study.analysis.findings import Attention, Sensitivity, WeighedRanking
from talkbooth.study.base.wording import capital, interval, listed, number, slug, some
from talkbooth.study.reporting.document import Cells, Paragraph, ResultTable, Shown, cautions, table
from talkbooth.study.reporting.result_tables import cells, ranking

# Cycles that could be chance are shown only among this many of the surest.
_CHANCE_CYCLES = 3


def effect_name(effect: Effect, of: Ranking) -> str:
    several = len({each.group for each in of.effects}) > 1
    return EFFECT_UNITS[effect.name] + (f" in group {effect.group}" if several else "")


def biases(held: WeighedRanking, said: Collection[str]) -> Iterator[Shown]:
    """`said` are the warnings about the usual ranking, which are not repeated."""
    if held.effects:
        clear = [
            f"{effect_name(each, held)} {'helped' if each.low > 0 else 'hurt'}"
            for each in held.effects
            if each.low > 0 or each.high < 0
        ]
        found = (
            f"Whichever system gave a response, {listed(clear)}."
            if clear
            else "No bias is clear from these votes, which does not show that there is none."
        )
        yield Paragraph(
            f"{found} These are associations: a longer reply may also be a better one. Length and speed are part "
            "of what a system is, so the scores with them held equal do not replace the ranking."
        )
        rows: list[Cells] = [
            {
                "Effect of": cells.marked(effect_name(x, held), x.provisional),
                "Log-odds": number(x.estimate),
                "95% interval": interval(x.low, x.high),
                "Won": x.wins,
                "Lost": x.losses,
            }
            for x in held.effects
        ]
        note = (
            "Won and lost are plain counts for the response that came first, was longer or was ready later."
        )
        marks = cells.about_marks(x.provisional for x in held.effects)
        yield table("biases", "Position, length and latency", rows, note, marks)
        yield ranking.other_ranking("controlled", "Ranking with these held equal", held)
    yield from cautions(f"With biases held equal: {each}" for each in held.warnings if each not in said)


def cycles(test: Transitivity) -> Iterator[Shown]:
    significant = any(cycle.significant for cycle in test.cycles)
    assumption = "One score for each system assumes that preferences are transitive."
    yield Paragraph(test.verdict, "caution") if significant else Paragraph(f"{assumption} {test.verdict}")
    rows = (
        {
            "Cycle": " > ".join([*cycle.models, cycle.models[0]]),
            "Shares of the vote": ", ".join(f"{share:.0%}" for share in cycle.shares),
            "p": cells.p_value(cycle.p_value),
        }
        for place, cycle in enumerate(test.cycles)
        if cycle.significant or place < _CHANCE_CYCLES
    )
    yield table("cycles", "Cycles", rows, words=2, folded=not significant)


def attention(people: Sequence[Attention]) -> Paragraph:
    checks, failed = sum(each.checks for each in people), sum(each.failed for each in people)
    if not checks:
        return Paragraph("There were no attention checks.")
    who = f", by {some(sum(each.failed > 0 for each in people), 'participant')}" if failed else ""
    return Paragraph(
        f"Attention checks failed: {failed:,} of {checks:,}{who}. A check shows one reply on both sides, and is "
        "failed by choosing a side. Nobody is excluded for that automatically."
    )


def inattentive(people: Sequence[Attention]) -> ResultTable:
    """It names participants, so it is not for a report."""
    rows: list[Cells] = [
        {
            "Participant": (each.participant or "(unknown)") + (" (excluded)" if each.excluded else ""),
            "Checks": each.checks,
            "Failed": each.failed,
        }
        for each in people
        if each.failed
    ]
    return table("attention", "Who failed attention checks", rows)


def sensitivity(rules: Sequence[Sensitivity]) -> Iterator[Shown]:
    if not rules:
        yield Paragraph("The votes record no failed replies, flagged trials or failed attention checks.")
        return
    changes = [rule for rule in rules if rule.order_changed or rule.findings_changed]
    yield Paragraph(
        " ".join(rule.summary for rule in changes)
        or "None of the other rules below changes the order, or the pairs that can be told apart."
    )
    rows: list[Cells] = [
        {
            "Rule": capital(rule.description),
            "Trials": rule.trials,
            "Order": "Changes" if rule.order_changed else "Same",
            "Findings": "Change" if rule.findings_changed else "Same",
        }
        for rule in rules
    ]
    note = "Trials are those that the rule touches. The findings are the pairs that can be told apart."
    yield table("sensitivity", "Other ways to count", rows, note)
    for rule in changes:
        yield ranking.other_ranking(slug("if", rule.name), f"Ranking if {rule.description}", rule.ranking)
