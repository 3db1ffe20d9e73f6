"""How far a judge can be trusted, and whether arena and rubric agree."""

from collections.abc import Iterator

from talkbooth.ranking.agreement.results import Agreement, Band, Rater
from talkbooth.ranking.estimates import Estimate
from talkbooth.study.base.wording import interval, number, some
from talkbooth.study.reporting.document import Cells, Paragraph, ResultTable, Shown, cautions, table
from talkbooth.study.reporting.result_tables import cells

_THIRDS = ("Smallest gaps", "Larger", "Largest")


def findings(found: Agreement) -> Iterator[Shown]:
    yield from judges(found)
    yield from protocols(found)


def raters_of(found: Agreement) -> list[Rater]:
    return [*filter(None, [found.people]), *found.judges]


def judges(found: Agreement) -> Iterator[Shown]:
    yield from (Paragraph(" ".join(_about(judge, found.simulated))) for judge in found.judges)
    yield from cautions(found.warnings)
    yield from (make(found) for make in (_matches, _orders, _biases, _scores, _likenesses))


def protocols(found: Agreement) -> Iterator[Shown]:
    if not found.protocols:
        return
    yield Paragraph(
        "A vote compares two systems and a rubric scores each alone, so the two can be checked against each "
        "other. Where the gap is small, they may differ by chance."
    )
    if (first := found.protocols[0]).correlation:
        yield Paragraph(
            f"Arena against rubric ({first.evaluator}, {first.score}): Spearman's rho is "
            f"{number(first.correlation.spearman, 3)} over {first.correlation.systems} systems."
        )
    labels = {rater.name: _label(rater) for rater in found.judges}
    rows: list[Cells] = [
        {
            "Evaluator": labels.get(x.evaluator, x.evaluator),
            "Score": x.score,
            "Spearman": number(x.correlation.spearman, 3) if x.correlation else "–",
            **{at: f"{y.agreed} of {y.total} ({_gap(y)})" for at, y in zip(_THIRDS, x.by_gap, strict=False)},
        }
        for x in found.protocols
        if x.by_gap
    ]
    yield table(
        "arena-rubric",
        "Arena against rubric, by size of gap",
        rows,
        "The pairs of systems that both protocols put in the same order, in thirds by their gap in rubric points, "
        "which is in brackets. A correlation takes three systems.",
        words=2,
    )
    rows = [
        {
            "Evaluator": labels.get(each.evaluator, each.evaluator),
            "Gap in points": _gap(x),
            "Votes": x.total,
            "For the higher": _share(Estimate(x.agreed / x.total, x.low or 0, x.high or 1)),
        }
        for each in found.protocols
        for x in each.by_vote
    ]
    note = "Decided votes between two dialogues with different rubric scores, and the share that went to the higher."
    yield table("arena-rubric-votes", "Single votes against the rubric, by size of gap", rows, note)


def _about(judge: Rater, simulated: bool) -> Iterator[str]:
    who, whose = _label(judge), "the simulated" if simulated else "people's"
    for match, what in ((judge.votes, "labels"), (judge.criteria, "rubric answers")):
        if match:
            kappa = f" Kappa is {_estimate(match.kappa)}." if match.kappa else ""
            yield (
                f"{who} agreed with {match.agreement.count:,} of {whose} {match.agreement.total:,} {what}, or "
                f"{match.agreement.value:.1%}, where chance gives {match.chance:.1%}.{kappa}"
            )
            who = "It"
    if orders := judge.orders:
        yield (
            f"{who} chose whichever came first in {orders.first_both_times:,} of {some(orders.pairs, 'pair')}, "
            f"and whichever came second in {orders.second_both_times:,}."
        )
        who = "It"
    habits = {"position": ("first", "second"), "length": ("longer", "shorter")}
    effects = judge.bias.effects if judge.bias else ()
    if clear := dict.fromkeys(habits[x.name][x.high < 0] for x in effects if x.low > 0 or x.high < 0):
        yield f"{who} favours the {' and the '.join(clear)} response, whichever system gave it."


def _matches(found: Agreement) -> ResultTable:
    rows: list[Cells | Paragraph] = []
    for judge in (each for each in found.judges if each.votes or each.criteria):
        rows.append(Paragraph(_label(judge), "heading"))
        rows += [
            {
                "On": what,
                "Cases": x.agreement.total,
                "Agreement": _share(x.agreement),
                "Kappa": _estimate(x.kappa) if x.kappa else "–",
                "Without ties": _share(x.without_ties),
            }
            for what, x in (("Labels", judge.votes), ("Rubric", judge.criteria))
            if x
        ]
    return table(
        "judge-agreement",
        f"Judges against {'the simulated people' if found.simulated else 'people'}",
        rows,
        "In brackets are 95% intervals. Where a judge had both orders, a win that did not survive the swap is a tie. "
        "Cohen's kappa is 0 for chance and 1 for perfect agreement.",
    )


def _orders(found: Agreement) -> ResultTable:
    rows: list[Cells] = [
        {
            "Judge": _label(judge),
            "Pairs": x.pairs,
            "First": x.first_both_times,
            "Second": x.second_both_times,
            "Same": x.same_both_times,
            "Tie twice": x.tie_both_times,
            "Tie once": x.tie_once,
            "Consistent": _share(x.consistent),
        }
        for judge in found.judges
        if (x := judge.orders)
    ]
    return table(
        "judge-orders",
        "Each pair in both orders",
        rows,
        "First and Second: it chose that place both times. Same: it chose the same response. "
        "Consistent is Same or Tie twice, with its 95% interval.",
    )


def _biases(found: Agreement) -> ResultTable:
    rows: list[Cells] = []
    biases = [(rater, rater.bias) for rater in raters_of(found) if rater.bias]
    for rater, bias in biases:
        for name, words, won in (("position", "First", bias.first), ("length", "Longer", bias.longer)):
            effects = "; ".join(
                cells.marked(_estimate(Estimate(x.estimate, x.low, x.high)), x.provisional)
                for x in bias.effects
                if x.name == name
            )
            if won or effects:
                counts: Cells = {"Decided": won.total if won else 0, "Won": _share(won)}
                rows.append(
                    {"Rater": _label(rater), "Response": words, **counts, "Log-odds": effects or None}
                )
    return table(
        "judge-biases",
        "Position and length",
        rows,
        "Won is that response's plain share of the decided verdicts. The log-odds are for coming first, or for "
        "being twice as long, with the systems held equal. In brackets are 95% intervals.",
        cells.about_marks(x.provisional for _, bias in biases for x in bias.effects),
        words=2,
    )


def _scores(found: Agreement) -> ResultTable:
    rows: list[Cells | Paragraph] = []
    raters = [x for x in raters_of(found) if found.judges and (x.scores or x.rubric_scores)]
    for rater in raters:
        groups = len({each.group for each in rater.scores}) > 1
        arena = {
            x.name: cells.marked(_estimate(Estimate(x.score, x.low, x.high)), x.provisional)
            + (f", group {x.group}" if groups else "")
            for x in rater.scores
        }
        rubric = {
            x.system: f"{x.value:.0f}" + ("" if x.low is None else f" ({cells.span(x.low, x.high, 0)})")
            for x in rater.rubric_scores
        }
        rows.append(Paragraph(_label(rater), "heading"))
        rows += [
            {"System": name, "Arena score": arena.get(name), "Rubric, of 100": rubric.get(name)}
            for name in arena | rubric
        ]
    return table(
        "judge-scores",
        "The systems, by each rater",
        rows,
        "In brackets are 95% intervals. A judge's arena score is from both orders, and is never part of the ranking.",
        cells.about_marks(x.provisional for rater in raters for x in rater.scores),
    )


def _likenesses(found: Agreement) -> ResultTable:
    rows: list[Cells] = [
        {
            "Judge": x.judge,
            "Protocol": x.protocol,
            "Score": x.score,
            "Systems": x.correlation.systems,
            "Spearman": number(x.correlation.spearman, 3),
            "Kendall": number(x.correlation.kendall, 3),
            "p": cells.p_value(x.correlation.p_value),
        }
        for x in found.rank_correlations
    ]
    note = "The judges' scores are model-labelled. The p-value is for Kendall's tau-b."
    return table("judge-ranks", "Judges' order of the systems against people's", rows, note, words=3)


def _label(rater: Rater) -> str:
    return f"{rater.name} (model-labelled)" if rater.labelled_by == "model" else rater.name


def _gap(band: Band) -> str:
    return " to ".join(dict.fromkeys(f"{end:.3g}" for end in (band.least, band.most)))


def _share(found: Estimate | None) -> str | None:
    return f"{found.value:.1%} ({interval(100 * found.low, 100 * found.high, 1)})" if found else None


def _estimate(found: Estimate) -> str:
    return f"{number(found.value)} ({interval(found.low, found.high)})"
